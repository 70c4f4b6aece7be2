// Package secrets keeps values in the operating system's keychain or, where the
// user has chosen that, in an encrypted file. Neither stands in for the other.
package secrets

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/internal/problem"
)

// Unavailable is the code of a problem with the store itself: no keychain, or a wrong or lost key.
const Unavailable problem.Code = "secrets-unavailable"

// ErrNotFound means that the store holds no secret of that name.
var ErrNotFound = errors.New("no such secret")

// SignIns is the namespace for the tokens of sign-ins, where ${secret:NAME} cannot reach them.
const SignIns = "oauth"

// The kinds of store.
const (
	Keychain = "keychain"
	File     = "file"
)

const (
	maxNameLen  = 128
	maxValueLen = 256 << 10
)

// Store is the set of secrets that belongs to one config home.
type Store struct {
	Home string
	// Namespace is empty, or SignIns.
	Namespace string
}

type backend interface {
	get(name string) (string, error)
	set(name, value string) error
	remove(name string) error
	list() ([]string, error)
}

// Kind is File while the home has an encrypted file, and else Keychain.
func (s Store) Kind() string {
	if _, err := os.Lstat(s.path(EncryptedFile)); err == nil {
		return File
	}
	return Keychain
}

func (s Store) backend() backend {
	if s.Kind() == File {
		return encrypted{s}
	}
	return newKeychain(s)
}

func (s Store) path(name string) string { return filepath.Join(s.Home, name) }

// Set stores value under name, replacing any earlier value.
func (s Store) Set(name, value string) error { return s.set(name, value, false) }

// SetManaged is Set for a secret that we took out of an upstream's entry, and that goes when no entry names it.
func (s Store) SetManaged(name, value string) error { return s.set(name, value, true) }

func (s Store) set(name, value string, managed bool) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if len(value) > maxValueLen {
		return problem.New(problem.Invalid, "secret %q is larger than %d KiB", name, maxValueLen>>10).
			WithField("value").WithCure("keep it in a file, and write ${file:PATH}")
	}
	if err := s.backend().set(name, value); err != nil {
		return err
	}
	return s.noteChange(name, Entry{Managed: managed})
}

// Get returns the value stored under name.
func (s Store) Get(name string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	value, err := s.backend().get(name)
	return value, naming(name, err)
}

// Remove deletes the secret, or returns ErrNotFound.
func (s Store) Remove(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if err := s.backend().remove(name); err != nil {
		return naming(name, err)
	}
	return s.noteChange(name, Entry{Removed: true})
}

// List returns the names of the secrets, sorted.
func (s Store) List() ([]string, error) {
	names, err := s.backend().list()
	slices.Sort(names)
	return names, err
}

// Available returns nil if the store can be read.
func (s Store) Available() error {
	_, err := s.backend().get(partMark)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// CheckName says why a secret cannot have this name, or returns nil.
func CheckName(name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
	}
	if name == "" || len(name) > maxNameLen || strings.ContainsFunc(name, odd) {
		return problem.New(problem.Invalid, "%q is not a secret's name", name).
			WithField("name").WithCure("use 1 to %d letters, digits and _ - . /", maxNameLen)
	}
	return nil
}

func naming(name string, err error) error {
	if errors.Is(err, ErrNotFound) {
		return problem.New(problem.NotFound, "%w: %q", err, name).WithField("name")
	}
	return err
}
