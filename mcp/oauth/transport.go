package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"toolfunnel/internal/oauthmeta"
)

// maxWantedScopes bounds what an upstream's refusals can pile up in the note.
const maxWantedScopes = 100

// ErrRenewal is within the error of a request that was not run, because the
// keychain or the issuer could not supply its token. The sign-in stands.
var ErrRenewal = errors.New("renewing the sign-in")

// Transport returns base with the account's token on every request to the
// upstream's origin. It refreshes the token when needed, follows sign-ins and
// sign-outs made by other processes, and fails with a *SignInError when only
// the user can help. A request with a body needs GetBody.
func (a Account) Transport(base http.RoundTripper) http.RoundTripper {
	upstream, _ := url.Parse(a.URL)
	return &transport{account: a, upstream: upstream, base: base}
}

type transport struct {
	account  Account
	upstream *url.URL
	base     http.RoundTripper
	held     atomic.Pointer[held]
}

// held is a copy of the keychain's credentials, good while the note has this stamp.
type held struct {
	credentials
	stamp string
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.upstream == nil || !oauthmeta.SameOrigin(req.URL, t.upstream) {
		return t.base.RoundTrip(req)
	}
	token, err := t.token(req.Context())
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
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

// retry sends a refused request once more if there is a newer token. A 401
// means that the upstream did not run it.
func (t *transport) retry(req *http.Request, refusedToken string, refusal *http.Response) (*http.Response, error) {
	refusal.Body.Close()
	token, err := t.renew(req.Context(), refusedToken)
	if err != nil {
		return nil, err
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
func (t *transport) token(ctx context.Context) (string, error) {
	stamp := t.account.readNote().Stamp
	if stamp == "" {
		return "", nil
	}
	h := t.held.Load()
	if h != nil && h.stamp == stamp && !h.due() {
		return h.AccessToken, nil
	}
	token, err := t.renew(ctx, "")
	h = t.held.Load()
	if err != nil && h != nil && h.stamp == stamp {
		// The issuer is down, but the old token may have a little life left.
		return h.AccessToken, nil
	}
	return token, err
}

// renew reads the stored tokens, and refreshes them if they are due or the
// upstream has refused them. Whoever waited for the lock finds that done.
func (t *transport) renew(ctx context.Context, refusedToken string) (token string, err error) {
	err = t.account.locked(ctx, func() error {
		n := t.account.readNote()
		h := t.held.Load()
		if n.Stamp == "" {
			return nil
		}
		if h == nil || h.stamp != n.Stamp {
			stored, err := t.account.load()
			if err != nil {
				return err
			}
			h = &held{stored, n.Stamp}
			t.held.Store(h)
		}
		if h.RefreshToken != "" && (h.due() || h.AccessToken == refusedToken) {
			h, err = t.refresh(ctx, *h, n.Refusal)
			if err != nil {
				return err
			}
			t.held.Store(h)
		}
		token = h.AccessToken
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("%w to %q: %w", ErrRenewal, t.account.UpstreamID, err)
	}
	return token, nil
}

func (t *transport) refresh(ctx context.Context, h held, refusal challenge) (*held, error) {
	// A refresh given up half-way could spend the old token and lose the new one.
	err := h.redeem(context.WithoutCancel(ctx), url.Values{
		"grant_type": {"refresh_token"}, "refresh_token": {h.RefreshToken},
	})
	if refused, ok := errors.AsType[*refusedError](err); ok && refused.final() {
		h.AccessToken = ""
		h.RefreshToken = ""
	} else if err != nil {
		return nil, err
	}
	// If the keychain fails now, these tokens exist only here, under the old stamp.
	if stamp, err := t.account.save(h.credentials, refusal); err == nil {
		h.stamp = stamp
	}
	return &h, nil
}

// remember keeps what the upstream asked for. If that fails, Login falls back
// on what the upstream publishes.
func (t *transport) remember(ctx context.Context, refusal challenge) {
	_ = t.account.locked(ctx, func() error {
		n := t.account.readNote()
		scopes := union(n.Refusal.Scopes, refusal.Scopes)
		scopes = scopes[:min(len(scopes), maxWantedScopes)]
		pointer := cmp.Or(refusal.MetadataURL, n.Refusal.MetadataURL)
		if slices.Equal(scopes, n.Refusal.Scopes) && pointer == n.Refusal.MetadataURL {
			return nil
		}
		n.Refusal = challenge{Scopes: scopes, MetadataURL: pointer}
		return t.account.writeNote(n)
	})
}
