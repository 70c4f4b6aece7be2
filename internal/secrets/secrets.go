// Package secrets keeps values in the operating system's keychain. There is no
// fallback: without a keychain, nothing is stored.
package secrets

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/zalando/go-keyring"
)

var (
	// ErrNoKeychain means that the keychain is absent, locked or not answering.
	ErrNoKeychain = errors.New("the system keychain is not available; unlock it, " +
		"or put the value in an environment variable and write ${env:NAME}")
	// ErrNotFound means that the keychain holds no secret of that name.
	ErrNotFound = errors.New("no such secret")
)

const (
	maxNameLen  = 128
	maxValueLen = 256 << 10

	// partLen keeps an entry under Windows' 2560 bytes, and its base64 form
	// under the 4095 bytes of a command line on macOS.
	partLen = 2000
	// partMark joins a name to the suffix of its further parts. No name holds it.
	partMark = "#"
)

// patience leaves a person time to answer an unlock prompt.
var patience = 30 * time.Second

// Store is the set of secrets that belongs to one config home.
type Store struct {
	Home string
	// Shelf, when set, names a separate set within the home. Sign-in tokens sit
	// on their own shelf, where ${secret:NAME} cannot reach them.
	Shelf string
}

// Set stores value under name, replacing any earlier value.
func (s Store) Set(name, value string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if len(value) > maxValueLen {
		return fmt.Errorf("secret %q is larger than %d KiB; keep it in a file and store the file's path", name,
			maxValueLen>>10)
	}
	_, err := ask(func() (struct{}, error) { return struct{}{}, write(s.service(), name, value) })
	return err
}

// Get returns the value stored under name.
func (s Store) Get(name string) (string, error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	value, err := ask(func() (string, error) {
		value, err := read(s.service(), name)
		if errors.Is(err, keyring.ErrNotFound) {
			// Another process may have replaced the parts while we read them.
			return read(s.service(), name)
		}
		return value, err
	})
	return value, naming(name, err)
}

// Remove deletes the secret, or returns ErrNotFound.
func (s Store) Remove(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	_, err := ask(func() (struct{}, error) {
		old, err := readHead(s.service(), name)
		if err != nil {
			return struct{}{}, err
		}
		if err := keyring.Delete(s.service(), name); err != nil {
			return struct{}{}, err
		}
		old.deleteParts(s.service(), name)
		return struct{}{}, nil
	})
	return naming(name, err)
}

// List returns the names of the secrets, sorted.
func (s Store) List() ([]string, error) {
	names, err := ask(func() ([]string, error) { return keyring.ListUsers(s.service()) })
	names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, partMark) })
	slices.Sort(names)
	return names, err
}

// Available returns nil if the keychain answers, and ErrNoKeychain otherwise.
func (s Store) Available() error {
	_, err := ask(func() (string, error) { return keyring.Get(s.service(), partMark) })
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// service is the same for every spelling of the home's path.
func (s Store) service() string {
	home := s.Home
	if abs, err := filepath.Abs(home); err == nil {
		home = abs
	}
	if resolved, err := filepath.EvalSymlinks(home); err == nil {
		home = resolved
	}
	sum := sha256.Sum256([]byte(home))
	service := "toolfunnel-" + hex.EncodeToString(sum[:8])
	if s.Shelf != "" {
		service += "-" + s.Shelf
	}
	return service
}

func checkName(name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
	}
	if name == "" || len(name) > maxNameLen || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%q is not a secret's name: use 1 to %d letters, digits and _ - . /", name, maxNameLen)
	}
	return nil
}

func naming(name string, err error) error {
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%w: %q", err, name)
	}
	return err
}

// ask runs one conversation with the keychain, whose client has no time limit
// of its own, and turns its errors into ours.
func ask[T any](talk func() (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		var a answer
		a.err = reachable()
		if a.err == nil {
			a.value, a.err = talk()
		}
		answered <- a
	}()
	var none T
	select {
	case a := <-answered:
		switch {
		case a.err == nil:
			return a.value, nil
		case errors.Is(a.err, keyring.ErrNotFound):
			return none, ErrNotFound
		}
		return none, fmt.Errorf("%w (%w)", ErrNoKeychain, a.err)
	case <-time.After(patience):
		return none, fmt.Errorf("%w (no answer in %s)", ErrNoKeychain, patience)
	}
}

// head is the entry under a secret's own name. A short value is stored in it as
// it is. A long one is stored in numbered parts, and the head, written last,
// names them, so that no reader sees half of one value and half of another.
type head struct {
	value      string
	generation string
	parts      int
}

const partsPrefix = "toolfunnel-parts:"

func readHead(service, name string) (head, error) {
	text, err := keyring.Get(service, name)
	if rest, ok := strings.CutPrefix(text, partsPrefix); ok {
		generation, count, _ := strings.Cut(rest, ":")
		parts, _ := strconv.Atoi(count)
		return head{generation: generation, parts: parts}, err
	}
	return head{value: text}, err
}

func (h head) part(name string, i int) string {
	return name + partMark + h.generation + "." + strconv.Itoa(i)
}

func (h head) deleteParts(service, name string) {
	for i := range h.parts {
		_ = keyring.Delete(service, h.part(name, i)) // a leftover part is unreachable
	}
}

func read(service, name string) (string, error) {
	h, err := readHead(service, name)
	if err != nil || h.parts == 0 {
		return h.value, err
	}
	var value strings.Builder
	for i := range h.parts {
		part, err := keyring.Get(service, h.part(name, i))
		if err != nil {
			return "", err
		}
		value.WriteString(part)
	}
	return value.String(), nil
}

func write(service, name, value string) error {
	old, err := readHead(service, name)
	if err != nil && !errors.Is(err, keyring.ErrNotFound) {
		return err
	}
	var next head
	if len(value) > partLen || strings.HasPrefix(value, partsPrefix) {
		next.generation = rand.Text()[:8]
		for part := range slices.Chunk([]byte(value), partLen) {
			if err := keyring.Set(service, next.part(name, next.parts), string(part)); err != nil {
				next.deleteParts(service, name)
				return err
			}
			next.parts++
		}
		value = partsPrefix + next.generation + ":" + strconv.Itoa(next.parts)
	}
	if err := keyring.Set(service, name, value); err != nil {
		next.deleteParts(service, name)
		return err
	}
	old.deleteParts(service, name)
	return nil
}
