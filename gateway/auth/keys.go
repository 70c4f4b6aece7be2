package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"

	"toolfunnel/internal/chans"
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

// maxVerified bounds the tokens that are remembered.
const maxVerified = 4096

// keySet is the keys of one fetch, and the tokens that they have been found to
// sign. Checking a signature takes longer than all the rest of a call.
type keySet struct {
	keyfunc.Keyfunc

	mu       sync.Mutex
	verified map[[sha256.Size]byte]*signed
}

func (k *keySet) recall(digest [sha256.Size]byte) *signed {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.verified[digest]
}

func (k *keySet) remember(digest [sha256.Size]byte, token *signed) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.verified == nil || len(k.verified) >= maxVerified {
		k.verified = map[[sha256.Size]byte]*signed{}
	}
	k.verified[digest] = token
}

// keyCache holds one source's keys. keyfunc's own refresher is not used: it
// keeps stale keys for ever, and one unknown key id uses up its refresh.
type keyCache struct {
	source keySource
	now    func() time.Time

	fetching chan struct{} // holds a token while a fetch is under way

	mu        sync.Mutex
	keys      *keySet
	fetchedAt time.Time // when the last good fetch began
	triedAt   time.Time // when the last finished fetch began
	failedAt  time.Time // when the last failed fetch ended
	failure   error     // of the last fetch
}

// fresh returns the keys if they need no fetch, or else nil.
func (c *keyCache) fresh(now time.Time) *keySet {
	c.mu.Lock()
	defer c.mu.Unlock()
	age := now.Sub(c.fetchedAt)
	if age < keysFresh || age < keysUsable && now.Sub(c.failedAt) < outageRetry {
		return c.keys
	}
	return nil
}

// current returns the keys, fetching them if they are missing or old.
func (c *keyCache) current(ctx context.Context, asked time.Time) (*keySet, error) {
	if keys := c.fresh(asked); keys != nil {
		return keys, nil
	}
	keys, err := c.since(ctx, asked)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.keys != nil && asked.Sub(c.fetchedAt) < keysUsable {
		return c.keys, nil
	}
	return keys, err
}

// since returns the outcome of a fetch that began after asked. Callers share
// fetches, and wait their turn rather than being refused, so that no other
// client's bad token can hide a rotated key.
func (c *keyCache) since(ctx context.Context, asked time.Time) (*keySet, error) {
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	keys, triedAt, failure := c.keys, c.triedAt, c.failure
	c.mu.Unlock()
	if !triedAt.Before(asked) {
		return keys, failure
	}
	if err := chans.Sleep(ctx, fetchGap-c.now().Sub(triedAt)); err != nil {
		return nil, err
	}

	began := c.now()
	keys, _, err := c.source.fetch(ctx)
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

// RFC 9864 has given EdDSA on its usual curve a name of its own. One that pins either accepts both.
const (
	algEdDSA   = "EdDSA"
	algEd25519 = "Ed25519"
)

type ed25519Method struct{ *jwt.SigningMethodEd25519 }

func (ed25519Method) Alg() string { return algEd25519 }

func init() {
	jwt.RegisterSigningMethod(algEd25519, func() jwt.SigningMethod { return ed25519Method{jwt.SigningMethodEdDSA} })
}

// pinnedName is the name by which a configuration allows an algorithm.
func pinnedName(algorithm string) string {
	if algorithm == algEd25519 {
		return algEdDSA
	}
	return algorithm
}
