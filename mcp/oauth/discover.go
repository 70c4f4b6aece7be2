package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/internal/httpclient"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/problem"
)

// authority is an upstream's authorization server, and what to ask it for.
type authority struct {
	oauthmeta.Server
	resource string // empty if none is to be named
	// suggested are the scopes to ask for when the user has named none.
	suggested []string
}

// discovery follows an upstream's own pointers to its authorization server.
type discovery struct {
	Settings
	upstream  *url.URL
	documents oauthmeta.Client
}

func (a Account) discover(ctx context.Context, client oauthmeta.Client, refusal challenge) (authority, error) {
	upstream, err := url.Parse(a.URL)
	if err != nil {
		return authority{}, problem.InField("url", `its "url" is not an address`)
	}
	d := &discovery{Settings: a.Settings, upstream: upstream, documents: oauthmeta.ClientOver(client.Transport)}
	// A document is fetched without credentials, so it may be anywhere that a pointer could lead.
	d.documents.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) > oauthmeta.MaxRedirects {
			return errors.New("too many redirects")
		}
		return d.vet(next.URL.String())
	}
	if err := d.vet(oauthmeta.Origin(upstream)); err != nil {
		return authority{}, err
	}
	probed, challenged, err := probe(ctx, client, upstream)
	if err != nil {
		return authority{}, err
	}
	resource, described, err := d.describeResource(ctx, cmp.Or(probed.MetadataURL, refusal.MetadataURL))
	if err != nil {
		return authority{}, err
	}
	server, err := d.describeServer(ctx, resource.AuthorizationServers[0])
	switch {
	case errors.Is(err, oauthmeta.ErrAbsent) && challenged && !described:
		server = defaultEndpoints(oauthmeta.Origin(upstream))
	case errors.Is(err, oauthmeta.ErrAbsent):
		return authority{}, problem.Of(err).WithField("headers").
			WithCure(`if the upstream takes an API key instead, put it in "headers"`)
	case err != nil:
		return authority{}, err
	}
	found := authority{Server: server, suggested: union(probed.Scopes, refusal.Scopes)}
	if len(found.suggested) == 0 {
		found.suggested = resource.Scopes
	}
	if d.sendsResource() {
		found.resource = resource.Resource
	}
	return found, d.checkServer(server)
}

// vet keeps tokens from being overheard, and a remote server from steering us to this computer's ports.
func (d *discovery) vet(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return fmt.Errorf("the server's sign-in address %.200q is not an http or https address", address)
	}
	local := oauthmeta.Loopback(u.Hostname())
	if u.Scheme == "http" && !local && !d.AllowHTTP {
		refusal := problem.New(problem.Invalid, "%s is plain http, over which a token can be overheard", oauthmeta.Origin(u))
		return liftedBy(refusal, "it has no https and you trust the network", "allowHttp", "true")
	}
	trusted, err := url.Parse(d.Issuer)
	if local && !oauthmeta.Loopback(d.upstream.Hostname()) && (err != nil || !oauthmeta.SameOrigin(u, trusted)) {
		refusal := problem.New(problem.Invalid, "the server's sign-in address %.200q points at this computer", address)
		return liftedBy(refusal, "your authorization server runs there", "issuer", strconv.Quote(address))
	}
	return nil
}

