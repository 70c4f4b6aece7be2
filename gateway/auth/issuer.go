package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"

	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/problem"
)

// IssuerReport says what an issuer publishes.
type IssuerReport struct {
	JWKSURI string    `json:"jwksUri"`
	Keys    []KeyInfo `json:"keys"`
}

// KeyInfo describes one signing key.
type KeyInfo struct {
	ID        string `json:"id"`
	Type      string `json:"type"`
	Algorithm string `json:"algorithm"`

	curve string
}

// algorithms are those that the key can sign with.
func (k KeyInfo) algorithms() []string {
	if k.Algorithm != "" {
		return []string{pinnedName(k.Algorithm)}
	}
	return map[string][]string{
		"":      {"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"},
		"P-256": {"ES256"}, "P-384": {"ES384"}, "P-521": {"ES512"}, "Ed25519": {algEdDSA},
	}[k.curve]
}

// TestIssuer fetches the issuer's keys afresh, whether or not cfg is enabled,
// and fails if none of the issuer's tokens could pass.
func TestIssuer(ctx context.Context, cfg Config) (IssuerReport, error) {
	if err := cfg.reachable(); err != nil {
		return IssuerReport{}, err
	}
	source := keySource{cfg.Issuer, cfg.JWKSURI}
	_, report, err := source.fetch(ctx)
	if failure, isDead := errors.AsType[*url.Error](err); isDead {
		reason := failure.Err.Error() // its last part says why, and the others only where
		reason = strings.TrimSpace(reason[strings.LastIndex(reason, ": ")+1:])
		return report, problem.New(problem.Failed, "%s gave no answer (%s)", failure.URL, reason).
			WithField("issuer").WithCure("check the address, and that the provider is running")
	}
	if err != nil {
		return report, err
	}
	// With the keys' address given, an issuer need publish nothing, or may be known by another name.
	if cfg.JWKSURI != "" {
		server, err := source.describe(ctx)
		if err != nil && oauthmeta.SameIssuer(server.Issuer, cfg.Issuer) {
			return report, err
		}
	}
	var signsWith []string
	for _, key := range report.Keys {
		signsWith = append(signsWith, key.algorithms()...)
	}
	if !slices.ContainsFunc(signsWith, cfg.allows) {
		slices.Sort(signsWith)
		return report, invalidField("algorithms", "has none that the issuer's keys sign with").
			WithCure("allow %s", strings.Join(slices.Compact(signsWith), " or "))
	}
	return report, nil
}

type keySource struct{ issuer, jwksURI string }

func newClient() oauthmeta.Client {
	client, _ := oauthmeta.NewClient("") // fails only for a CA file
	return client
}

// describe holds the issuer's name to the letter, as a token's is.
func (s keySource) describe(ctx context.Context) (oauthmeta.Server, error) {
	issuer, err := oauthmeta.ParseSecure(s.issuer)
	if err != nil {
		return oauthmeta.Server{}, err
	}
	server, err := newClient().Discover(ctx, issuer)
	if err != nil {
		return server, problem.Of(err).WithField("issuer").WithCure(`check "issuer", or set "jwksUri"`)
	}
	if server.Issuer != s.issuer {
		return server, problem.InField("issuer", "the issuer calls itself %.200q, and so do its tokens", server.Issuer).
			WithCure(`if it is the right one, write "issuer" exactly so`)
	}
	return server, nil
}

func (s keySource) locate(ctx context.Context) (string, error) {
	if s.jwksURI != "" {
		return s.jwksURI, nil
	}
	server, err := s.describe(ctx)
	if err != nil {
		return "", err
	}
	issuer, issuerErr := url.Parse(s.issuer)
	keys, keysErr := url.Parse(server.JWKSURI)
	if errors.Join(issuerErr, keysErr) != nil || !oauthmeta.SameOrigin(issuer, keys) {
		return "", problem.InField("jwksUri",
			"the issuer gives its keys' address as %q, which is not on its own origin", server.JWKSURI).
			WithCure(`set "jwksUri" to the address that you trust`)
	}
	return server.JWKSURI, nil
}

// fetch keeps the public signing keys and skips the rest, so that one odd entry does not void the set.
func (s keySource) fetch(ctx context.Context) (*keySet, IssuerReport, error) {
	address, err := s.locate(ctx)
	report := IssuerReport{JWKSURI: address}
	if err != nil {
		return nil, report, err
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := newClient().Document(ctx, address, &set); err != nil {
		return nil, report, err
	}
	var usable []jwkset.JWK
	for _, raw := range set.Keys {
		var m jwkset.JWKMarshal
		if json.Unmarshal(raw, &m) != nil || !verifies(m) {
			continue
		}
		// Certificates add nothing to a key that came from the issuer itself.
		public := jwkset.JWKMarshal{KTY: m.KTY, ALG: m.ALG, KID: m.KID, CRV: m.CRV, X: m.X, Y: m.Y, N: m.N, E: m.E}
		if pinnedName(string(m.ALG)) == algEdDSA {
			public.ALG = "" // so that it serves under both names
		}
		key, err := jwkset.NewJWKFromMarshal(public, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
		if err == nil {
			usable = append(usable, key)
			report.Keys = append(report.Keys, KeyInfo{m.KID, string(m.KTY), string(m.ALG), string(m.CRV)})
		}
	}
	if len(usable) == 0 {
		return nil, report, fmt.Errorf("%s holds no public signing key", address)
	}
	storage := jwkset.NewMemoryStorage()
	if err := storage.KeyReplaceAll(ctx, usable); err != nil {
		return nil, report, err
	}
	keys, err := keyfunc.New(keyfunc.Options{Storage: storage})
	return &keySet{Keyfunc: keys}, report, err
}

func verifies(m jwkset.JWKMarshal) bool {
	return m.KTY != jwkset.KtyOct && cmp.Or(m.USE, jwkset.UseSig) == jwkset.UseSig &&
		(len(m.KEYOPS) == 0 || slices.Contains(m.KEYOPS, jwkset.KeyOpsVerify))
}
