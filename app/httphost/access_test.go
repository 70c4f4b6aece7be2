package httphost

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"toolfunnel/gateway"
	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/auth/authtest"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// A test may not listen beyond loopback, so this Host only believes that it does.
func TestSwitchingAuthOffClosesAnExposedHost(t *testing.T) {
	h, err := home.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	exposed := &Host{gateway: gateway.New(h), options: Options{Host: "0.0.0.0"}, verifier: auth.NewVerifier()}
	exposed.counters = watchCalls(exposed.gateway)
	cfg := authtest.NewIssuer(t).Config()
	for enabled, want := range map[bool]int{true: http.StatusUnauthorized, false: http.StatusServiceUnavailable} {
		cfg.Enabled = enabled
		if err := jsonfile.WriteAtomic(h.Path(auth.File), rawjson.Marshal(cfg)); err != nil {
			t.Fatal(err)
		}
		w := httptest.NewRecorder()
		exposed.route(w, httptest.NewRequest(http.MethodPost, "http://localhost/mcp", nil))
		if w.Code != want {
			t.Errorf("enabled %v: %d %s", enabled, w.Code, w.Body)
		}
	}
}