// probe asks without a token, to read the challenge. An SSE endpoint answers
// only GET. No challenge is no failure: some servers guard only their calls.
func probe(ctx context.Context, client oauthmeta.Client, upstream *url.URL) (c challenge, found bool, err error) {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for _, attempt := range []struct{ method, body string }{
		{http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"ping"}`},
		{http.MethodGet, ""},
	} {
		resp, err := httpclient.Do(ctx, client.Client, attempt.method, upstream.String(), header, []byte(attempt.body))
		if err != nil && attempt.method == http.MethodPost {
			return challenge{}, false, httpclient.Explain(errors.Unwrap(err)) // without the URL, which may hold a secret
		}
		if err != nil {
			break // a stream that sends nothing
		}
		resp.Body.Close()
		if resp.StatusCode == http.StatusUnauthorized {
			return parseChallenge(resp.Header), true, nil
		}
	}
	return challenge{}, false, nil
}

func (d *discovery) describeResource(ctx context.Context, pointer string) (oauthmeta.Resource, bool, error) {
	origin := oauthmeta.Origin(d.upstream)
	path := strings.TrimRight(d.upstream.EscapedPath(), "/")
	places := []string{origin + oauthmeta.ResourcePath + path, origin + oauthmeta.ResourcePath}
	if pointer != "" {
		places = slices.Insert(places, 0, pointer)
	}
	for _, place := range slices.Compact(places) {
		var resource oauthmeta.Resource
		if err := d.vet(place); err != nil {
			return resource, false, err
		}
		// As in the SDKs' clients, a place that fails in any way is taken to have no document.
		if d.documents.Document(ctx, place, &resource) != nil || len(resource.AuthorizationServers) == 0 {
			continue
		}
		if d.sendsResource() && !covers(resource.Resource, d.upstream) {
			refusal := problem.New(problem.Invalid,
				"it asks for a token meant for %.200q, which is not its own address", resource.Resource)
			return resource, true, liftedBy(refusal, "you trust it with such a token", "resource", "false")
		}
		return resource, true, nil
	}
	// Servers of the 2025-03-26 revision are their own authorization server.
	return oauthmeta.Resource{Resource: origin + path, AuthorizationServers: []string{origin}}, false, ctx.Err()
}

// covers reports whether the upstream is the resource, or lies below it.
func covers(resource string, upstream *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && oauthmeta.SameOrigin(u, upstream) &&
		strings.HasPrefix(upstream.Path+"/", strings.TrimRight(u.Path, "/")+"/")
}

// describeServer reads the metadata of the issuer that the upstream names. With
// an issuer in the settings, it must describe that one, or else that one's own is read.
func (d *discovery) describeServer(ctx context.Context, named string) (oauthmeta.Server, error) {
	wanted := cmp.Or(d.Issuer, named)
	server, err := d.metadata(ctx, named)
	if d.Issuer != "" && (err != nil || !oauthmeta.SameIssuer(server.Issuer, wanted)) {
		server, err = d.metadata(ctx, wanted)
	}
	if err != nil {
		return server, err
	}
	if !oauthmeta.SameIssuer(server.Issuer, wanted) {
		refusal := problem.New(problem.Invalid, "the metadata of %s describes another issuer, %.200q", wanted, server.Issuer)
		return server, liftedBy(refusal, "both belong to the same provider", "issuer", strconv.Quote(server.Issuer))
	}
	return server, nil
}

func (d *discovery) metadata(ctx context.Context, issuer string) (oauthmeta.Server, error) {
	if err := d.vet(issuer); err != nil {
		return oauthmeta.Server{}, err
	}
	address, _ := url.Parse(issuer) // vet has parsed it
	server, err := d.documents.Discover(ctx, address)
	return server, httpclient.Explain(err)
}

// defaultEndpoints are those of a 2025-03-26 server that publishes nothing. That revision requires PKCE.
func defaultEndpoints(origin string) oauthmeta.Server {
	return oauthmeta.Server{
		Issuer: origin, AuthorizationEndpoint: origin + "/authorize", TokenEndpoint: origin + "/token",
		RegistrationEndpoint: origin + "/register", ChallengeMethods: []string{"S256"},
	}
}

func (d *discovery) checkServer(server oauthmeta.Server) error {
	if !d.AssumePKCE && !slices.Contains(server.ChallengeMethods, "S256") {
		refusal := problem.New(problem.Invalid,
			"%s does not say that it has PKCE (S256), without which a sign-in can be intercepted", server.Issuer)
		return liftedBy(refusal, "you know that it has", "assumePkce", "true")
	}
	optional := slices.DeleteFunc([]string{server.RegistrationEndpoint, server.RevocationEndpoint},
		func(endpoint string) bool { return endpoint == "" })
	for _, endpoint := range append(optional, server.AuthorizationEndpoint, server.TokenEndpoint) {
		if err := d.vet(endpoint); err != nil {
			return err
		}
	}
	return nil
}

// isIssuer checks the issuer that a browser's answer names. Entra's is a template for all its tenants.
func (a authority) isIssuer(named string) bool {
	before, after, template := strings.Cut(a.Issuer, "{tenantid}")
	tenant, starts := strings.CutPrefix(named, before)
	tenant, ends := strings.CutSuffix(tenant, after)
	return named == a.Issuer || template && starts && ends && tenant != "" && !strings.Contains(tenant, "/")
}
