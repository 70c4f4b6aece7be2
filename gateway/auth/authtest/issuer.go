// Package authtest runs an OAuth authorization server on loopback, for tests.
package authtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"toolfunnel/gateway/auth"
	"toolfunnel/internal/oauthmeta"
)

// Audience is what an Issuer's tokens are for, unless a test says otherwise.
const Audience = "urn:toolfunnel:test"

// SharedSecret is published among the keys, as a careless issuer might.
const SharedSecret = "a shared secret of sufficient length"

// Claims are laid over a good token's. A nil value removes that claim.
type Claims = map[string]any

// One RSA key serves all tests: making one is slow.
var rsaKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// Issuer publishes keys, mints tokens, and signs in whoever asks.
type Issuer struct {
	URL string

	t          testing.TB
	down       atomic.Bool
	keyFetches atomic.Int64

	mu    sync.Mutex
	key   *ecdsa.PrivateKey
	keyID string
	signIns
}

// NewIssuer starts an Issuer that stops when the test ends.
func NewIssuer(t testing.TB) *Issuer {
	issuer := &Issuer{t: t, signIns: signIns{lifetime: time.Hour, grants: map[string]grant{}}}
	issuer.Rotate()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", issuer.serveMetadata)
	mux.HandleFunc("GET /keys", issuer.serveKeys)
	mux.HandleFunc("POST /register", issuer.serveRegister)
	mux.HandleFunc("GET /authorize", issuer.serveAuthorize)
	mux.HandleFunc("POST /token", issuer.serveToken)
	mux.HandleFunc("POST /revoke", issuer.serveRevoke)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if issuer.down.Load() {
			http.Error(w, "outage", http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	issuer.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return issuer
}

// Config returns an enabled configuration that accepts the Issuer's tokens.
func (i *Issuer) Config() auth.Config {
	cfg := auth.DefaultConfig()
	cfg.Enabled = true
	cfg.Issuer = i.URL
	cfg.Audience = Audience
	return cfg
}

// SetDown starts or ends an outage.
func (i *Issuer) SetDown(down bool) { i.down.Store(down) }

// KeyFetches counts the requests for the keys.
func (i *Issuer) KeyFetches() int { return int(i.keyFetches.Load()) }

// Rotate replaces the ES256 key, and withdraws the old one.
func (i *Issuer) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.check(err)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.key = key
	i.keyID = rand.Text()
}

// Token returns an ES256 token for the subject "alice", changed by claims.
func (i *Issuer) Token(claims Claims) string { return i.TokenWith("ES256", claims) }

// TokenWith is Token with the algorithm ES256, RS256, PS256, HS256 or none.
func (i *Issuer) TokenWith(algorithm string, claims Claims) string {
	all := jwt.MapClaims{"iss": i.URL, "aud": Audience, "sub": "alice", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(jwt.GetSigningMethod(algorithm), all)
	var key any
	switch algorithm {
	case "none":
		key = jwt.UnsafeAllowNoneSignatureType
	case "HS256":
		key = []byte(SharedSecret)
		token.Header["kid"] = "shared"
	case "RS256", "PS256":
		key = i.rsa()
		token.Header["kid"] = "rsa"
	default:
		i.mu.Lock()
		key = i.key
		token.Header["kid"] = i.keyID
		i.mu.Unlock()
	}
	signed, err := token.SignedString(key)
	i.check(err)
	return signed
}

func (i *Issuer) serveMetadata(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, oauthmeta.Server{
		Issuer:                i.URL,
		JWKSURI:               i.URL + "/keys",
		AuthorizationEndpoint: i.URL + "/authorize",
		TokenEndpoint:         i.URL + "/token",
		RegistrationEndpoint:  i.URL + "/register",
		RevocationEndpoint:    i.URL + "/revoke",
		ChallengeMethods:      []string{"S256"},
		TokenAuthMethods:      []string{"none"},
		SendsIssuer:           true,
	})
}

func (i *Issuer) serveKeys(w http.ResponseWriter, _ *http.Request) {
	i.keyFetches.Add(1)
	i.mu.Lock()
	byID := map[string]any{i.keyID: &i.key.PublicKey}
	i.mu.Unlock()
	byID["rsa"] = &i.rsa().PublicKey
	byID["shared"] = []byte(SharedSecret)
	keys := []any{map[string]string{"kty": "of the future"}}
	for id, key := range byID {
		jwk, err := jwkset.NewJWKFromKey(key, jwkset.JWKOptions{
			Marshal:  jwkset.JWKMarshalOptions{Private: true},
			Metadata: jwkset.JWKMetadataOptions{KID: id},
		})
		i.check(err)
		keys = append(keys, jwk.Marshal())
	}
	reply(w, http.StatusOK, map[string]any{"keys": keys})
}

func (i *Issuer) rsa() *rsa.PrivateKey {
	key, err := rsaKey()
	i.check(err)
	return key
}

func (i *Issuer) check(err error) {
	if err != nil {
		i.t.Errorf("test issuer: %v", err)
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
