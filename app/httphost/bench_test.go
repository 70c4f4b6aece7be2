package httphost

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"toolfunnel/gateway"
	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/auth/authtest"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
)

// BenchmarkTokenCheck is all that comes before a request is read: the look at the auth files too.
func BenchmarkTokenCheck(b *testing.B) {
	h, err := home.Open(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	operations := ops.Ops{Home: h}
	issuer := authtest.NewIssuer(b)
	if err := operations.SetAuth(b.Context(), auth.DefaultConfig(), issuer.Config()); err != nil {
		b.Fatal(err)
	}
	var own string
	for i := range 100 {
		own, err = operations.AddToken(b.Context(), auth.Token{Name: fmt.Sprint("user", i)})
		if err != nil {
			b.Fatal(err)
		}
	}
	time.Sleep(100 * time.Millisecond) // a file that has just been written is read at every look
	host := &Host{gateway: gateway.New(h), loopback: true, verifier: auth.NewVerifier()}
	for name, token := range map[string]string{"one of 100 own": own, "RS256": issuer.TokenWith("RS256", nil)} {
		b.Run(name, func(b *testing.B) {
			w := httptest.NewRecorder()
			r := httptest.NewRequest(http.MethodPost, "http://localhost/mcp", nil)
			r.Header.Set("Authorization", "Bearer "+token)
			for b.Loop() {
				policy, _ := host.admit(w, r)
				if _, denial := host.identify(r, policy); denial != nil {
					b.Fatal(denial)
				}
			}
		})
	}
}
