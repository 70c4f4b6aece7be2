package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/problem"
)

const (
	loginWait     = 10 * time.Minute
	offlineAccess = "offline_access"
)

// Login signs the user in through their browser, and stores the tokens. It
// asks for the scopes granted before plus any that a refused call needed.
// openBrowser is given an http or https URL. An earlier sign-in stays as it is
// unless the new one succeeds, and is then revoked.
func (a Account) Login(ctx context.Context, openBrowser func(url string) error) error {
	late := problem.New(problem.Failed, "the browser did not come back within %s", loginWait)
	ctx, cancel := context.WithTimeoutCause(ctx, loginWait, withoutResource(late))
	defer cancel()
	err := a.login(ctx, openBrowser)
	if errors.Is(err, errRevokedWithOld) {
		err = a.login(ctx, openBrowser)
	}
	if err != nil {
		return fmt.Errorf("signing in to %q: %w", a.UpstreamID, err)
	}
	return nil
}

func withoutResource(refusal *problem.Error) error {
	return liftedBy(refusal, "the provider objects to the resource parameter", "resource", "false")
}

var errRevokedWithOld = errors.New("the authorization server revoked the new tokens along with the old")

// flow is one run of the authorization-code grant with PKCE.
type flow struct {
	account                   Account
	http                      oauthmeta.Client
	server                    authority
	client                    client
	scopes                    []string
	state, verifier, redirect string
}

func (a Account) login(ctx context.Context, openBrowser func(string) error) error {
	f, err := a.newFlow(ctx)
	if err != nil {
		return err
	}
	callback, err := listenForCallback(a.Settings)
	if err != nil {
		return err
	}
	defer callback.close()
	f.redirect = callback.address.String()
	f.client, err = f.identify(ctx)
	if err != nil {
		return err
	}
	outcome := callback.serve(f.state, a.UpstreamID, func(answer url.Values) error { return f.finish(ctx, answer) })
	if err := openBrowser(f.authorizationURL()); err != nil {
		return err
	}
	failure, err := chans.Receive(ctx, outcome)
	return cmp.Or(err, failure)
}

func (a Account) newFlow(ctx context.Context) (*flow, error) {
	// Asking the store first spares a sign-in that could not be kept.
	stored, err := a.load()
	if err != nil {
		return nil, err
	}
	f := &flow{account: a, state: rand.Text(), verifier: oauth2.GenerateVerifier()}
	f.http, err = oauthmeta.NewClient(a.CAFile)
	if err != nil {
		return nil, err
	}
	refusal := a.readState().Refusal
	f.server, err = a.discover(ctx, f.http, refusal)
	if err != nil {
		return nil, err
	}
	before := stored.first
	switch {
	case before.Endpoint != a.endpoint():
		before = credentials{}
	case before.Issuer == f.server.Issuer:
	case a.Settings.ClientID != "" && before.Client.ID == a.Settings.ClientID:
		return nil, problem.New(problem.Invalid, `its "clientId" belongs to %s, but it now names %s`,
			before.Issuer, f.server.Issuer).
			WithCure("correct its address").WithAction(problem.SignOut, a.UpstreamID)
	default:
		before = credentials{}
	}
	f.scopes = union(before.Scopes, f.server.suggested)
	if len(a.Settings.Scopes) > 0 {
		f.scopes = union(a.Settings.Scopes, before.Scopes, refusal.Scopes)
	}
	return f, nil
}

// requestedScopes adds offline_access, but not to none: the server then grants its default, which that would displace.
func (f *flow) requestedScopes() []string {
	if len(f.scopes) > 0 && slices.Contains(f.server.Scopes, offlineAccess) {
		return union(f.scopes, []string{offlineAccess})
	}
	return f.scopes
}

