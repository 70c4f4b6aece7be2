package oauth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/oauthmeta"
)

const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"

	// renewEarly keeps a token from expiring on its way to the upstream.
	renewEarly = 30 * time.Second
)

// client is who we are to one authorization server.
type client struct {
	ID         string `json:"client_id"`
	Secret     string `json:"client_secret,omitempty"`
	AuthMethod string `json:"token_endpoint_auth_method,omitempty"`
}

// refusedError is an authorization server's own error answer.
type refusedError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *refusedError) Error() string {
	return fmt.Sprintf("the authorization server refused with %.300q", strings.TrimSuffix(e.Code+": "+e.Description, ": "))
}

// final reports whether trying the same grant again is pointless.
func (e *refusedError) final() bool {
	return !slices.Contains([]string{"server_error", "temporarily_unavailable", "slow_down"}, e.Code)
}

// identify picks our identity in the order that MCP prescribes. A dynamic
// registration is never reused: servers forget them, and say so only in the browser.
func (s Settings) identify(ctx context.Context, server oauthmeta.Server, redirect string) (client, error) {
	var c client
	switch {
	case s.ClientID != "":
		c = client{ID: s.ClientID, Secret: s.ClientSecret}
	case s.ClientMetadataURL != "" && server.ReadsClientDocuments:
		c = client{ID: s.ClientMetadataURL}
	case server.RegistrationEndpoint != "":
		if err := register(ctx, server, redirect, &c); err != nil {
			return client{}, fmt.Errorf(
				`registering: %w; if the server wants a client registered by hand, set "oauth": {"clientId": …}`, err)
		}
	default:
		return client{}, fmt.Errorf(
			`%s does not register clients by itself: register one there with the redirect URI `+
				`http://127.0.0.1:PORT/callback, and set "oauth": {"clientId": …, "callbackPort": PORT}`,
			server.Issuer)
	}
	switch {
	case c.Secret == "":
		c.AuthMethod = authNone
	case c.AuthMethod == "":
		c.AuthMethod = firstOffered(server, authBasic, authPost, authNone)
	}
	return c, nil
}

func firstOffered(server oauthmeta.Server, preferred ...string) string {
	for _, method := range preferred {
		if slices.Contains(server.TokenAuthMethods, method) {
			return method
		}
	}
	return preferred[0]
}

func register(ctx context.Context, server oauthmeta.Server, redirect string, into *client) error {
	body, err := json.Marshal(map[string]any{
		"client_name":                "ToolFunnel",
		"application_type":           "native",
		"redirect_uris":              []string{redirect},
		"grant_types":                []string{"authorization_code", "refresh_token"},
		"response_types":             []string{"code"},
		"token_endpoint_auth_method": firstOffered(server, authNone, authBasic, authPost),
	})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.RegistrationEndpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	if err := send(req, into); err != nil {
		return err
	}
	if into.ID == "" {
		return errors.New("the answer holds no client_id")
	}
	return nil
}

// redeem trades a grant for tokens, and keeps them in c.
func (c *credentials) redeem(ctx context.Context, grant url.Values) error {
	grant.Set("resource", c.Resource)
	var answer struct {
		AccessToken  string      `json:"access_token"`
		RefreshToken string      `json:"refresh_token"`
		ExpiresIn    json.Number `json:"expires_in"`
	}
	asked := time.Now()
	if err := c.Client.post(ctx, c.TokenEndpoint, grant, &answer); err != nil {
		return err
	}
	if answer.AccessToken == "" {
		return errors.New("the authorization server sent no access token")
	}
	c.AccessToken = answer.AccessToken
	c.RefreshToken = cmp.Or(answer.RefreshToken, c.RefreshToken)
	c.RenewAt = time.Time{}
	if lifetime, err := time.ParseDuration(answer.ExpiresIn.String() + "s"); err == nil && lifetime > 0 {
		c.RenewAt = asked.Add(lifetime - min(renewEarly, lifetime/2))
	}
	return nil
}

func (c *credentials) due() bool {
	return c.RefreshToken != "" && !c.RenewAt.IsZero() && time.Now().After(c.RenewAt)
}

// revoke is a courtesy (RFC 7009): the tokens are forgotten whatever the answer.
func (c *credentials) revoke() {
	if token := cmp.Or(c.RefreshToken, c.AccessToken); token != "" && c.RevocationEndpoint != "" {
		_ = c.Client.post(context.Background(), c.RevocationEndpoint, url.Values{"token": {token}}, new(any))
	}
}

func (c client) post(ctx context.Context, endpoint string, form url.Values, answer any) error {
	if c.AuthMethod != authBasic {
		form.Set("client_id", c.ID)
	}
	if c.AuthMethod == authPost {
		form.Set("client_secret", c.Secret)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.AuthMethod == authBasic {
		req.SetBasicAuth(url.QueryEscape(c.ID), url.QueryEscape(c.Secret))
	}
	return send(req, answer)
}

func send(req *http.Request, answer any) error {
	req.Header.Set("Accept", "application/json")
	resp, err := oauthmeta.Client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var body json.RawMessage
	var refused refusedError
	_ = oauthmeta.Decode(resp.Body, &body) // a body that is not JSON fails below
	passing := resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError
	// Some servers send their errors with status 200.
	if !passing && json.Unmarshal(body, &refused) == nil && refused.Code != "" {
		return &refused
	}
	if resp.StatusCode >= http.StatusMultipleChoices || json.Unmarshal(body, answer) != nil {
		return fmt.Errorf("%s gave no usable answer (%s)", req.URL.Redacted(), resp.Status)
	}
	return nil
}
