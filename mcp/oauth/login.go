package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	loginWait     = 10 * time.Minute
	callbackPath  = "/callback"
	offlineAccess = "offline_access"
)

// Login signs the user in through their browser, and stores the tokens. It
// asks for the scopes granted before plus any that a refused call needed.
// openBrowser is given an http or https URL. An earlier sign-in stays as it is
// unless the new one succeeds.
func (a Account) Login(ctx context.Context, openBrowser func(url string) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginWait,
		fmt.Errorf("the browser did not come back within %s", loginWait))
	defer cancel()
	if err := a.login(ctx, openBrowser); err != nil {
		return fmt.Errorf("signing in to %q: %w", a.UpstreamID, err)
	}
	return nil
}

func (a Account) login(ctx context.Context, openBrowser func(string) error) error {
	// Asking the keychain first spares a sign-in that could not be kept.
	before, err := a.load()
	if err != nil {
		return err
	}
	refusal := a.readNote().Refusal
	guard, err := a.discover(ctx, refusal)
	if err != nil {
		return err
	}
	if before.Issuer != guard.Issuer {
		if a.Settings.ClientID != "" && before.Client.ID == a.Settings.ClientID {
			return fmt.Errorf(`its "clientId" belongs to %s, but it now names %s; if that is right, run `+
				"`toolfunnel upstreams logout %s`"+` and sign in again`, before.Issuer, guard.Issuer, a.UpstreamID)
		}
		before = credentials{}
	}

	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(a.Settings.CallbackPort)))
	if err != nil {
		return fmt.Errorf(`%w; free the port or change "callbackPort"`, err)
	}
	defer listener.Close()
	flow := &flow{
		account: a, guard: guard, state: rand.Text(), verifier: rand.Text() + rand.Text(),
		redirect: "http://" + listener.Addr().String() + callbackPath,
		scopes:   union(before.Scopes, guard.suggested),
	}
	if len(a.Settings.Scopes) > 0 {
		flow.scopes = union(a.Settings.Scopes, before.Scopes, refusal.Scopes)
	}
	flow.client, err = a.Settings.identify(ctx, guard.Server, flow.redirect)
	if err != nil {
		return err
	}
	return flow.run(ctx, listener, openBrowser)
}

// flow is one run of the authorization-code grant with PKCE.
type flow struct {
	account                   Account
	guard                     authority
	client                    client
	scopes                    []string
	state, verifier, redirect string
}

func (f *flow) run(ctx context.Context, listener net.Listener, openBrowser func(string) error) error {
	outcome := make(chan error, 1)
	var once sync.Once
	callback := func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path != callbackPath || subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(f.state)) != 1 {
			http.Error(w, "This is not the sign-in that ToolFunnel is waiting for.", http.StatusNotFound)
			return
		}
		once.Do(func() {
			err := f.finish(ctx, query)
			outcome <- err
			if err != nil {
				http.Error(w, "Signing in failed: "+err.Error(), http.StatusBadRequest)
				return
			}
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			fmt.Fprintf(w, "ToolFunnel is signed in to %s. You can close this tab.\n", f.account.UpstreamID)
		})
	}
	server := &http.Server{Handler: http.HandlerFunc(callback), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		// Let the page reach the browser, but do not wait on its spare connections.
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
	}()

	if err := openBrowser(f.authorizationURL()); err != nil {
		return err
	}
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (f *flow) authorizationURL() string {
	address, _ := url.Parse(f.guard.AuthorizationEndpoint) // discover has parsed it
	proof := sha256.Sum256([]byte(f.verifier))
	query := address.Query()
	query.Set("response_type", "code")
	query.Set("client_id", f.client.ID)
	query.Set("redirect_uri", f.redirect)
	query.Set("state", f.state)
	query.Set("resource", f.guard.resource)
	query.Set("code_challenge", base64.RawURLEncoding.EncodeToString(proof[:]))
	query.Set("code_challenge_method", "S256")
	// With no scope at all the server grants its default, which naming one would displace.
	if scopes := f.scopes; len(scopes) > 0 {
		if slices.Contains(f.guard.Scopes, offlineAccess) {
			scopes = union(scopes, []string{offlineAccess})
		}
		query.Set("scope", strings.Join(scopes, " "))
	}
	address.RawQuery = query.Encode()
	return address.String()
}

// finish judges the browser's answer, then redeems the code and stores the tokens.
func (f *flow) finish(ctx context.Context, answer url.Values) error {
	// RFC 9207: nothing in an answer from another issuer is acted on or shown.
	if (answer.Has("iss") || f.guard.SendsIssuer) && answer.Get("iss") != f.guard.Issuer {
		return fmt.Errorf("the answer does not name %s as its issuer", f.guard.Issuer)
	}
	if answer.Has("error") {
		refused := &refusedError{answer.Get("error"), answer.Get("error_description")}
		if refused.Code == "invalid_scope" {
			return fmt.Errorf("%w; to ask for less, run `toolfunnel upstreams logout %s` first", refused, f.account.UpstreamID)
		}
		return refused
	}
	if answer.Get("code") == "" {
		return errors.New("the answer holds no code")
	}
	granted := credentials{
		Issuer: f.guard.Issuer, Resource: f.guard.resource, Client: f.client, Scopes: f.scopes,
		TokenEndpoint: f.guard.TokenEndpoint, RevocationEndpoint: f.guard.RevocationEndpoint,
	}
	err := granted.redeem(ctx, url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Get("code")},
		"code_verifier": {f.verifier}, "redirect_uri": {f.redirect},
	})
	if err != nil {
		return err
	}
	return f.account.locked(ctx, func() error {
		_, err := f.account.save(granted, challenge{})
		return err
	})
}
