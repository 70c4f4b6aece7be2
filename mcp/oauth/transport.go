package oauth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/rawjson"
)

// maxWantedScopes bounds what an upstream's refusals can pile up in the state.
const maxWantedScopes = 100

// ErrRenewal is within the error of a request that was not run, because the
// secret store or the issuer could not supply its token. The sign-in stands.
var ErrRenewal = errors.New("renewing the sign-in")

// Transport puts an account's token on every request to the upstream's origin.
// It refreshes the token when needed, follows sign-ins and sign-outs made by
// other processes, and fails with a *SignInError when only the user can help.
// A request with a body needs GetBody.
type Transport struct {
	account  Account
	upstream *url.URL
	base     http.RoundTripper
	cached   atomic.Pointer[cached]

	refreshing sync.Mutex // held from spending a refresh token until its successor is kept; guards closed
	closed     bool
}

// cached is the credentials that go with one state.
type cached struct {
	credentials
	record record
	from   state
}

// Transport returns one that sends through base. The caller must Close it.
func (a Account) Transport(base http.RoundTripper) *Transport {
	upstream, _ := url.Parse(a.URL)
	return &Transport{account: a, upstream: upstream, base: base}
}

// Close waits for a refresh that is under way, whose tokens would be lost if we exited now.
func (t *Transport) Close() {
	t.refreshing.Lock()
	defer t.refreshing.Unlock()
	t.closed = true
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.upstream == nil || !oauthmeta.SameOrigin(req.URL, t.upstream) {
		return t.base.RoundTrip(req)
	}
	token, err := t.token(req.Context())
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, t.renewalFailed(err)
	}
	resp, err := t.base.RoundTrip(withToken(req, token))
	if err == nil && resp.StatusCode == http.StatusUnauthorized && token != "" {
		resp, err = t.retry(req, token, resp)
	}
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return resp, nil
	}
	refusal := parseChallenge(resp.Header)
	needed := &SignInError{UpstreamID: t.account.UpstreamID}
	if resp.StatusCode == http.StatusForbidden {
		if refusal.Error != "insufficient_scope" {
			return resp, nil
		}
		needed.Scopes = refusal.Scopes
	}
	resp.Body.Close()
	t.remember(req.Context(), refusal)
	return nil, needed
}

func (t *Transport) renewalFailed(cause error) error {
	return fmt.Errorf("%w to %q: %w", ErrRenewal, t.account.UpstreamID, cause)
}

// retry sends a refused request once more if there is a newer token. A 401
// means that the upstream did not run it.
func (t *Transport) retry(req *http.Request, refusedToken string, refusal *http.Response) (*http.Response, error) {
	refusal.Body.Close()
	token, err := t.renew(req.Context(), refusedToken)
	if err != nil {
		return nil, t.renewalFailed(err)
	}
	if token == "" || token == refusedToken {
		return refusal, nil
	}
	again := withToken(req, token)
	if req.GetBody != nil {
		again.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
	return t.base.RoundTrip(again)
}

func withToken(req *http.Request, token string) *http.Request {
	if token == "" {
		return req
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return req
}

// token returns the access token to send, which is empty when signed out.
func (t *Transport) token(ctx context.Context) (string, error) {
	c, err := t.current()
	if err != nil || !c.due() {
		return c.AccessToken, err
	}
	token, err := t.renew(ctx, "")
	if err != nil {
		return c.AccessToken, nil //nolint:nilerr,nolintlint // the issuer is down, but the token may have some life left
	}
	return token, nil
}

// current asks the secret store only once for each sign-in.
func (t *Transport) current() (cached, error) {
	now := t.account.readState()
	if now.Stamp == "" {
		return cached{}, nil
	}
	last := t.cached.Load()
	next := cached{from: now}
	switch {
	case last == nil || last.from.Stamp != now.Stamp:
		var err error
		next.record, err = t.account.load()
		if err != nil {
			return cached{}, err
		}
	case bytes.Equal(last.from.Refreshed, now.Refreshed):
		return *last, nil
	default:
		next.record = last.record
	}
	if next.record.first.Endpoint == now.Endpoint {
		next.credentials = next.record.latest(now)
	}
	t.cached.CompareAndSwap(last, &next)
	return next, nil
}

// renew refreshes the tokens if they are due or the upstream has refused them.
// Whoever waited for the lock finds that done.
func (t *Transport) renew(ctx context.Context, refusedToken string) (token string, err error) {
	err = t.account.locked(ctx, func() error {
		c, err := t.current()
		if err == nil && c.RefreshToken != "" && (c.due() || c.AccessToken == refusedToken) {
			c, err = t.refresh(ctx, c)
		}
		token = c.AccessToken
		return err
	})
	return token, err
}

func (t *Transport) refresh(ctx context.Context, c cached) (cached, error) {
	t.refreshing.Lock()
	defer t.refreshing.Unlock()
	if t.closed {
		return c, context.Canceled
	}
	// Writing first shows that the new tokens can be kept, before the old one is spent.
	next := t.account.readState()
	if err := t.account.writeState(next); err != nil {
		return c, err
	}
	err := c.refresh(context.WithoutCancel(ctx), t.base)
	refused, isRefusal := errors.AsType[*refusedError](err)
	switch {
	case isRefusal && refused.final():
		c.tokens = tokens{}
		next = state{Refusal: next.Refusal}
	case err != nil:
		return c, err
	default:
		next.Refreshed = c.record.key.Seal(rawjson.Marshal(c.tokens))
	}
	if t.account.writeState(next) == nil { // else these tokens exist only here, under the old state
		c.from = next
	}
	t.cached.Store(&c)
	return c, nil
}

// remember keeps what the upstream asked for. If that fails, Login falls back
// on what the upstream publishes.
func (t *Transport) remember(ctx context.Context, refusal challenge) {
	_ = t.account.locked(ctx, func() error {
		s := t.account.readState()
		scopes := union(s.Refusal.Scopes, refusal.Scopes)
		scopes = scopes[:min(len(scopes), maxWantedScopes)]
		pointer := cmp.Or(refusal.MetadataURL, s.Refusal.MetadataURL)
		unchanged := slices.Equal(scopes, s.Refusal.Scopes) && pointer == s.Refusal.MetadataURL
		// A sign-in for another URL, as from another project, is not ours to overwrite.
		if unchanged || s.Stamp == "" && t.account.HoldsTokens() {
			return nil
		}
		s.Refusal = challenge{Scopes: scopes, MetadataURL: pointer}
		return t.account.writeState(s)
	})
}

// AccessToken is the one that was last sent, or "".
func (t *Transport) AccessToken() string {
	if c := t.cached.Load(); c != nil {
		return c.AccessToken
	}
	return ""
}
