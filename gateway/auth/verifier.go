package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The error codes of a Denial (RFC 6750 section 3.1).
const (
	InvalidRequest    = "invalid_request"
	InvalidToken      = "invalid_token"
	InsufficientScope = "insufficient_scope"
	AccessDenied      = "access_denied"
	ServerError       = "server_error"
)

const maxTokenLen = 32 << 10

// Grant is what a good token says.
type Grant struct {
	Caller
	Scopes  []string
	Expires time.Time // zero for a token of our own
}

// signed is a JWT, of which only the signature may have been checked.
type signed struct {
	algorithm string
	claims    jwt.MapClaims
	subject   string
	scopes    []string
}

// Denial is why a request may not pass.
type Denial struct {
	// Error is one of the codes above, or empty when no token was sent.
	Error  string `json:"error"`
	Status int    `json:"status"`
	// Reason is for the gateway's owner. It may quote the configuration, and so
	// is not sent to the caller.
	Reason string `json:"reason"`
}

func invalid(format string, args ...any) *Denial {
	return &Denial{InvalidToken, http.StatusUnauthorized, fmt.Sprintf(format, args...)}
}

// Our own failure is not a 401, which would make clients discard good tokens.
func cannotVerify(err error) *Denial {
	return &Denial{ServerError, http.StatusInternalServerError, "cannot verify tokens: " + err.Error()}
}

// Verifier checks tokens, and caches the keys of the issuer last asked about.
// It is safe for concurrent use, and runs nothing in the background.
type Verifier struct {
	now func() time.Time

	mu    sync.Mutex
	cache *keyCache
}

// NewVerifier returns a Verifier that has fetched nothing yet.
func NewVerifier() *Verifier { return &Verifier{now: time.Now} }

// Check judges a JWT as cfg would if it were enabled. The Denial is nil for a good one.
func (v *Verifier) Check(ctx context.Context, cfg Config, bearer string) (Grant, *Denial) {
	if err := cfg.usable(); err != nil {
		return Grant{}, cannotVerify(err)
	}
	if len(bearer) > maxTokenLen {
		return Grant{}, invalid("the token is longer than %d KiB", maxTokenLen>>10)
	}
	token, denial := v.verify(ctx, cfg, bearer)
	if denial != nil {
		return Grant{}, denial
	}
	err := jwt.NewValidator(
		jwt.WithIssuer(cfg.Issuer),
		jwt.WithAudience(cfg.Audience),
		jwt.WithExpirationRequired(),
		jwt.WithLeeway(time.Duration(cfg.ClockToleranceSec*float64(time.Second))),
		jwt.WithTimeFunc(v.now),
	).Validate(token.claims)
	if err != nil {
		return Grant{}, explain(err, cfg, token.claims)
	}
	has := func(scope string) bool { return slices.Contains(token.scopes, scope) }
	if missing := slices.DeleteFunc(slices.Clone(cfg.RequiredScopes), has); len(missing) > 0 {
		reason := "the token lacks the scope " + strings.Join(missing, ", ")
		return Grant{}, &Denial{InsufficientScope, http.StatusForbidden, reason}
	}
	expires, _ := token.claims.GetExpirationTime() // the validator has read it
	caller := Caller{Subject: token.subject, Admin: cfg.AdminScope != "" && has(cfg.AdminScope), Origin: cfg.Issuer}
	return Grant{caller, token.scopes, expires.Time}, nil
}

// verify checks the algorithm and the signature.
func (v *Verifier) verify(ctx context.Context, cfg Config, bearer string) (*signed, *Denial) {
	cache := v.cacheFor(cfg)
	asked := v.now()
	digest := sha256.Sum256([]byte(bearer))
	if keys := cache.fresh(asked); keys != nil {
		if token := keys.recall(digest); token != nil && cfg.allows(token.algorithm) {
			return token, nil
		}
	}

	// What needs no key is judged first, so that it never waits on the issuer.
	parser := jwt.NewParser(jwt.WithoutClaimsValidation())
	claims := jwt.MapClaims{}
	unverified, _, err := parser.ParseUnverified(bearer, claims)
	if err != nil {
		return nil, invalid("the token is not a signed JWT")
	}
	algorithm := unverified.Method.Alg()
	if !cfg.allows(algorithm) {
		return nil, invalid("the token's algorithm is %s; allowed: %s", algorithm, strings.Join(cfg.Algorithms, ", "))
	}
	if _, ok := unverified.Header["crit"]; ok {
		return nil, invalid(`the token needs a JWT extension ("crit") that the gateway does not have`)
	}

	parser = jwt.NewParser(jwt.WithoutClaimsValidation(), jwt.WithValidMethods([]string{algorithm}))
	keys, err := cache.current(ctx, asked)
	if err != nil {
		return nil, cannotVerify(err)
	}
	if _, err := parser.Parse(bearer, keys.KeyfuncCtx(ctx)); err != nil { // its key may be a new one
		keys, err = cache.since(ctx, asked)
		if err != nil {
			return nil, cannotVerify(err)
		}
		if _, err := parser.Parse(bearer, keys.KeyfuncCtx(ctx)); err != nil {
			return nil, invalid("the token is not signed by any of the issuer's keys")
		}
	}
	token := &signed{algorithm, claims, subject(claims, bearer), scopes(claims)}
	keys.remember(digest, token)
	return token, nil
}

func (v *Verifier) cacheFor(cfg Config) *keyCache {
	source := keySource{cfg.Issuer, cfg.JWKSURI}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.cache == nil || v.cache.source != source {
		v.cache = &keyCache{source: source, now: v.now, fetching: make(chan struct{}, 1)}
	}
	return v.cache
}

func explain(err error, cfg Config, claims jwt.MapClaims) *Denial {
	issuer, _ := claims.GetIssuer()
	audience, _ := claims.GetAudience()
	expires, _ := claims.GetExpirationTime()
	switch {
	case issuer != cfg.Issuer:
		return invalid("the token's issuer is %q, not %q", issuer, cfg.Issuer)
	case !slices.Contains(audience, cfg.Audience):
		return invalid("the token's audience is %q, not %q", []string(audience), cfg.Audience)
	case expires == nil:
		return invalid(`the token has no expiry ("exp")`)
	case errors.Is(err, jwt.ErrTokenExpired):
		return invalid("the token expired at %s", expires.UTC().Format(time.RFC3339))
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return invalid("the token is not valid yet; check the clocks")
	}
	return invalid("%v", err)
}

// subject names the token's holder. Tokens that name nobody must not all be
// taken for one person, so each stands for itself.
func subject(claims jwt.MapClaims, token string) string {
	if sub, _ := claims["sub"].(string); sub != "" {
		return sub
	}
	return "token:" + hash(token)[:32]
}

// scopes reads "scope" and "scp", each of which issuers write as text or a list.
func scopes(claims jwt.MapClaims) []string {
	found := []string{}
	for _, name := range []string{"scope", "scp"} {
		switch value := claims[name].(type) {
		case string:
			found = append(found, strings.Fields(value)...)
		case []any:
			for _, item := range value {
				if scope, ok := item.(string); ok {
					found = append(found, scope)
				}
			}
		}
	}
	return found
}
