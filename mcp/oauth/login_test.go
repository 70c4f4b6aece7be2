package oauth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/secrets"
	"toolfunnel/internal/secrets/keychaintest"
)

func TestWhatIsAskedForARefreshToken(t *testing.T) {
	for _, c := range []struct {
		host    string
		offered []string
		want    string // scope, prompt and access_type
	}{
		{"login.example", nil, "read//"},
		{"login.example", []string{offlineAccess}, "read offline_access/consent/"},
		{"accounts.google.com", nil, "read/consent/offline"},
		{"login.microsoftonline.com", []string{offlineAccess}, "read offline_access//"},
	} {
		server := oauthmeta.Server{AuthorizationEndpoint: "https://" + c.host + "/authorize?p=1", Scopes: c.offered}
		f := flow{server: authority{Server: server}, scopes: []string{"read"}}
		address, _ := url.Parse(f.authorizationURL())
		query := address.Query()
		if got := query.Get("scope") + "/" + query.Get("prompt") + "/" + query.Get("access_type"); got != c.want || !query.Has("p") {
			t.Errorf("%+v: %s", c, address)
		}
	}
}

func TestWhichIssuerAnAnswerMayName(t *testing.T) {
	server := authority{Server: oauthmeta.Server{Issuer: "https://login.example/{tenantid}/v2.0"}}
	for named, want := range map[string]bool{
		"https://login.example/4711/v2.0": true, "https://login.example//v2.0": false,
		"https://login.example/a/b/v2.0": false, "https://other.example/4711/v2.0": false, "": false,
	} {
		if server.isIssuer(named) != want {
			t.Errorf("%q is not %v", named, want)
		}
	}
}

func TestEachSettingLiftsOnlyItsOwnCheck(t *testing.T) {
	upstream, _ := url.Parse("https://mcp.example/mcp")
	const plain, local = "http://login.example/token", "http://localhost:8080/token"
	for lifted, settings := range map[string]Settings{plain: {AllowHTTP: true}, local: {Issuer: "http://localhost:8080"}} {
		d := discovery{Settings: settings, upstream: upstream}
		for _, address := range []string{plain, local, "http://localhost:8081/token"} {
			if err := d.vet(address); (err == nil) != (address == lifted) {
				t.Errorf("%+v, %s: %v", settings, address, err)
			}
		}
	}
}

// The two records are as the first release wrote them.
func TestAnOldSignInIsRefreshed(t *testing.T) {
	keychaintest.Start(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("refresh_token") == "r1" && r.FormValue("resource") == "urn:far" && r.FormValue("client_id") == "c":
			_, _ = w.Write([]byte(`{"access_token":"a2","refresh_token":"r2"}`))
		case r.Header.Get("Authorization") != "Bearer a2":
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	account := Account{Home: t.TempDir(), UpstreamID: "far", URL: server.URL}
	record := `{"issuer":"i","resource":"urn:far","tokenEndpoint":"` + server.URL + `","client":{"client_id":"c",` +
		`"token_endpoint_auth_method":"none"},"accessToken":"a1","refreshToken":"r1","endpoint":"` + digest(server.URL) + `"}`
	err := errors.Join(
		secrets.Store{Home: account.Home, Namespace: "oauth"}.Set(digest("far"), record),
		jsonfile.WriteAtomic(account.stateFile(), []byte(`{"endpoint":"`+digest(server.URL)+`","stamp":"S"}`)),
	)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second is another gateway
		client := http.Client{Transport: account.Transport(http.DefaultTransport)}
		resp, err := client.Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
	}
}

func TestWhichFailuresEndASignIn(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		final  bool
	}{
		{400, "invalid_grant", true}, {200, "invalid_grant", true}, {400, "", true}, {401, "", true},
		{400, "temporarily_unavailable", false}, {403, "", false}, {429, "invalid_grant", false}, {503, "", false},
	} {
		resp := &http.Response{StatusCode: c.status, Request: httptest.NewRequest(http.MethodPost, "/token", nil)}
		refused, ok := errors.AsType[*refusedError](failureOf(resp, refusedError{Code: c.code}))
		if (ok && refused.final()) != c.final {
			t.Errorf("%+v", c)
		}
	}
}
