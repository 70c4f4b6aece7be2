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

	"github.com/zalando/go-keyring"

	"toolfunnel/internal/problem"
)

// ErrNoKeychain means that the keychain is absent, locked or not answering.
var ErrNoKeychain = errors.New("the system keychain is not available")

const (
	// partLen keeps an entry under Windows' 2560 bytes, and its base64 form
	// under the 4095 bytes of a command line on macOS.
	partLen = 2000
	// partMark joins a name to the suffix of its further parts. No name holds it.
	partMark = "#"
)

// keychainTimeout leaves a person time to answer an unlock prompt.
var keychainTimeout = 30 * time.Second

// keychain is a shelf in the operating system's keychain.
type keychain struct{ service string }

// newKeychain finds the same shelf for every spelling of the home's path.
func newKeychain(s Store) keychain {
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
	return keychain{service}
}

func (k keychain) set(name, value string) error {
	_, err := ask(func() (struct{}, error) { return struct{}{}, write(k.service, name, value) })
	return err
}

func (k keychain) get(name string) (string, error) {
	return ask(func() (string, error) {
		value, err := read(k.service, name)
		if errors.Is(err, keyring.ErrNotFound) {
			// Another process may have replaced the parts while we read them.
			return read(k.service, name)
		}
		return value, err
	})
}

func (k keychain) remove(name string) error {
	_, err := ask(func() (struct{}, error) {
		old, err := readHead(k.service, name)
		if err != nil {
			return struct{}{}, err
		}
		if err := keyring.Delete(k.service, name); err != nil {
			return struct{}{}, err
		}
		old.deleteParts(k.service, name)
		return struct{}{}, nil
	})
	return err
}

func (k keychain) list() ([]string, error) {
	names, err := ask(func() ([]string, error) { return keyring.ListUsers(k.service) })
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, partMark) }), err
}

func noKeychain(cause error) error {
	return problem.New(Unavailable, "%w (%w)", ErrNoKeychain, cause).
		WithCure("unlock it, write ${env:NAME} in place of the secret").WithAction(problem.UseSecretFile)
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
		return none, noKeychain(a.err)
	case <-time.After(keychainTimeout):
		return none, noKeychain(fmt.Errorf("no answer in %s", keychainTimeout))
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
