// Package registry reads any MCP registry that has the official API, and keeps a copy of it to search.
// A registry's own search matches only names, and can be slow. Only Update, Fetch, Check and Download
// use the network.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/httpclient"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/timeout"
)

// Official is the registry of a home that names none.
const Official = "https://registry.modelcontextprotocol.io"

// Unreachable is the problem of a registry that gives no usable answer.
const Unreachable problem.Code = "registry-unreachable"

// Dir holds all that has been fetched.
const Dir = "cache/registry"

const (
	answerLimit    = 60 * time.Second // a page has been seen to take 20
	maxAnswerBytes = 32 << 20
	maxAttempts    = 3
	maxRetryWait   = 30 * time.Second
)

// Registry is the one that a home names.
type Registry struct {
	URL  string // with no version of the API at its end
	home *home.Home
}

// Of returns a home's registry. It reads nothing but the settings.
func Of(h *home.Home) Registry {
	address := strings.TrimRight(cmp.Or(h.Snapshot().Settings.RegistryURL, Official), "/")
	for _, ending := range []string{"/servers", "/v0.1", "/v0"} {
		address = strings.TrimSuffix(address, ending)
	}
	return Registry{URL: address, home: h}
}

// CheckURL says why an address cannot be a registry's, or returns nil.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" ||
		parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return problem.InField("registryUrl", "registryUrl must be an http:// or https:// address, with no password or query")
	}
	return nil
}

// client is one run of requests.
type client struct {
	Registry
	http *http.Client
}

// connect refuses settings that cannot be read, which might name a registry in place of the official one.
func (r Registry) connect() (*client, error) {
	s := r.home.Snapshot()
	if err := cmp.Or(s.Unread(home.SettingsFile), CheckURL(r.URL)); err != nil {
		return nil, err
	}
	if slices.Contains(s.Settings.Ignored, "registryUrl") {
		return nil, CheckURL("")
	}
	transport, err := httpclient.NewTransport("")
	return &client{r, &http.Client{Transport: transport}}, err
}

func (c *client) close() { c.http.CloseIdleConnections() }

func (c *client) request(ctx context.Context, address string) (*http.Response, error) {
	response, err := httpclient.Do(ctx, c.http, http.MethodGet, address, nil, nil)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return response, err
}

// answer is what the registry said, and when by its own clock.
type answer struct {
	body       gjson.Result
	at         time.Time
	status     int
	retryAfter time.Duration
}

// get returns an answer of 200 or 404, and tries again while the registry is only busy.
func (c *client) get(ctx context.Context, path string, query url.Values) (a answer, err error) {
	for attempt := 1; ; attempt++ {
		a, err = c.getOnce(ctx, c.URL+"/v0.1"+path+"?"+query.Encode())
		if err == nil {
			return a, nil
		}
		isBusy := a.status == http.StatusTooManyRequests || a.status >= http.StatusInternalServerError
		wait := min(cmp.Or(a.retryAfter, time.Duration(attempt)*500*time.Millisecond), maxRetryWait)
		if !isBusy || attempt == maxAttempts || chans.Sleep(ctx, wait) != nil {
			return a, c.unreachable(err)
		}
	}
}

func (c *client) unreachable(cause error) error {
	return problem.New(Unreachable, "the registry at %s failed: %w", c.URL, cause).
		WithCure("try again later, or check registryUrl")
}

func (c *client) getOnce(ctx context.Context, address string) (a answer, err error) {
	ctx, cancel := timeout.Context(ctx, answerLimit, fmt.Errorf("it did not answer within %v", answerLimit))
	defer cancel()
	response, err := c.request(ctx, address)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	a.status = response.StatusCode
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	a.retryAfter = time.Duration(seconds) * time.Second
	a.at, err = http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		a.at = time.Now()
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return a, err
	case a.status == http.StatusNotFound:
		return a, nil
	case a.status != http.StatusOK:
		return a, fmt.Errorf("it answered %d %s", a.status, http.StatusText(a.status))
	case len(data) > maxAnswerBytes:
		return a, fmt.Errorf("its answer is larger than the limit of %d MiB", maxAnswerBytes>>20)
	case !rawjson.IsValid(data):
		return a, errors.New("its answer is not JSON")
	}
	a.body = gjson.ParseBytes(data)
	return a, nil
}

// page is one answer of a listing.
type page struct {
	records []Record
	next    string
	at      time.Time
}

func (c *client) list(ctx context.Context, query url.Values) (p page, err error) {
	query.Set("limit", "100")
	a, err := c.get(ctx, "/servers", query)
	if err != nil {
		return p, err
	}
	servers := a.body.Get("servers")
	if !servers.Exists() {
		return p, c.unreachable(errors.New("it has no list of servers at /v0.1/servers"))
	}
	for _, item := range servers.Array() {
		if record, usable := recordOf(item); usable {
			p.records = append(p.records, record)
		}
	}
	p.next = a.body.Get("metadata.nextCursor").Str
	p.at = a.at
	return p, nil
}

// version returns nil if the registry has none such.
func (c *client) version(ctx context.Context, name, version string) (*Record, error) {
	a, err := c.get(ctx, "/servers/"+url.PathEscape(name)+"/versions/"+url.PathEscape(version), url.Values{})
	if err != nil || a.status == http.StatusNotFound {
		return nil, err
	}
	record, usable := recordOf(a.body)
	if !usable || record.Name != name || version != Latest && record.Version != version {
		return nil, c.unreachable(fmt.Errorf("its answer is not the entry of %s", name))
	}
	return &record, nil
}

// Latest stands for the newest version.
const Latest = "latest"

// Fetch asks the registry for one version of a server.
func (r Registry) Fetch(ctx context.Context, name, version string) (*Record, error) {
	c, err := r.connect()
	if err != nil {
		return nil, err
	}
	defer c.close()
	record, err := c.version(ctx, name, version)
	if record == nil && err == nil {
		err = problem.New(problem.NotFound, "the registry has no %.200s in version %.100s, or has deleted it", name, version).
			WithAction(problem.SearchRegistry)
	}
	return record, err
}
