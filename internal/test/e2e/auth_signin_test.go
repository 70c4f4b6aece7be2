package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/auth/authtest"
	"toolfunnel/internal/secrets/keychaintest"
	"toolfunnel/internal/test/harness"
)

// signInScene is a user's home whose upstream "far" is another ToolFunnel that wants tokens.
type signInScene struct {
	*harness.Home
	t      *testing.T
	issuer *authtest.Issuer
	far    *harness.Home
	config auth.Config
	opened string // the file in which the browser leaves its address
}

func newSignInScene(t *testing.T) *signInScene {
	t.Parallel()
	s := &signInScene{Home: harness.NewHome(t), t: t, far: harness.NewHome(t), issuer: authtest.NewIssuer(t)}
	s.Env = append(s.Env, keychaintest.Env(t)...)
	s.far.Fixture("up")
	s.config = s.issuer.Config()
	s.config.Audience = s.far.Serve("--wrap", "up").URL
	s.requireScopes("read")
	s.Upstream(M{"id": "far", "transport": "http", "url": s.config.Audience})

	browser := filepath.Join(s.User, "my browser")
	s.opened = browser + ".opened"
	s.Write(browser, "#!/bin/sh\necho \"$1\" > \"$0.opened\"\n")
	if err := os.Chmod(browser, 0o700); err != nil {
		t.Fatal(err)
	}
	s.Env = append(s.Env, "BROWSER="+browser)
	return s
}

func (s *signInScene) requireScopes(scopes ...string) {
	s.config.RequiredScopes = scopes
	s.far.Write(auth.File, s.config)
}

// login plays the browser, and returns the address that it was given.
func (s *signInScene) login() string {
	s.t.Helper()
	done := make(chan harness.Output, 1)
	go func() { done <- s.Try("upstreams", "login", "far") }()
	harness.Eventually(s.t, "the browser opens", func() bool { return strings.HasSuffix(s.Read(s.opened), "\n") || len(done) > 0 })
	address := strings.TrimSpace(s.Read(s.opened))
	page, err := http.Get(address)
	if err != nil {
		s.t.Fatalf("%v: %+v", err, <-done)
	}
	defer page.Body.Close()
	text, _ := io.ReadAll(page.Body)
	harness.Contains(s.t, string(text), "signed in to far")
	harness.Equal(s.t, (<-done).Code, 0)
	_ = os.Remove(s.opened)
	return address
}

const signInAdvice = "toolfunnel upstreams login far"

func TestSignInStepUpAndSignOut(t *testing.T) {
	s := newSignInScene(t)
	client := s.Connect()
	client.Run("far_echo", M{}).Fails(`"far"`, signInAdvice)
	harness.Equal(t, s.Exists(s.opened), false)

	harness.Contains(t, s.login(), "code_challenge_method=S256", "scope=read&", "resource=http")
	harness.Equal(t, client.Search("echo bytes back").JSON().Get(`#(name=="far_echo")`).Exists(), true)
	harness.Equal(t, client.Run("far_echo", M{"a": 1}).OK().Text(), `{"a":1}`)

	s.requireScopes("write")
	client.Run("far_echo", M{}).Fails(signInAdvice, `"write"`)
	harness.Contains(t, s.login(), "scope=read+write&")
	client.Run("far_echo", M{}).OK()

	for _, root := range []string{s.Dir, s.User} {
		_ = filepath.WalkDir(root, func(path string, _ os.DirEntry, _ error) error {
			harness.Lacks(t, s.Read(path), "eyJhbGci") // how every JWT begins
			return nil
		})
	}

	harness.Equal(t, s.issuer.Counts().Revocations, 1) // of the first sign-in
	s.Run("upstreams", "logout", "far")
	harness.Equal(t, s.issuer.Counts().Revocations, 2)
	client.Run("far_echo", M{}).Fails(signInAdvice)
	harness.Equal(t, len(s.far.Received("up", "tools/call")), 2)
}

func TestSignInSurvivesGatewaysRefreshingAtOnce(t *testing.T) {
	s := newSignInScene(t)
	s.issuer.SetLifetime(2 * time.Second)
	s.login()
	var gateways sync.WaitGroup
	for range 4 {
		client := s.Connect()
		gateways.Go(func() {
			for s.issuer.Counts().Refreshes < 3 && !t.Failed() {
				client.Run("far_echo", M{}).OK()
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	gateways.Wait()
	harness.Equal(t, s.issuer.Counts().Refused, 0)
}

func TestSignInOutlastsAnOutageButNotARevocation(t *testing.T) {
	s := newSignInScene(t)
	s.config.ClockToleranceSec = 0
	s.requireScopes("read")
	s.issuer.SetLifetime(4 * time.Second)
	s.login()
	client := s.Connect()
	untilItFails := func() (result harness.Result) {
		harness.Eventually(t, "the token expires", func() bool {
			time.Sleep(100 * time.Millisecond)
			result = client.Run("far_echo", M{})
			return result.Get("isError").Bool()
		})
		return result
	}
	client.Run("far_echo", M{}).OK()
	s.issuer.SetDown(true)
	harness.Lacks(t, untilItFails().Fails("renewing the sign-in").Text(), signInAdvice, "may have run")
	s.issuer.SetDown(false)
	client.Run("far_echo", M{}).OK()
	s.issuer.EndSignIns()
	untilItFails().Fails(signInAdvice)
}

func TestSignInStaysWithItsUpstream(t *testing.T) {
	s := newSignInScene(t)
	s.Upstream(M{"id": "far", "transport": "http", "url": s.config.Audience, "oauth": M{"clientId": "by-hand"}})
	harness.Contains(t, s.login(), "client_id=by-hand")
	harness.Equal(t, s.issuer.Counts().Registrations, 0)

	s.Upstream(M{"id": "far", "transport": "http", "url": s.config.Audience + "?moved"})
	s.Connect().Run("far_echo", M{}).Fails(signInAdvice)

	s.Run("upstreams", "remove", "far")
	harness.Equal(t, s.issuer.Counts().Revocations, 1)
}

func TestSignInSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Fixture("local")
	url := harness.NewHome(t).Serve().URL
	home.Upstream(M{"id": "keyed", "url": url, "headers": M{"authorization": "Bearer key"}})
	home.Upstream(M{"id": "open", "url": url})
	refuses := func(id, reason string) {
		t.Helper()
		output := home.Try("upstreams", "login", id, "--no-browser")
		harness.Equal(t, output.Code, 1)
		harness.Contains(t, output.Stderr, reason)
	}
	refuses("nobody", "no upstream")
	refuses("local", "local program")
	refuses("keyed", "Authorization")
	keychain := keychaintest.Env(t) // skips where the test would reach the user's own
	refuses("open", "keychain")
	home.Env = append(home.Env, keychain...)
	refuses("open", "API key")
}
