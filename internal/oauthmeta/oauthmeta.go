// Package oauthmeta finds and reads OAuth's well-known documents, for both the
// side that checks tokens and the side that obtains them.
package oauthmeta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// ResourcePath is where a protected resource describes itself (RFC 9728).
const ResourcePath = "/.well-known/oauth-protected-resource"

const (
	maxDocument  = 1 << 20
	maxRedirects = 5
)

// ErrAbsent means that the server answered, but has no such document.
var ErrAbsent = errors.New("no document")

// Resource is a protected resource's metadata (RFC 9728).
type Resource struct {
	Resource             string   `json:"resource"`
	AuthorizationServers []string `json:"authorization_servers"`
	BearerMethods        []string `json:"bearer_methods_supported,omitempty"`
	Scopes               []string `json:"scopes_supported,omitempty"`
}

// Server is an authorization server's metadata (RFC 8414, OpenID Discovery).
type Server struct {
	Issuer                string   `json:"issuer"`
	JWKSURI               string   `json:"jwks_uri,omitempty"`
	AuthorizationEndpoint string   `json:"authorization_endpoint,omitempty"`
	TokenEndpoint         string   `json:"token_endpoint,omitempty"`
	RegistrationEndpoint  string   `json:"registration_endpoint,omitempty"`
	RevocationEndpoint    string   `json:"revocation_endpoint,omitempty"`
	Scopes                []string `json:"scopes_supported,omitempty"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported,omitempty"`
	TokenAuthMethods      []string `json:"token_endpoint_auth_methods_supported,omitempty"`
	SendsIssuer           bool     `json:"authorization_response_iss_parameter_supported,omitempty"`
	ReadsClientDocuments  bool     `json:"client_id_metadata_document_supported,omitempty"`
}

// Client talks to authorization servers. It follows a redirect only within one
// origin, so that neither credentials nor trust move to another host.
var Client = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: StayOnOrigin,
}

// StayOnOrigin is an http.Client redirect policy.
func StayOnOrigin(next *http.Request, via []*http.Request) error {
	if !SameOrigin(next.URL, via[0].URL) {
		return fmt.Errorf("refusing a redirect to another origin, %s", Origin(next.URL))
	}
	if len(via) > maxRedirects {
		return errors.New("too many redirects")
	}
	return nil
}

// Origin returns the URL's scheme, host and port in one spelling.
func Origin(u *url.URL) string {
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// SameOrigin reports whether two URLs have one scheme, host and port.
func SameOrigin(a, b *url.URL) bool { return Origin(a) == Origin(b) }

// Loopback reports whether a host name or address means this computer.
func Loopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.Unmap().IsLoopback()
}

// ParseSecure parses a URL that keys or tokens may travel over: https, or http
// on this computer.
func ParseSecure(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && (u.Scheme != "http" || !Loopback(u.Hostname()))) {
		return nil, fmt.Errorf("%q must be an https URL (or http on localhost)", raw)
	}
	return u, nil
}

// Get reads the JSON document at a secure URL.
func Get(ctx context.Context, address string, into any) error {
	if _, err := ParseSecure(address); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := Client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%s answered %s", address, resp.Status)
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

// Discover returns the metadata of the authorization server named by issuer,
// trying the well-known places in the order that MCP prescribes.
func Discover(ctx context.Context, issuer string) (Server, error) {
	u, err := ParseSecure(issuer)
	if err != nil {
		return Server{}, err
	}
	origin := Origin(u)
	path := strings.TrimRight(u.EscapedPath(), "/")
	places := []string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
	}
	if path != "" {
		places = append(places, origin+path+"/.well-known/openid-configuration",
			origin+path+"/.well-known/oauth-authorization-server")
	}
	for _, place := range places {
		var server Server
		err := Get(ctx, place, &server)
		if errors.Is(err, ErrAbsent) {
			continue
		}
		if err != nil {
			return Server{}, err
		}
		// An empty path and "/" name the same place, and servers mix the two.
		if strings.TrimSuffix(server.Issuer, "/") != strings.TrimSuffix(issuer, "/") {
			return Server{}, fmt.Errorf("%s describes issuer %q, not %q", place, server.Issuer, issuer)
		}
		return server, nil
	}
	return Server{}, fmt.Errorf("%w describes the authorization server %s", ErrAbsent, issuer)
}
