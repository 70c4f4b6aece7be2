package oauth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"toolfunnel/internal/httpclient"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/rawjson"
)

// renewEarly keeps a token from expiring on its way to the upstream.
const renewEarly = 30 * time.Second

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

// refusedWith reports whether err is a refusal with one of the codes.
func refusedWith(err error, codes ...string) bool {
	refused, ok := errors.AsType[*refusedError](err)
	return ok && slices.Contains(codes, refused.Code)
}

func (c *credentials) config(redirect string) *oauth2.Config {
	config := &oauth2.Config{ClientID: c.Client.ID, RedirectURL: redirect}
	config.Endpoint = oauth2.Endpoint{TokenURL: c.TokenEndpoint, AuthStyle: oauth2.AuthStyleInParams}
	if c.Client.AuthMethod != authNone {
		config.ClientSecret = c.Client.Secret
	}
	if c.Client.usesBasic() {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	}
	return config
}

// exchange trades the code for tokens, and keeps them in c.
func (c *credentials) exchange(ctx context.Context, base http.RoundTripper, code, verifier, redirect string) error {
	return c.obtain(ctx, base, func(ctx context.Context) (*oauth2.Token, error) {
		return c.config(redirect).Exchange(ctx, code, oauth2.VerifierOption(verifier))
	})
}

// refresh trades the refresh token for new tokens, and keeps them in c.
func (c *credentials) refresh(ctx context.Context, base http.RoundTripper) error {
	return c.obtain(ctx, base, func(ctx context.Context) (*oauth2.Token, error) {
		return c.config("").TokenSource(ctx, &oauth2.Token{RefreshToken: c.RefreshToken}).Token()
	})
}

func (c *credentials) obtain(
	ctx context.Context, base http.RoundTripper, grant func(context.Context) (*oauth2.Token, error),
) error {
	extra := url.Values{}
	if c.Resource != "" {
		extra.Set("resource", c.Resource)
	}
	if c.Client.AuthMethod == authBasicWithID {
		extra.Set("client_id", c.Client.ID)
	}
	client := oauthmeta.ClientOver(tokenTransport{base, extra})
	token, err := grant(context.WithValue(ctx, oauth2.HTTPClient, client.Client))
	if failed, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return failureOf(failed.Response, refusedError{failed.ErrorCode, failed.ErrorDescription})
	}
	if err != nil {
		return httpclient.Explain(err)
	}
	c.tokens = tokens{AccessToken: token.AccessToken, RefreshToken: token.RefreshToken}
	if lifetime := time.Until(token.Expiry); lifetime > 0 {
		c.RenewAt = token.Expiry.Add(-min(renewEarly, lifetime/2)).Round(0) // by the wall clock, which runs during sleep
	}
	return nil
}

// failureOf never quotes a body, which may echo a token. An overloaded server's refusal is not its last word.
func failureOf(resp *http.Response, refused refusedError) error {
	if refused.Code == "" { // some say no with the status alone
		codes := map[int]string{http.StatusBadRequest: "invalid_request", http.StatusUnauthorized: "invalid_client"}
		refused = refusedError{codes[resp.StatusCode], resp.Status}
	}
	passing := resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError
	if passing || refused.Code == "" {
		return fmt.Errorf("%s gave no usable answer (%s)", resp.Request.URL.Redacted(), resp.Status)
	}
	return &refused
}

// tokenTransport adds what oauth2 has no option for on a refresh.
type tokenTransport struct {
	base  http.RoundTripper
	extra url.Values
}

func (t tokenTransport) RoundTrip(original *http.Request) (*http.Response, error) {
	form, err := io.ReadAll(original.Body)
	original.Body.Close()
	if err != nil {
		return nil, err
	}
	body := strings.TrimSuffix(string(form)+"&"+t.extra.Encode(), "&")
	req := original.Clone(original.Context())
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	req.Body, _ = req.GetBody()
	req.ContentLength = int64(len(body))
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", httpclient.UserAgent)
	resp, err := t.base.RoundTrip(req)
	if err != nil || !httpclient.StartsWithObject(resp) {
		return resp, err
	}
	if err := mendAnswer(resp); err != nil {
		return nil, err
	}
	return resp, nil
}

// mendAnswer makes oauth2 take what the SDKs' clients take: JSON under any label, and a lifetime like 3600.0.
func mendAnswer(resp *http.Response) error {
	const maxAnswerBytes = 1 << 20 // oauth2's own limit
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	resp.Body.Close()
	fields := rawjson.Members(answer)
	if seconds, err := strconv.ParseFloat(strings.Trim(string(fields.Get("expires_in")), `"`), 64); err == nil {
		answer = fields.With("expires_in", rawjson.Marshal(int64(min(seconds, math.MaxInt32)))).Value()
	}
	resp.Header.Set("Content-Type", "application/json")
	resp.Body = io.NopCloser(bytes.NewReader(answer))
	return err
}

// revoke reports whether it has asked. It is a courtesy (RFC 7009): the tokens are forgotten whatever the answer.
func (c *credentials) revoke(ctx context.Context) (asked bool) {
	form := url.Values{"token": {cmp.Or(c.RefreshToken, c.AccessToken)}}
	if form.Get("token") == "" || c.RevocationEndpoint == "" {
		return false
	}
	if c.Client.AuthMethod != authBasic {
		form.Set("client_id", c.Client.ID)
	}
	if c.Client.AuthMethod == authPost {
		form.Set("client_secret", c.Client.Secret)
	}
	client, err := oauthmeta.NewClient(c.CAFile)
	if err != nil {
		return false
	}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}}
	if c.Client.usesBasic() {
		(&http.Request{Header: header}).SetBasicAuth(url.QueryEscape(c.Client.ID), url.QueryEscape(c.Client.Secret))
	}
	resp, err := httpclient.Do(ctx, client.Client, http.MethodPost, c.RevocationEndpoint, header, []byte(form.Encode()))
	if err == nil {
		resp.Body.Close()
	}
	return true
}
