package oauth

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"toolfunnel/internal/httpclient"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// The ways in which a client proves itself to the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
	// authBasicWithID also posts the id. The Python SDK needs that, and some other servers refuse it.
	authBasicWithID = "client_secret_basic+id"
)

// client is who we are to one authorization server.
type client struct {
	ID         string `json:"client_id"`
	Secret     string `json:"client_secret,omitempty"`
	AuthMethod string `json:"token_endpoint_auth_method,omitempty"`
}

func (c client) usesBasic() bool { return c.AuthMethod == authBasic || c.AuthMethod == authBasicWithID }

// authMethods are those to try, in order: a server does not say which one a client registered by hand has.
func (c client) authMethods(server oauthmeta.Server) []string {
	offered := server.TokenAuthMethods
	if c.AuthMethod != "" {
		offered = []string{c.AuthMethod}
	}
	basic := slices.Contains(offered, authBasic)
	post := slices.Contains(offered, authPost)
	switch {
	case c.Secret == "", !basic && !post && slices.Contains(offered, authNone):
		return []string{authNone}
	case post && !basic:
		return []string{authPost}
	}
	return []string{authBasic, authPost, authBasicWithID}
}

// identify picks our identity in the order that MCP prescribes. A dynamic
// registration is never reused: servers forget them, and say so only in the browser.
func (f *flow) identify(ctx context.Context) (client, error) {
	const byHand = `register a client there with the redirect URI http://127.0.0.1:PORT/callback, and give the upstream ` +
		`"oauth": {"clientId": …, "callbackPort": PORT}; or if it takes an API key, put that in "headers"`
	settings := f.account.Settings
	switch {
	case settings.ClientID != "":
		return client{ID: settings.ClientID, Secret: settings.ClientSecret}, nil
	case settings.ClientMetadataURL != "" && f.server.ReadsClientDocuments:
		return client{ID: settings.ClientMetadataURL}, nil
	case f.server.RegistrationEndpoint == "":
		return client{}, problem.New(problem.Invalid, "%s does not register clients by itself", f.server.Issuer).
			WithField("oauth.clientId").WithCure(byHand)
	}
	// Some servers grant only the scopes that a client has registered. Others refuse to register an API's scopes.
	c, err := f.register(ctx, f.requestedScopes())
	if len(f.requestedScopes()) > 0 && refusedWith(err, "invalid_client_metadata", "invalid_scope", "invalid_request") {
		c, err = f.register(ctx, nil)
	}
	if err != nil {
		return client{}, problem.New(problem.Failed, "registering: %w", err).WithField("oauth.clientId").WithCure(byHand)
	}
	return c, nil
}

func (f *flow) register(ctx context.Context, scopes []string) (client, error) {
	metadata := map[string]any{
		"client_name":                "ToolFunnel",
		"application_type":           "native",
		"redirect_uris":              []string{f.redirect},
		"grant_types":                []string{"authorization_code", "refresh_token"},
		"response_types":             []string{"code"},
		"token_endpoint_auth_method": firstOffered(f.server.Server, authNone, authPost, authBasic),
	}
	if len(scopes) > 0 {
		metadata["scope"] = strings.Join(scopes, " ")
	}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	resp, err := httpclient.Do(ctx, f.http.Client, http.MethodPost, f.server.RegistrationEndpoint, header,
		rawjson.Marshal(metadata))
	if err != nil {
		return client{}, err
	}
	defer resp.Body.Close()
	var answer struct {
		client
		refusedError
	}
	_ = oauthmeta.Decode(resp.Body, &answer) // a body that is not JSON fails below
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices || answer.Code != "":
		return client{}, failureOf(resp, answer.refusedError)
	case answer.ID == "":
		return client{}, errors.New("the authorization server's answer has no client_id")
	}
	return answer.client, nil
}

func firstOffered(server oauthmeta.Server, preferred ...string) string {
	for _, method := range preferred {
		if slices.Contains(server.TokenAuthMethods, method) {
			return method
		}
	}
	return preferred[0]
}
