// Package oauthmeta finds and reads OAuth's well-known documents, for both the
// side that checks tokens and the side that obtains them.
package oauthmeta

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// ResourcePath is where a protected resource describes itself (RFC 9728).
const ResourcePath = "/.well-known/oauth-protected-resource"

const (
	maxDocument = 1 << 20
	// MaxRedirects is how many are followed in a row.
	MaxRedirects = 5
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

// StayOnOrigin is an http.Client redirect policy.
func StayOnOrigin(next *http.Request, via []*http.Request) error {
	// A server behind a TLS proxy thinks that it speaks http, and says so when it adds a trailing slash.
	if first := via[0].URL; first.Scheme == "https" && next.URL.Host == first.Host {
		next.URL.Scheme = "https"
	}
	if !SameOrigin(next.URL, via[0].URL) {
		return fmt.Errorf("refusing a redirect to another origin, %s", Origin(next.URL))
	}
	if len(via) > MaxRedirects {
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
