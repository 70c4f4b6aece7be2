package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"

	"toolfunnel/internal/oauthmeta"
)

const (
	// keysFresh is how long keys are used before the issuer is asked again.
	keysFresh = 10 * time.Minute
	// keysUsable is how long they outlast an issuer that does not answer.
	keysUsable = time.Hour
	// outageRetry spaces the attempts while old keys are standing in.
	outageRetry = 30 * time.Second
	// fetchGap caps the load that tokens with unknown keys put on the issuer.
	fetchGap = time.Second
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
}

// TestIssuer fetches the issuer's keys afresh, whether or not cfg is enabled.
func TestIssuer(ctx context.Context, cfg Config) (IssuerReport, error) {
	if err := cfg.reachable(); err != nil {
		return IssuerReport{}, err
	}
	_, report, err := fetchKeys(ctx, keySource{cfg.Issuer, cfg.JWKSURI})
	return report, err
}

type keySource struct{ issuer, jwksURI string }

func (s keySource) locate(ctx context.Context) (string, error) {
	if s.jwksURI != "" {
		return s.jwksURI, nil
	}
	server, err := oauthmeta.Discover(ctx, s.issuer)
	if err != nil {
		return "", fmt.Errorf(`%w; check "issuer", or set "jwksUri"`, err)
	}
	issuer, issuerErr := url.Parse(s.issuer)
	keys, keysErr := url.Parse(server.JWKSURI)
	if issuerErr != nil || keysErr != nil || !oauthmeta.SameOrigin(issuer, keys) {
		return "", fmt.Errorf(`the issuer gives its keys' address as %q, `+
			`which is not on its own origin; set "jwksUri" to the address that you trust`, server.JWKSURI)
	}
	return server.JWKSURI, nil
}

// fetchKeys keeps the public signing keys and skips the rest, so that one odd
// entry does not void the set.
func fetchKeys(ctx context.Context, source keySource) (keyfunc.Keyfunc, IssuerReport, error) {
	address, err := source.locate(ctx)
	report := IssuerReport{JWKSURI: address}
	if err != nil {
		return nil, report, err
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := oauthmeta.Get(ctx, address, &set); err != nil {
		return nil, report, err
	}
	var usable []jwkset.JWK
	for _, raw := range set.Keys {
		var m jwkset.JWKMarshal
		if json.Unmarshal(raw, &m) != nil || m.KTY == jwkset.KtyOct || (m.USE != "" && m.USE != jwkset.UseSig) ||
			(len(m.KEYOPS) > 0 && !slices.Contains(m.KEYOPS, jwkset.KeyOpsVerify)) {
			continue
		}
		// Certificates add nothing to a key that came from the issuer itself.
		public := jwkset.JWKMarshal{KTY: m.KTY, ALG: m.ALG, KID: m.KID, CRV: m.CRV, X: m.X, Y: m.Y, N: m.N, E: m.E}
		key, err := jwkset.NewJWKFromMarshal(public, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
		if err != nil {
			continue
		}
		usable = append(usable, key)
		report.Keys = append(report.Keys, KeyInfo{ID: m.KID, Type: string(m.KTY), Algorithm: string(m.ALG)})
	}
	if len(usable) == 0 {
		return nil, report, fmt.Errorf("%s holds no public signing key", address)
	}
	storage := jwkset.NewMemoryStorage()
	if err := storage.KeyReplaceAll(ctx, usable); err != nil {
		return nil, report, err
	}
	keys, err := keyfunc.New(keyfunc.Options{Storage: storage})
	return keys, report, err
}

// keyCache holds one source's keys. keyfunc's own refresher is not used: it
// keeps stale keys for ever, and one unknown key id uses up its refresh.
type keyCache struct {
	source keySource
	now    func() time.Time

	fetching chan struct{} // holds a token while a fetch is under way

	mu        sync.Mutex
	keys      keyfunc.Keyfunc
	fetchedAt time.Time // when the last good fetch began
	triedAt   time.Time // when the last finished fetch began
	failedAt  time.Time // when the last failed fetch ended
	failure   error     // of the last fetch
}

// current returns the keys, fetching them if they are missing or old.
func (c *keyCache) current(ctx context.Context, asked time.Time) (keyfunc.Keyfunc, error) {
	c.mu.Lock()
	keys := c.keys
	age := asked.Sub(c.fetchedAt)
	resting := asked.Sub(c.failedAt) < outageRetry
	c.mu.Unlock()
	standIn := keys != nil && age < keysUsable
	if standIn && (age < keysFresh || resting) {
		return keys, nil
	}
	fresh, err := c.since(ctx, asked)
	if err != nil && standIn {
		return keys, nil
	}
	return fresh, err
}

// since returns the outcome of a fetch that began after asked. Callers share
// fetches, and wait their turn rather than being refused, so that no other
// client's bad token can hide a rotated key.
func (c *keyCache) since(ctx context.Context, asked time.Time) (keyfunc.Keyfunc, error) {
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	keys := c.keys
	triedAt := c.triedAt
	failure := c.failure
	c.mu.Unlock()
	if !triedAt.Before(asked) {
		return keys, failure
	}
	select {
	case <-time.After(fetchGap - c.now().Sub(triedAt)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	began := c.now()
	keys, _, err := fetchKeys(ctx, c.source)
	if errors.Is(err, context.Canceled) {
		return nil, err // the client left, which says nothing of the issuer
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.triedAt = began
	c.failure = err
	if err != nil {
		c.failedAt = c.now()
		return nil, err
	}
	c.keys = keys
	c.fetchedAt = began
	return keys, nil
}
