package oauthmeta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"toolfunnel/internal/httpclient"
)

// requestLimit bounds one request to an authorization server.
const requestLimit = 10 * time.Second

// errDown is within the error of a place that answered with a 5xx.
var errDown = errors.New("the authorization server is failing")

// Client reads the documents.
type Client struct{ *http.Client }

// NewClient is for a few requests, and so keeps no connection. It also trusts the certificates in caFile, if given.
func NewClient(caFile string) (Client, error) {
	transport, err := httpclient.NewTransport(caFile)
	if err != nil {
		return Client{}, err
	}
	transport.DisableKeepAlives = true
	return ClientOver(transport), nil
}

// ClientOver returns one that follows a redirect only within one origin, so that
// neither credentials nor trust move to another host.
func ClientOver(transport http.RoundTripper) Client {
	return Client{&http.Client{Transport: transport, Timeout: requestLimit, CheckRedirect: StayOnOrigin}}
}

// Document reads the JSON document at an address that the caller has vetted.
func (c Client) Document(ctx context.Context, address string, into any) error {
	resp, err := httpclient.Do(ctx, c.Client, http.MethodGet, address, http.Header{"Accept": {"application/json"}}, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	// Some proxies answer 502 for a path that they have no route for.
	if resp.StatusCode >= http.StatusInternalServerError && resp.StatusCode != http.StatusBadGateway {
		return fmt.Errorf("%w: %s answered %s", errDown, address, resp.Status)
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%w at %s (%s)", ErrAbsent, address, resp.Status)
	}
	if err := Decode(resp.Body, into); err != nil {
		return fmt.Errorf("%w at %s (%w)", ErrAbsent, address, err)
	}
	return nil
}

// Decode reads one JSON document of bounded size.
func Decode(body io.Reader, into any) error {
	return json.NewDecoder(io.LimitReader(body, maxDocument)).Decode(into)
}

// Discover returns the metadata published for issuer, trying the well-known
// places in the order that MCP prescribes. The caller must check whom it describes.
func (c Client) Discover(ctx context.Context, issuer *url.URL) (Server, error) {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	origin := Origin(issuer)
	path := strings.TrimRight(issuer.EscapedPath(), "/")
	places := []string{origin + oauth + path, origin + openID + path}
	if path != "" {
		places = append(places, origin+path+openID, origin+path+oauth, origin+oauth)
	}
	var down error
	for _, place := range places {
		var server Server
		err := c.Document(ctx, place, &server)
		switch {
		case errors.Is(err, errDown):
			down = cmp.Or(down, err)
		case errors.Is(err, ErrAbsent):
		case err != nil || server.Issuer != "" || server.TokenEndpoint != "":
			return server, err
		}
	}
	return Server{}, cmp.Or(down, fmt.Errorf("%w describes the authorization server %s", ErrAbsent, issuer))
}

// SameIssuer takes an empty path and "/" for the same place, since servers mix the two.
func SameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }
