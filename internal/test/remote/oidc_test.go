package remote

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/secrets/keychaintest"
	"toolfunnel/internal/test/harness"
)

// guarded is a gateway over HTTP that takes the tokens of oidc-provider.
type guarded struct {
	*harness.Home
	url, issuer string
	config      M
}

const authFile = "auth/auth.config.json"

func newGuarded(t *testing.T, algorithm string, args ...string) guarded {
	t.Parallel()
	issuer := start(t, "node", "provider.cjs", "3", algorithm).after("serving")
	g := guarded{Home: harness.NewHome(t), issuer: issuer}
	g.Fixture("up")
	g.Write("logs/log.config.json", M{"enabled": true})
	g.url = g.Serve(args...).URL
	g.config = M{
		"enabled": true, "issuer": issuer, "audience": g.url, "clockToleranceSec": 0, "algorithms": []string{"RS256", "EdDSA"},
		"requiredScopes": []string{"mcp"},
	}
	g.Write(authFile, g.config)
	return g
}

func (g guarded) count(event string) int64 { return gjson.Get(get(g.issuer+"/events"), event).Int() }

func TestTheTypeScriptClientSignsInAndOutlivesItsToken(t *testing.T) {
	g := newGuarded(t, "RS256")
	g.config["advertisedScopes"] = []string{"offline_access"}
	g.Write(authFile, g.config)
	client := start(t, "node", "client.cjs", g.url)
	person(t)(client.after("open"))
	client.after("outlived")
	harness.Equal(t, strings.Count(client.printed(), "open "), 1)
	harness.Equal(t, g.count("refreshes") >= 2, true)
	harness.Contains(t, g.Read("logs/toolfunnel.log.jsonl"), `"subject":"ann"`)
}

func TestASignInHoldsThroughRotationsALockedKeyringAndASIGTERM(t *testing.T) {
	g := newGuarded(t, "RS256", "--wrap", "up")
	home := harness.NewHome(t)
	keychain := keychaintest.Env(t)
	home.Env = append(home.Env, keychain...)
	home.Upstream(M{"id": "far", "url": g.url})
	signIn(t, home, person(t))

	gateways := []*harness.Client{home.Connect(), home.Connect()}
	rotate := func(times int64) {
		goal := g.count("refreshes") + times
		var busy sync.WaitGroup
		for _, gateway := range gateways {
			busy.Go(func() {
				for g.count("refreshes") < goal && !t.Failed() {
					gateway.Run("far_echo", M{}).OK()
					time.Sleep(20 * time.Millisecond)
				}
			})
		}
		busy.Wait()
	}
	rotate(10)

	unlock := keychaintest.Lock(t, keychain)
	rotate(3)
	unlock()
	gateways[1].Close()

	// The provider has spent the refresh token, and its answer is still on the way.
	get(g.issuer + "/hold")
	harness.Eventually(t, "a refresh is under way", func() bool {
		gateways[0].Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "far_echo"}})
		time.Sleep(100 * time.Millisecond)
		return g.count("held") == 1
	})
	must(t, gateways[0].Cmd.Process.Signal(syscall.SIGTERM))
	gateways[0].Close()

	gateways = []*harness.Client{home.Connect()}
	rotate(2)
	harness.Equal(t, g.count("errors")+g.count("revoked"), 0)
	signIn(t, home, person(t))
	harness.Equal(t, g.count("revoked"), 1)
	rotate(1)
}

func TestSecretsAndSignInWithNoSessionBus(t *testing.T) {
	const secret = "correct horse battery"
	g := newGuarded(t, "Ed25519", "--wrap", "up")
	home := harness.NewHome(t)
	home.Env = slices.DeleteFunc(home.Env, func(entry string) bool { return strings.HasPrefix(entry, "DBUS_") })
	home.Env = append(home.Env, "DBUS_SESSION_BUS_ADDRESS=disabled:") // unset, it would lead to the user's own bus
	home.Run("secrets", "use", "file")
	harness.Equal(t, home.Feed(secret, "secrets", "set", "key").Code, 0)
	home.Upstream(M{
		"id": "far", "url": g.url, "headers": M{"X-Key": "${secret:key}"},
		"oauth": M{"clientId": "by-hand", "redirectUri": "http://localhost/back"},
	})

	// In one browser the provider keeps one grant for a client, so revoking the first sign-in ends the second too.
	browse := person(t)
	signIn(t, home, browse)
	signIn(t, home, browse)
	before := g.count("refreshes")
	client := home.Connect()
	harness.Eventually(t, "the token has been refreshed", func() bool {
		client.Run("far_echo", M{}).OK()
		return g.count("refreshes") > before || t.Failed()
	})
	harness.Lacks(t, contentOf(t, home.Dir), secret, "eyJ", "refreshToken")
}

func TestDoctorFindsWhatWouldRefuseEveryToken(t *testing.T) {
	g := newGuarded(t, "RS256")
	g.Run("doctor")
	g.config["algorithms"] = []string{"ES256"}
	g.Write(authFile, g.config)
	harness.Contains(t, g.Try("doctor").Stdout, "allow PS256 or")
	g.config["issuer"] = g.issuer + "/"
	for _, keys := range []string{"", g.issuer + "/jwks"} {
		g.config["jwksUri"] = keys
		g.Write(authFile, g.config)
		harness.Contains(t, g.Try("doctor").Stdout, `calls itself "`+g.issuer+`"`)
	}
}
