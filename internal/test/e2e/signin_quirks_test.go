package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// quirkyProvider is a remote that is its own authorization server. A test bends it before it starts.
type quirkyProvider struct {
	*httptest.Server
	metadata M // laid over the usual; ORIGIN stands for its address, and nil publishes nothing at all
	// These return an error code, or "".
	onRegister         func(client gjson.Result) string
	onAuthorize, onUse func(form url.Values) string
	answer             url.Values // what else the browser is sent back with

	mu         sync.Mutex
	registered gjson.Result
	authorized []url.Values
	revoked    string
	issued     int
}

func (p *quirkyProvider) serve(w http.ResponseWriter, r remoteRequest) (answered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = r.ParseForm()
	if r.Header.Get("Authorization") != "" {
		r.Form.Set("basic", "yes")
	}
	reply := func(refusal string, body M) {
		if refusal != "" {
			refuseWith(w, http.StatusBadRequest, harness.JSON(M{"error": refusal}))
			return
		}
		respondWith(w, "text/plain", strings.ReplaceAll(harness.JSON(body), "ORIGIN", p.URL))
	}
	switch r.URL.Path {
	case "/mcp":
		if strings.HasPrefix(r.Header.Get("Authorization"), "Bearer access-") {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Bearer scope="read"`)
		w.WriteHeader(http.StatusUnauthorized)
	case "/.well-known/oauth-authorization-server":
		metadata := M{
			"issuer": "ORIGIN", "authorization_endpoint": "ORIGIN/authorize", "token_endpoint": "ORIGIN/token",
			"registration_endpoint": "ORIGIN/register", "revocation_endpoint": "ORIGIN/revoke",
			"code_challenge_methods_supported": []string{"S256"},
		}
		maps.Copy(metadata, p.metadata)
		reply(map[bool]string{true: "not_found"}[p.metadata == nil], metadata)
	case "/register":
		p.registered = r.body
		reply(p.onRegister(r.body), M{"client_id": "id"})
	case "/authorize":
		p.authorized = append(p.authorized, r.Form)
		answer := url.Values{"code": {"code"}, "state": r.Form["state"]}
		maps.Copy(answer, p.answer)
		if refusal := p.onAuthorize(r.Form); refusal != "" {
			answer.Set("error", refusal)
		}
		http.Redirect(w, r.Request, r.Form.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	case "/token":
		p.issued++
		reply(p.onUse(r.Form), M{"access_token": fmt.Sprint("access-", p.issued), "refresh_token": fmt.Sprint("refresh-", p.issued), "expires_in": []any{"3600", harness.Raw("3600.0")}[p.issued%2]})
	case "/revoke":
		p.revoked = r.Form.Get("token")
	default:
		w.WriteHeader(http.StatusForbidden) // as a CDN answers for what it does not know
	}
	return true
}

type quirkScene struct {
	*harness.Home
	*quirkyProvider
	t *testing.T
}

func newQuirkScene(t *testing.T, bend func(*quirkyProvider)) quirkScene {
	t.Parallel()
	needNoKeychain(t)
	accept := func(url.Values) string { return "" }
	p := &quirkyProvider{metadata: M{}, onRegister: func(gjson.Result) string { return "" }, onAuthorize: accept, onUse: accept}
	bend(p)
	p.Server = inFrontOf(t, newScriptedRemote(t, actAtOnce).Config.Handler, p.serve)
	p.StartTLS()
	return quirkScene{homeWithFileStore(t), p, t}
}

func (s quirkScene) login(settings M) harness.Output {
	s.Upstream(M{"id": "far", "url": s.URL + "/mcp", "oauth": settings, "caFile": writeCA(s.Home, s.Server)})
	return s.Login("far", func(address string) {
		page, err := s.Client().Get(address)
		if err != nil {
			s.t.Fatal(err)
		}
		page.Body.Close()
	})
}

func (s quirkScene) signsIn(settings M) {
	s.t.Helper()
	if output := s.login(settings); output.Code != 0 {
		s.t.Fatal(output.Stderr)
	}
	s.Connect().Run("far_act", M{}).OK()
	harness.Lacks(s.t, filesOf(s.t, s.Dir), "access-", "refresh-")
}

func refuseIf(condition bool, code string) string { return map[bool]string{true: code}[condition] }

func TestEachRefusedSignInOffersItsSetting(t *testing.T) {
	const template = "https://login.example/{tenantid}/v2.0"
	s := newQuirkScene(t, func(p *quirkyProvider) {
		p.metadata = M{"issuer": template, "code_challenge_methods_supported": nil}
		p.answer = url.Values{"iss": {"https://login.example/4711/v2.0"}}
		p.onAuthorize = func(form url.Values) string { return refuseIf(form.Has("resource"), "invalid_target") }
		p.onUse = p.onAuthorize
	})
	settings := M{}
	for _, want := range []string{`{"issuer": "` + template + `"}`, `{"assumePkce": true}`, `{"resource": false}`} {
		harness.Contains(t, s.login(settings).Stderr, `"oauth": `+want)
		maps.Copy(settings, gjson.Parse(want).Value().(M))
	}
	s.signsIn(settings)
}

func TestSignInAsksForWhatGivesARefreshToken(t *testing.T) {
	s := newQuirkScene(t, func(p *quirkyProvider) { p.metadata["scopes_supported"] = []string{"read", "offline_access"} })
	s.signsIn(nil)
	harness.Equal(t, s.registered.Get("scope").Str, "read offline_access")
	harness.Equal(t, s.authorized[0].Get("scope")+" "+s.authorized[0].Get("prompt"), "read offline_access consent")
}

func TestSignInAtAServerThatRegistersNoScopes(t *testing.T) {
	newQuirkScene(t, func(p *quirkyProvider) {
		p.onRegister = func(client gjson.Result) string {
			return refuseIf(client.Get("scope").Exists(), "invalid_client_metadata")
		}
	}).signsIn(nil)
}

func TestSignInAtAServerThatPublishesNothing(t *testing.T) {
	newQuirkScene(t, func(p *quirkyProvider) { p.metadata = nil }).signsIn(nil)
}

func TestSignInWithAClientRegisteredByHand(t *testing.T) {
	s := newQuirkScene(t, func(p *quirkyProvider) {
		p.onUse = func(form url.Values) string {
			return refuseIf(!form.Has("basic") || !form.Has("client_id"), "unauthorized_client")
		}
	})
	settings := M{"clientId": "mine", "clientSecret": "s", "redirectUri": "https://elsewhere.example/back"}
	harness.Contains(t, s.login(settings).Stderr, "must lead to this computer")
	settings["redirectUri"] = "http://localhost/oauth/back"
	s.signsIn(settings)
	harness.Contains(t, s.authorized[0].Get("redirect_uri"), "http://localhost:", "/oauth/back")
}

func TestSigningInAgainAtAServerThatRevokesTheWholeGrant(t *testing.T) {
	s := newQuirkScene(t, func(p *quirkyProvider) {
		p.onUse = func(form url.Values) string {
			return refuseIf(form.Has("refresh_token") && len(p.authorized) == 2, "invalid_grant")
		}
	})
	s.signsIn(nil)
	s.signsIn(nil)
	harness.Equal(t, s.revoked, "refresh-1")
	harness.Equal(t, len(s.authorized), 3)
}

func TestASignInFollowsARename(t *testing.T) {
	s := newQuirkScene(t, func(*quirkyProvider) {})
	s.signsIn(nil)
	s.Run("upstreams", "rename", "far", "near")
	s.Connect().Run("near_act", M{}).OK()
	s.Run("upstreams", "logout", "near")
	harness.Equal(t, s.revoked, "refresh-1")
}
