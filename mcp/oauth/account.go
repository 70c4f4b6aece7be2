// Package oauth signs the user in to remote upstreams, keeps the tokens among
// the home's secrets, and puts them on requests. Only Login ever opens a browser.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/secrets"
)

// Account is one home's sign-in to one upstream. Its fields have their variables already expanded.
type Account struct {
	Home, UpstreamID, URL string
	CAFile                string
	Settings              Settings
}

// SignIn is the code of a problem that signing in cures.
const SignIn problem.Code = "sign-in"

// SignInError means that the upstream refused a request, unrun, until the user signs in.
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
	return problem.New(SignIn, "upstream %q %s", e.UpstreamID, need).WithAction(problem.SignIn, e.UpstreamID)
}

// SignedIn reports whether the account holds tokens for its URL, without asking the keychain.
func (a Account) SignedIn() bool { return a.readState().Stamp != "" }

// HoldsTokens is SignedIn for whatever URL.
func (a Account) HoldsTokens() bool { return a.readAnyState().Stamp != "" }

// SignedInSince reports whether the upstream, at whatever URL, got tokens after the given time.
func (a Account) SignedInSince(then time.Time) bool {
	info, err := os.Stat(a.stateFile())
	return err == nil && info.ModTime().After(then) && a.HoldsTokens()
}

// Known reports whether Logout has anything to forget.
func (a Account) Known() bool {
	_, err := os.Stat(a.stateFile())
	return !errors.Is(err, fs.ErrNotExist)
}

// Logout forgets the tokens, whatever URL they were for, and asks their issuer to revoke them.
func (a Account) Logout() error {
	if !a.Known() {
		return nil
	}
	var old credentials
	err := a.locked(context.Background(), func() error {
		current := a.readAnyState()
		stored, err := a.load()
		if err == nil {
			old = stored.latest(current)
			err = a.store().Remove(a.key())
		}
		if err != nil && !errors.Is(err, secrets.ErrNotFound) && current.Stamp != "" {
			return err
		}
		return os.Remove(a.stateFile())
	})
	if err == nil {
		old.revoke(context.Background())
	}
	return err
}

// Rename moves the sign-in, if there is one, to the upstream's new id.
func (a Account) Rename(id string) error {
	if !a.Known() {
		return nil
	}
	renamed := a
	renamed.UpstreamID = id
	return a.locked(context.Background(), func() error {
		if !a.HoldsTokens() {
			return os.Rename(a.stateFile(), renamed.stateFile())
		}
		text, err := a.store().Get(a.key())
		if err != nil {
			return err
		}
		if err := a.store().Set(renamed.key(), text); err != nil {
			return err
		}
		if err := os.Rename(a.stateFile(), renamed.stateFile()); err != nil {
			return err
		}
		return a.store().Remove(a.key())
	})
}
