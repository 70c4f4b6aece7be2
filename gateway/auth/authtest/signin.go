package authtest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"time"
)

// signIns is the state of the authorization-code flow, guarded by Issuer.mu.
type signIns struct {
	lifetime time.Duration
	grants   map[string]grant // by code or refresh token, each good for one use
	counts   Counts
}

type grant struct{ client, resource, scope, challenge string }

// Counts says what an Issuer has been asked to do.
type Counts struct {
	Registrations, Authorizations, Refreshes, Revocations int
	// Refused counts token requests with a spent or mismatched grant.
	Refused int
}

// Counts returns the counts so far.
func (i *Issuer) Counts() Counts {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.counts
}

// SetLifetime sets how long the access tokens of later sign-ins and refreshes last.
func (i *Issuer) SetLifetime(lifetime time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.lifetime = lifetime
}

// EndSignIns makes every refresh token worthless.
func (i *Issuer) EndSignIns() {
	i.mu.Lock()
	defer i.mu.Unlock()
	clear(i.grants)
}

func (i *Issuer) serveRegister(w http.ResponseWriter, _ *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.counts.Registrations++
	reply(w, http.StatusCreated, map[string]string{"client_id": rand.Text(), "token_endpoint_auth_method": "none"})
}

// serveAuthorize consents at once.
func (i *Issuer) serveAuthorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	code := rand.Text()
	i.mu.Lock()
	i.counts.Authorizations++
	i.grants[code] = grant{query.Get("client_id"), query.Get("resource"), query.Get("scope"), query.Get("code_challenge")}
	i.mu.Unlock()
	answer := url.Values{"code": {code}, "state": {query.Get("state")}, "iss": {i.URL}}
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

// serveToken rotates refresh tokens and, as strict servers do, ends every
// sign-in when a spent one comes back.
func (i *Issuer) serveToken(w http.ResponseWriter, r *http.Request) {
	refreshing := r.FormValue("grant_type") == "refresh_token"
	presented := r.FormValue("code") + r.FormValue("refresh_token")
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	next := rand.Text()

	i.mu.Lock()
	g, good := i.grants[presented]
	good = good && g.client == r.FormValue("client_id") && g.resource == r.FormValue("resource") &&
		(refreshing || g.challenge == base64.RawURLEncoding.EncodeToString(proof[:]))
	delete(i.grants, presented)
	if good {
		i.grants[next] = g
		if refreshing {
			i.counts.Refreshes++
		}
	} else {
		i.counts.Refused++
		clear(i.grants)
	}
	lifetime := i.lifetime
	i.mu.Unlock()

	if !good {
		reply(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant"})
		return
	}
	reply(w, http.StatusOK, map[string]any{
		"access_token": i.Token(Claims{
			"aud": g.resource, "scope": g.scope, "exp": time.Now().Add(lifetime).Unix(), "jti": rand.Text(),
		}),
		"token_type":    "Bearer",
		"expires_in":    int(lifetime.Seconds()),
		"refresh_token": next,
	})
}

func (i *Issuer) serveRevoke(_ http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.counts.Revocations++
	delete(i.grants, r.FormValue("token"))
}
