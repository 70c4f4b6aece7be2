// Package oauth signs the user in to remote upstreams, keeps the tokens in the
// keychain, and puts them on requests. Only Login ever opens a browser.
package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/secrets"
)

// lockWait outlasts another process's keychain prompt and refresh.
const lockWait = time.Minute

// Settings is an upstream's "oauth" object. Most servers need none of it.
type Settings struct {
	// ClientID is for a client that was registered by hand.
	ClientID     string `json:"clientId,omitempty"`
	ClientSecret string `json:"clientSecret,omitempty"`
	// Scopes replace those that the server suggests.
	Scopes []string `json:"scopes,omitempty"`
	// ClientMetadataURL is the https address of a client metadata document.
	ClientMetadataURL string `json:"clientMetadataUrl,omitempty"`
	// CallbackPort fixes the port in http://127.0.0.1:PORT/callback.
	CallbackPort int `json:"callbackPort,omitempty"`
}

// Account is one home's sign-in to one upstream. URL and Settings have their
// variables already expanded.
type Account struct {
	Home, UpstreamID, URL string
	Settings              Settings
}

// SignIn is the code of a problem that signing in cures.
const SignIn problem.Code = "sign-in"

// SignInError means that the upstream refused a request, unrun, until the user
// signs in.
type SignInError struct {
	UpstreamID string
	// Scopes is set when the user is signed in, but the request needs more.
	Scopes []string
}

func (e *SignInError) Error() string { return e.Unwrap().Error() }

// Unwrap gives the error as a problem with the code SignIn.
func (e *SignInError) Unwrap() error {
	need := "needs signing in"
	if len(e.Scopes) > 0 {
		need = fmt.Sprintf("needs signing in again, to grant %q", strings.Join(e.Scopes, " "))
	}
	return problem.New(SignIn, "upstream %q %s", e.UpstreamID, need).
		WithCure("run `toolfunnel upstreams login %s`", e.UpstreamID)
}

// credentials are what the keychain holds.
type credentials struct {
	Issuer             string    `json:"issuer"`
	Resource           string    `json:"resource"`
	TokenEndpoint      string    `json:"tokenEndpoint"`
	RevocationEndpoint string    `json:"revocationEndpoint,omitempty"`
	Client             client    `json:"client"`
	Scopes             []string  `json:"scopes,omitempty"`
	AccessToken        string    `json:"accessToken,omitempty"`
	RefreshToken       string    `json:"refreshToken,omitempty"`
	RenewAt            time.Time `json:"renewAt,omitzero"`
	// Endpoint binds the tokens to the URL that they were granted for.
	Endpoint string `json:"endpoint"`
}

// note is the part of an account that is no secret. It lives in the home, so
// that gateways see each other's changes without asking the keychain, and never
// ask it about an upstream that has no sign-in.
type note struct {
	Endpoint string `json:"endpoint"`
	// Stamp changes with the tokens, and is empty when there are none.
	Stamp string `json:"stamp,omitempty"`
	// Refusal is what the upstream last asked for, kept for the next Login.
	Refusal challenge `json:"refusal,omitzero"`
}

// SignedIn reports whether the account holds tokens, without asking the keychain.
func (a Account) SignedIn() bool { return a.readNote().Stamp != "" }

// HoldsTokens reports whether the upstream, at whatever URL, has tokens. It does not ask the keychain.
func (a Account) HoldsTokens() bool { return a.readAnyNote().Stamp != "" }

// SignedInSince reports whether the upstream, at whatever URL, got tokens after the given time.
func (a Account) SignedInSince(then time.Time) bool {
	info, err := os.Stat(a.file(".json"))
	return err == nil && info.ModTime().After(then) && a.readAnyNote().Stamp != ""
}

// Known reports whether Logout has anything to forget.
func (a Account) Known() bool {
	_, err := os.Stat(a.file(".json"))
	return !errors.Is(err, fs.ErrNotExist)
}

// Logout forgets the tokens, whatever URL they were for, and asks their issuer to revoke them.
func (a Account) Logout() error {
	if !a.Known() {
		return nil
	}
	var old credentials
	err := a.locked(context.Background(), func() error {
		text, err := a.store().Get(a.key())
		if err == nil {
			_ = json.Unmarshal([]byte(text), &old) // what is damaged cannot be revoked
			err = a.store().Remove(a.key())
		}
		if err != nil && !errors.Is(err, secrets.ErrNotFound) && a.readAnyNote().Stamp != "" {
			return err
		}
		return os.Remove(a.file(".json"))
	})
	if err == nil {
		old.revoke()
	}
	return err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// key stands for the id, which may hold characters that a file name cannot.
func (a Account) key() string { return digest(a.UpstreamID) }

// endpoint stands for the URL, which may hold a secret.
func (a Account) endpoint() string { return digest(a.URL) }

func (a Account) store() secrets.Store { return secrets.Store{Home: a.Home, Shelf: "oauth"} }

func (a Account) file(extension string) string {
	return filepath.Join(a.Home, "auth", "upstreams", a.key()+extension)
}

// readNote takes a missing, damaged or outdated note as an empty one.
func (a Account) readNote() note {
	if n := a.readAnyNote(); n.Endpoint == a.endpoint() {
		return n
	}
	return note{}
}

func (a Account) readAnyNote() note {
	var n note
	data, err := os.ReadFile(a.file(".json"))
	if err != nil || json.Unmarshal(data, &n) != nil {
		return note{}
	}
	return n
}

func (a Account) writeNote(n note) error {
	n.Endpoint = a.endpoint()
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return jsonfile.WriteAtomic(a.file(".json"), append(data, '\n'))
}

// load returns empty credentials when the keychain has none for this URL.
func (a Account) load() (credentials, error) {
	var c credentials
	text, err := a.store().Get(a.key())
	if err != nil && !errors.Is(err, secrets.ErrNotFound) {
		return credentials{}, err
	}
	if json.Unmarshal([]byte(text), &c) != nil || c.Endpoint != a.endpoint() {
		return credentials{}, nil
	}
	return c, nil
}

// save stores the credentials and returns their stamp. The caller holds the lock.
func (a Account) save(c credentials, refusal challenge) (string, error) {
	c.Endpoint = a.endpoint()
	data, err := json.Marshal(c)
	if err != nil {
		return "", err
	}
	if err := a.store().Set(a.key(), string(data)); err != nil {
		return "", err
	}
	n := note{Refusal: refusal}
	if c.AccessToken != "" {
		n.Stamp = rand.Text()
	}
	return n.Stamp, a.writeNote(n)
}

// locked runs change while no other process changes the account. A refresh
// token is often good for one use, and a second use can end the sign-in.
func (a Account) locked(ctx context.Context, change func() error) error {
	path := a.file(".lock")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another ToolFunnel to finish with the sign-in to %q: %w", a.UpstreamID, err)
	}
	defer lock.Close()
	return change()
}
