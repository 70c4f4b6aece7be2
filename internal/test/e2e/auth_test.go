package e2e

import (
	"net/http"
	"testing"
	"time"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/auth/authtest"
	"toolfunnel/internal/test/harness"
)

// guardedHome has auth on, and an issuer on loopback.
func guardedHome(t *testing.T) (*harness.Home, *authtest.Issuer) {
	home := harness.NewHome(t)
	issuer := authtest.NewIssuer(t)
	home.Write(auth.File, issuer.Config())
	return home, issuer
}

func pingWith(server *harness.Server, token string) *harness.Response {
	return server.Do("POST", "/mcp", pingBody, "Authorization", "Bearer "+token)
}

func TestAuthJudgesTokens(t *testing.T) {
	t.Parallel()
	home, issuer := guardedHome(t)
	home.Write("logs/log.config.json", M{"enabled": true})
	server := home.Serve()
	harness.Equal(t, pingWith(server, issuer.Token(nil)).Status, http.StatusOK)
	harness.Equal(t, pingWith(server, issuer.TokenWith("RS256", nil)).Status, http.StatusOK)
	for name, token := range map[string]string{
		"alg none":       issuer.TokenWith("none", nil),
		"HS256":          issuer.TokenWith("HS256", nil),
		"unpinned":       issuer.TokenWith("PS256", nil),
		"no expiry":      issuer.Token(M{"exp": nil}),
		"expired":        issuer.Token(M{"exp": time.Now().Add(-time.Minute).Unix()}),
		"wrong audience": issuer.Token(M{"aud": "urn:another"}),
		"wrong issuer":   issuer.Token(M{"iss": "urn:another"}),
		"not a JWT":      "opaque-token",
	} {
		response := pingWith(server, token)
		if response.Status != http.StatusUnauthorized || response.Next().Get("error").Str != "invalid_token" {
			t.Errorf("%s: status %d", name, response.Status)
		}
		harness.Contains(t, response.Header.Get("WWW-Authenticate"), `error="invalid_token"`)
		harness.Lacks(t, home.Read("logs/toolfunnel.log.jsonl"), token)
	}

	inQuery := issuer.Token(nil)
	bare := server.Do("GET", "/health?access_token="+inQuery, "")
	harness.Equal(t, bare.Status, http.StatusUnauthorized)
	const metadata = "/.well-known/oauth-protected-resource"
	harness.Equal(t, bare.Header.Get("WWW-Authenticate"), `Bearer resource_metadata="`+server.Origin+metadata+`"`)
	for _, path := range []string{metadata, metadata + "/mcp"} {
		harness.Equal(t, server.Do("GET", path, "").Next().Get("[resource,authorization_servers.0]").Raw, harness.JSON([]string{authtest.Audience, issuer.URL}))
	}
	log := home.Read("logs/toolfunnel.log.jsonl")
	harness.Contains(t, log, `"type":"auth","event":"deny","error":"invalid_token","status":401,"path":"/mcp"`, `"path":"/health"`)
	harness.Lacks(t, log, inQuery)

	scoped := issuer.Config()
	scoped.RequiredScopes = []string{"run"}
	home.Write(auth.File, scoped)
	short := pingWith(server, issuer.Token(M{"scope": "read"}))
	harness.Equal(t, short.Status, http.StatusForbidden)
	harness.Contains(t, short.Header.Get("WWW-Authenticate"), `error="insufficient_scope"`, `scope="run"`)
	harness.Equal(t, pingWith(server, issuer.Token(M{"scope": "read run"})).Status, http.StatusOK)
}

func TestAuthOutlastsOutageAndRotation(t *testing.T) {
	t.Parallel()
	home, issuer := guardedHome(t)
	issuer.SetDown(true)
	server := home.Serve()
	old := issuer.Token(nil)
	harness.Equal(t, pingWith(server, old).Status, http.StatusInternalServerError)
	issuer.SetDown(false)
	harness.Equal(t, pingWith(server, old).Status, http.StatusOK)
	issuer.SetDown(true)
	harness.Equal(t, pingWith(server, old).Status, http.StatusOK)
	issuer.SetDown(false)
	harness.Equal(t, pingWith(server, authtest.NewIssuer(t).Token(nil)).Status, http.StatusUnauthorized)
	issuer.Rotate()
	harness.Equal(t, pingWith(server, issuer.Token(nil)).Status, http.StatusOK)
	harness.Equal(t, pingWith(server, old).Status, http.StatusUnauthorized)
}

func TestAuthFollowsItsFile(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		home := harness.NewHome(t)
		issuer := authtest.NewIssuer(t)
		server := home.Serve()
		status := func() int { return server.Do("POST", "/mcp", pingBody).Status }
		stream := server.Connect(harness.Options{Version: version}, "").Listen()

		home.Write(auth.File, "\uFEFF// saved by hand\r\n{\"enabled\": true, \"issuer\": \""+issuer.URL+"\", \"audience\": \"a\",}\r\n")
		harness.Equal(t, status(), http.StatusUnauthorized)
		home.Write("tools/tools.state.json", M{"echo": M{"hot": true}})
		harness.Equal(t, stream.Next().Raw, "") // opened without a token, it ends and says nothing

		for _, broken := range []string{`{"enabled": tru`, `{"enabled": "false"}`, `{"enabled": true}`, ``} {
			home.Write(auth.File, broken)
			harness.Equal(t, status(), http.StatusServiceUnavailable)
		}
		home.Write(auth.File, M{"enabled": false})
		harness.Equal(t, status(), http.StatusOK)
	})
}

func TestAuthKeepsSubjectsApart(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		home, issuer := guardedHome(t)
		home.Fixture("up")
		server := home.Serve()
		alice := server.Connect(harness.Options{Version: version}, issuer.Token(nil))
		bob := server.Connect(harness.Options{Version: version}, issuer.Token(M{"sub": "bob"}))
		process := alice.Run("up_whoami", M{}).OK().Text()
		harness.Lacks(t, bob.Run("up_whoami", M{}).OK().Text(), process)
		if version == harness.Legacy {
			bob.Session = alice.Session
			for _, method := range []string{"POST", "GET", "DELETE"} {
				harness.Equal(t, bob.Do(method, pingBody).Status, http.StatusNotFound)
			}
		}
		alice.Token = issuer.Token(M{"jti": "renewed"})
		harness.Equal(t, alice.Run("up_whoami", M{}).OK().Text(), process)
	})
}

func TestAuthAcceptsOnlyItsOwnHostAndOrigin(t *testing.T) {
	t.Parallel()
	home, issuer := guardedHome(t)
	cfg := issuer.Config()
	cfg.Audience = "https://gateway.example/mcp"
	home.Write(auth.File, cfg)
	server := home.Serve()
	proxied := server.Do("POST", "/mcp", pingBody, "Host", "gateway.example", "Origin", "https://gateway.example")
	harness.Contains(t, proxied.Header.Get("WWW-Authenticate"), `"https://gateway.example/.well-known/`)
	harness.Equal(t, server.Do("POST", "/mcp", pingBody, "Host", "other.example").Status, http.StatusForbidden)
	harness.Equal(t, server.Do("POST", "/mcp", pingBody, "Origin", "https://other.example").Status, http.StatusForbidden)
}