func (f *flow) authorizationURL() string {
	config := oauth2.Config{
		ClientID: f.client.ID, RedirectURL: f.redirect, Scopes: f.requestedScopes(),
		Endpoint: oauth2.Endpoint{AuthURL: f.server.AuthorizationEndpoint},
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(f.verifier)}
	if f.server.resource != "" {
		options = append(options, oauth2.SetAuthURLParam("resource", f.server.resource))
	}
	endpoint, _ := url.Parse(f.server.AuthorizationEndpoint) // discover has parsed it
	switch {
	case endpoint.Hostname() == "accounts.google.com": // it has no offline_access
		options = append(options, oauth2.AccessTypeOffline, oauth2.ApprovalForce)
	case endpoint.Hostname() == "login.microsoftonline.com": // the prompt would undo an administrator's consent
	case slices.Contains(config.Scopes, offlineAccess): // OpenID Connect ignores the scope without the prompt
		options = append(options, oauth2.ApprovalForce)
	}
	return config.AuthCodeURL(f.state, options...)
}

// finish judges the browser's answer, then redeems the code and stores the tokens.
func (f *flow) finish(ctx context.Context, answer url.Values) error {
	// RFC 9207: nothing in an answer from another issuer is acted on or shown.
	if (answer.Has("iss") || f.server.SendsIssuer) && !f.server.isIssuer(answer.Get("iss")) {
		return fmt.Errorf("the browser's answer does not name %s as its issuer", f.server.Issuer)
	}
	if answer.Has("error") {
		return f.explain(&refusedError{answer.Get("error"), answer.Get("error_description")})
	}
	if answer.Get("code") == "" {
		return errors.New("the browser came back without an authorization code")
	}
	granted, err := f.redeem(ctx, answer.Get("code"))
	if err != nil {
		return f.explain(err)
	}
	old, err := f.account.replace(ctx, granted)
	if err != nil {
		return err
	}
	isSameGrant := old.AccessToken == granted.AccessToken ||
		old.RefreshToken != "" && old.RefreshToken == granted.RefreshToken
	if isSameGrant {
		return nil
	}
	if asked := old.revoke(ctx); asked && old.Client.ID == granted.Client.ID {
		return f.checkSurvived(ctx, granted)
	}
	return nil
}

func (f *flow) redeem(ctx context.Context, code string) (granted credentials, err error) {
	granted = credentials{
		Issuer: f.server.Issuer, Resource: f.server.resource, Client: f.client, Scopes: f.scopes,
		TokenEndpoint: f.server.TokenEndpoint, RevocationEndpoint: f.server.RevocationEndpoint, CAFile: f.account.CAFile,
	}
	var first error
	for _, method := range f.client.authMethods(f.server.Server) {
		granted.Client.AuthMethod = method
		err = granted.exchange(ctx, f.http.Transport, code, f.verifier, f.redirect)
		if err == nil {
			return granted, nil
		}
		first = cmp.Or(first, err)
		// These come before the server has looked at the code, which is then still good.
		if !refusedWith(err, "invalid_client", "unauthorized_client", "invalid_request") {
			break
		}
	}
	return granted, first
}

// checkSurvived is for servers that keep one grant for a user and client, and end all of it on a revocation.
func (f *flow) checkSurvived(ctx context.Context, granted credentials) error {
	transport := f.account.Transport(f.http.Transport)
	defer transport.Close()
	if token, err := transport.renew(ctx, granted.AccessToken); err == nil && token == "" {
		return errRevokedWithOld
	}
	return nil
}

func (f *flow) explain(err error) error {
	switch {
	case refusedWith(err, "invalid_scope"):
		return problem.Of(err).WithField("oauth.scopes").WithCure(`to ask for less, give the upstream "oauth": `+
			"{\"scopes\": […]}, and run `toolfunnel upstreams logout %s` first", f.account.UpstreamID)
	case refusedWith(err, "invalid_target", "invalid_resource", "invalid_request") && f.server.resource != "":
		return withoutResource(problem.Of(err))
	}
	return err
}
