package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"toolfunnel/internal/oauthmeta"
)

// authority is who guards an upstream, and on what terms.
type authority struct {
	oauthmeta.Server
	resource string
	// suggested are the scopes to ask for when the user has named none.
	suggested []string
}

// discover follows the upstream's own pointers to its authorization server.
func (a Account) discover(ctx context.Context, refusal challenge) (authority, error) {
	upstream, err := oauthmeta.ParseSecure(a.URL)
	if err != nil {
		return authority{}, errors.New("its url must be https (or http on localhost), so that the token cannot be overheard")
	}
	probed, err := probe(ctx, upstream)
	if err != nil {
		return authority{}, err
	}
	resource, err := describeResource(ctx, upstream, cmp.Or(probed.MetadataURL, refusal.MetadataURL))
	if err != nil {
		return authority{}, err
	}
	issuer := resource.AuthorizationServers[0]
	if err := followable(upstream, issuer); err != nil {
		return authority{}, err
	}
	server, err := oauthmeta.Discover(ctx, issuer)
	if errors.Is(err, oauthmeta.ErrAbsent) {
		return authority{}, fmt.Errorf(`%w; if the upstream takes an API key instead, put it in "headers"`, err)
	}
	if err != nil {
		return authority{}, err
	}
	if !slices.Contains(server.ChallengeMethods, "S256") {
		return authority{}, fmt.Errorf("%s does not offer PKCE (S256), without which a sign-in can be intercepted", issuer)
	}
	optional := slices.DeleteFunc([]string{
		server.RegistrationEndpoint, server.RevocationEndpoint,
	}, func(s string) bool { return s == "" })
	for _, endpoint := range append(optional, server.AuthorizationEndpoint, server.TokenEndpoint) {
		if err := followable(upstream, endpoint); err != nil {
			return authority{}, err
		}
	}
	found := authority{Server: server, resource: resource.Resource, suggested: union(probed.Scopes, refusal.Scopes)}
	if len(found.suggested) == 0 {
		found.suggested = resource.Scopes
	}
	return found, nil
}

// followable keeps a remote server from steering us to this computer's ports.
func followable(upstream *url.URL, address string) error {
	u, err := oauthmeta.ParseSecure(address)
	if err != nil {
		return fmt.Errorf("the server's sign-in address %w", err)
	}
	if oauthmeta.Loopback(u.Hostname()) && !oauthmeta.Loopback(upstream.Hostname()) {
		return fmt.Errorf("the server's sign-in address %q points at this computer", address)
	}
	return nil
}

// probe knocks without a token, to read the challenge. An SSE endpoint answers
// only GET. No challenge is no failure: some servers guard only their calls.
func probe(ctx context.Context, upstream *url.URL) (challenge, error) {
	for _, knock := range []struct{ method, body string }{
		{http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"ping"}`},
		{http.MethodGet, ""},
	} {
		req, err := http.NewRequestWithContext(ctx, knock.method, upstream.String(), strings.NewReader(knock.body))
		if err != nil {
			return challenge{}, err
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Accept", "application/json, text/event-stream")
		resp, err := oauthmeta.Client.Do(req)
		if err != nil {
			return challenge{}, errors.Unwrap(err) // without the URL, which may hold a secret
		}
		resp.Body.Close()
		if resp.StatusCode == http.StatusUnauthorized {
			return parseChallenge(resp.Header), nil
		}
	}
	return challenge{}, nil
}

func describeResource(ctx context.Context, upstream *url.URL, pointer string) (oauthmeta.Resource, error) {
	origin := oauthmeta.Origin(upstream)
	path := strings.TrimRight(upstream.EscapedPath(), "/")
	places := []string{origin + oauthmeta.ResourcePath + path, origin + oauthmeta.ResourcePath}
	if pointer != "" {
		places = slices.Insert(places, 0, pointer)
	}
	for _, place := range slices.Compact(places) {
		if err := followable(upstream, place); err != nil {
			return oauthmeta.Resource{}, err
		}
		var resource oauthmeta.Resource
		err := oauthmeta.Get(ctx, place, &resource)
		switch {
		case errors.Is(err, oauthmeta.ErrAbsent), err == nil && len(resource.AuthorizationServers) == 0:
			continue
		case err == nil && !covers(resource.Resource, upstream):
			err = fmt.Errorf("it asks for a token meant for %q, which is not its own address", resource.Resource)
		}
		return resource, err
	}
	// Servers of the 2025-03-26 revision are their own authorization server.
	return oauthmeta.Resource{Resource: origin + path, AuthorizationServers: []string{origin}}, nil
}

// covers reports whether the upstream is the resource, or lies below it.
func covers(resource string, upstream *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && oauthmeta.SameOrigin(u, upstream) &&
		strings.HasPrefix(upstream.Path+"/", strings.TrimRight(u.Path, "/")+"/")
}
