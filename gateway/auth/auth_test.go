package auth_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/auth/authtest"
)

func TestCheckSaysWhy(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	cfg := issuer.Config()
	verifier := auth.NewVerifier()
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }
	for name, c := range map[string]struct{ token, reason string }{
		"ES256":            {issuer.Token(nil), ""},
		"RS256":            {issuer.TokenWith("RS256", nil), ""},
		"audience in list": {issuer.Token(authtest.Claims{"aud": []string{"other", authtest.Audience}}), ""},
		"within tolerance": {issuer.Token(authtest.Claims{"nbf": in(20 * time.Second)}), ""},
		"alg none":         {issuer.TokenWith("none", nil), "algorithm is none"},
		"HS256":            {issuer.TokenWith("HS256", nil), "algorithm is HS256"},
		"unpinned":         {issuer.TokenWith("PS256", nil), "algorithm is PS256"},
		"no expiry":        {issuer.Token(authtest.Claims{"exp": nil}), "no expiry"},
		"expired":          {issuer.Token(authtest.Claims{"exp": in(-time.Minute)}), "expired at"},
		"early":            {issuer.Token(authtest.Claims{"nbf": in(time.Hour)}), "not valid yet"},
		"wrong audience":   {issuer.Token(authtest.Claims{"aud": "other"}), "audience"},
		"no audience":      {issuer.Token(authtest.Claims{"aud": nil}), "audience"},
		"wrong issuer":     {issuer.Token(authtest.Claims{"iss": "other"}), "issuer is"},
		"foreign key":      {authtest.NewIssuer(t).Token(authtest.Claims{"iss": issuer.URL}), "not signed by"},
		"opaque":           {"abc", "not a signed JWT"},
	} {
		grant, denial := verifier.Check(t.Context(), cfg, c.token)
		switch {
		case c.reason == "" && (denial != nil || grant.Subject != "alice"):
			t.Errorf("%s: %+v, %+v", name, grant, denial)
		case c.reason != "" && (denial == nil || denial.Status != http.StatusUnauthorized || !strings.Contains(denial.Reason, c.reason)):
			t.Errorf("%s: %+v, want 401 with %q", name, denial, c.reason)
		}
	}
}

func TestKeysThroughRotationAndOutage(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	var ahead time.Duration
	verifier := auth.NewVerifierAt(func() time.Time { return time.Now().Add(ahead) })
	mint := func() string { return issuer.Token(authtest.Claims{"exp": time.Now().Add(24 * time.Hour).Unix()}) }
	expect := func(step, token string, want int) {
		t.Helper()
		ahead += 2 * time.Second
		got := http.StatusOK
		if _, denial := verifier.Check(t.Context(), issuer.Config(), token); denial != nil {
			got = denial.Status
		}
		if got != want {
			t.Fatalf("%s: status %d, want %d", step, got, want)
		}
	}
	old := mint()
	issuer.SetDown(true)
	expect("outage from the start", old, 500)
	issuer.SetDown(false)
	expect("recovered", old, 200)
	expect("unknown key", authtest.NewIssuer(t).Token(nil), 401)
	issuer.Rotate()
	current := mint()
	expect("rotated key", current, 200)
	expect("withdrawn key", old, 401)
	issuer.SetDown(true)
	ahead += 20 * time.Minute
	expect("short outage", current, 200)
	ahead += time.Hour
	expect("long outage", current, 500)
	issuer.SetDown(false)
	expect("recovered again", current, 200)
	issuer.Rotate()
	ahead += 11 * time.Minute
	expect("withdrawn while cached", current, 401)
}

func TestUnknownKeysShareFetches(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	verifier := auth.NewVerifier()
	foreign := authtest.NewIssuer(t).Token(nil)
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() { verifier.Check(t.Context(), issuer.Config(), foreign) })
	}
	wg.Wait()
	if n := issuer.KeyFetches(); n == 0 || n > 5 {
		t.Errorf("50 tokens caused %d fetches", n)
	}
}

func TestChallenges(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	cfg := issuer.Config()
	cfg.RequiredScopes = []string{"read", "write"}
	const lead = `Bearer resource_metadata="http://localhost:9998/.well-known/oauth-protected-resource", scope="read write"`
	for header, want := range map[string]struct {
		status    int
		challenge string
	}{
		"":          {401, lead},
		"Basic abc": {401, lead},
		"Bearer x":  {401, lead + `, error="invalid_token"`},
		"Bearer " + issuer.Token(authtest.Claims{"scope": "read"}):                           {403, lead + `, error="insufficient_scope"`},
		"bearer " + issuer.Token(authtest.Claims{"scope": "read", "scp": []string{"write"}}): {200, ""},
	} {
		w := httptest.NewRecorder()
		r := httptest.NewRequest(http.MethodPost, "http://localhost:9998/mcp", nil)
		r.Header.Set("Authorization", header)
		if _, denial := auth.NewVerifier().Identify(r, auth.Policy{Config: cfg}, nil); denial != nil {
			auth.Refuse(w, r, cfg, denial)
		}
		got, _, _ := strings.Cut(w.Header().Get("WWW-Authenticate"), ", error_description")
		if w.Code != want.status || got != want.challenge {
			t.Errorf("%.20q: %d %s", header, w.Code, got)
		}
	}
}

func TestConfig(t *testing.T) {
	t.Parallel()
	const on = `"enabled":true,"issuer":"https://issuer.example","audience":"a"`
	for text, want := range map[string]string{
		`{}`:                                                  "",
		`{` + on + `,"algorithms":[]}`:                        "",
		`{` + on + `,"algorithms":["HS256"]}`:                 `"HS256"`,
		`{` + on + `,"algorithms":["none"]}`:                  `"none"`,
		`{` + on + `,"audience":" "}`:                         `"audience" is required`,
		`{` + on + `,"jwksUri":"http://issuer.example/keys"}`: "https",
		`{"enabled":true}`:                                    `"issuer" is required`,
		`{"enabled":"true"}`:                                  `"enabled" must be true or false`,
		`{"enabled":null}`:                                    "not null",
		`[]`:                                                  "one JSON object",
	} {
		cfg, err := auth.ParseConfig([]byte(text))
		if err == nil {
			err = cfg.Validate()
		}
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]float64{`{}`: 30, `{"clockToleranceSec":0}`: 0, `{"clockToleranceSec":-1}`: 30, `{"clockToleranceSec":1e9}`: 300} {
		if cfg, _ := auth.ParseConfig([]byte(text)); cfg.ClockToleranceSec != want {
			t.Errorf("%s: tolerance %v", text, cfg.ClockToleranceSec)
		}
	}
}

func TestIssuerReportListsOnlyPublicSigningKeys(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	report, err := auth.TestIssuer(t.Context(), issuer.Config())
	if err != nil || report.JWKSURI != issuer.URL+"/keys" || len(report.Keys) != 2 {
		t.Errorf("%+v, %v", report, err)
	}
}
