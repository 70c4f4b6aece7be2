package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"toolfunnel/internal/filelock"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/secrets"
)

// An account is kept in two places. Signing in writes its credentials to the
// secret store. Refreshing writes only the state file in the home, encrypted
// with a key that those credentials give: a keychain can lock at any moment, and
// a rotated refresh token that could not be kept would end the sign-in.

type credentials struct {
	Issuer             string   `json:"issuer"`
	Resource           string   `json:"resource"`
	TokenEndpoint      string   `json:"tokenEndpoint"`
	RevocationEndpoint string   `json:"revocationEndpoint,omitempty"`
	Client             client   `json:"client"`
	Scopes             []string `json:"scopes,omitempty"`
	tokens
	// Endpoint binds the tokens to the URL that they were granted for.
	Endpoint string `json:"endpoint"`
	// CAFile lets a sign-out reach the issuer when the upstream's entry is gone.
	CAFile string `json:"caFile,omitempty"`
	// Salt keeps the key unknown even to whoever saw the first tokens.
	Salt string `json:"salt,omitempty"`
}

type tokens struct {
	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	RenewAt      time.Time `json:"renewAt,omitzero"`
}

func (t tokens) due() bool {
	return t.RefreshToken != "" && !t.RenewAt.IsZero() && time.Now().After(t.RenewAt)
}

// state lets gateways see each other's changes without asking the keychain, and
// never ask it about an upstream that has no sign-in.
type state struct {
	Endpoint string `json:"endpoint"`
	// Stamp is new with each sign-in, and is empty when there is none.
	Stamp string `json:"stamp,omitempty"`
	// Refreshed is the tokens of the last refresh, encrypted.
	Refreshed []byte `json:"refreshed,omitempty"`
	// Refusal is what the upstream last asked for, kept for the next Login.
	Refusal challenge `json:"refusal,omitzero"`
}

// record is what the secret store holds.
type record struct {
	first credentials
	key   secrets.Key
}

// latest is the credentials with the newest tokens. What the key does not open is of an earlier sign-in.
func (r record) latest(s state) credentials {
	c := r.first
	var refreshed tokens
	if plain, err := r.key.Open(s.Refreshed); err == nil && json.Unmarshal(plain, &refreshed) == nil {
		c.tokens = refreshed
	}
	return c
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// key stands for the id, which may hold characters that a file name cannot.
func (a Account) key() string { return digest(a.UpstreamID) }

// endpoint stands for the URL, which may hold a secret.
func (a Account) endpoint() string { return digest(a.URL) }

func (a Account) store() secrets.Store {
	return secrets.Store{Home: a.Home, Namespace: secrets.SignIns}
}

func (a Account) stateFile() string {
	return filepath.Join(a.Home, "auth", "upstreams", a.key()+".json")
}

// readState takes a missing, damaged or outdated state as an empty one.
func (a Account) readState() state {
	if s := a.readAnyState(); s.Endpoint == a.endpoint() {
		return s
	}
	return state{}
}

func (a Account) readAnyState() state {
	var s state
	data, err := os.ReadFile(a.stateFile())
	if err != nil || json.Unmarshal(data, &s) != nil {
		return state{}
	}
	return s
}

func (a Account) writeState(s state) error {
	s.Endpoint = a.endpoint()
	return jsonfile.WriteAtomic(a.stateFile(), append(rawjson.Marshal(s), '\n'))
}

// load returns the record for whatever URL. One that is missing or damaged is empty.
func (a Account) load() (record, error) {
	text, err := a.store().Get(a.key())
	if err != nil && !errors.Is(err, secrets.ErrNotFound) {
		return record{}, err
	}
	r := record{key: sha256.Sum256([]byte(text))}
	if json.Unmarshal([]byte(text), &r.first) != nil {
		r.first = credentials{}
	}
	return r, nil
}

// replace stores a new sign-in, and returns the one before it.
func (a Account) replace(ctx context.Context, c credentials) (old credentials, err error) {
	c.Endpoint = a.endpoint()
	c.Salt = rand.Text()
	err = a.locked(ctx, func() error {
		stored, err := a.load()
		if err != nil {
			return err
		}
		if before := a.readAnyState(); before.Stamp != "" {
			old = stored.latest(before)
		}
		if err := a.store().Set(a.key(), string(rawjson.Marshal(c))); err != nil {
			return err
		}
		return a.writeState(state{Stamp: rand.Text()})
	})
	return old, err
}

// locked runs change while no other process changes the account. A refresh
// token is often good for one use, and a second use can end the sign-in.
func (a Account) locked(ctx context.Context, change func() error) error {
	path := filepath.Join(filepath.Dir(a.stateFile()), a.key()+".lock")
	return filelock.With(ctx, path, fmt.Sprintf("the sign-in to %q", a.UpstreamID), change)
}
