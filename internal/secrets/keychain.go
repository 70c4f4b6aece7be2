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

// keychain is a namespace in the operating system's keychain.
type keychain struct{ service string }

// newKeychain finds the same namespace for every spelling of the home's path.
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
	if s.Namespace != "" {
		service += "-" + s.Namespace
	}
	return keychain{service}
}

func (k keychain) set(name, value string) error {
	_, err := ask(func() (any, error) { return nil, k.write(name, value) })
	return err
}

func (k keychain) get(name string) (string, error) {
	return ask(func() (string, error) {
		value, err := k.read(name)
		if errors.Is(err, keyring.ErrNotFound) { // another process may have replaced the parts while we read them
			return k.read(name)
		}
		return value, err
	})
}

func (k keychain) remove(name string) error {
	_, err := ask(func() (any, error) {
		return nil, k.replace(name, func() error { return keyring.Delete(k.service, name) })
	})
	return err
}

func (k keychain) list() ([]string, error) {
	names, err := ask(func() ([]string, error) { return keyring.ListUsers(k.service) })
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, partMark) }), err
}

// ask runs one conversation with the keychain, whose client has no time limit
// of its own, and turns its errors into ours.
func ask[T any](talk func() (T, error)) (none T, err error) {
	var answer T
	ended := make(chan error, 1)
	go func() {
		err := reachable()
		if err == nil {
			answer, err = talk()
		}
		ended <- err
	}()
	select {
	case err = <-ended:
	case <-time.After(keychainTimeout):
		err = fmt.Errorf("no answer in %s", keychainTimeout)
	}
	switch {
	case err == nil:
		return answer, nil
	case errors.Is(err, keyring.ErrNotFound):
		return none, ErrNotFound
	}
	return none, problem.New(Unavailable, "%w (%w)", ErrNoKeychain, err).
		WithCure("unlock it, write ${env:NAME} in place of the secret").WithAction(problem.UseSecretFile)
}

// A short value is stored under its name as it is. A long one is stored in numbered parts, and the item under
// its name, written last, holds this prefix and names them. So no reader sees half of one value and half of another.
const partsPrefix = "toolfunnel-parts:"

// partsIn lists the parts that the item under name stands for, if any.
func partsIn(name, item string) (parts []string) {
	rest, hasParts := strings.CutPrefix(item, partsPrefix)
	generation, number, _ := strings.Cut(rest, ":")
	count, _ := strconv.Atoi(number)
	for i := 0; hasParts && i < count; i++ {
		parts = append(parts, name+partMark+generation+"."+strconv.Itoa(i))
	}
	return parts
}

func (k keychain) deleteParts(name, item string) {
	for _, part := range partsIn(name, item) {
		_ = keyring.Delete(k.service, part) // a leftover part is unreachable
	}
}

func (k keychain) read(name string) (string, error) {
	item, err := keyring.Get(k.service, name)
	if !strings.HasPrefix(item, partsPrefix) {
		return item, err
	}
	var value strings.Builder
	for _, part := range partsIn(name, item) {
		text, err := keyring.Get(k.service, part)
		if err != nil {
			return "", err
		}
		value.WriteString(text)
	}
	return value.String(), nil
}

// replace runs change on the item under name, and then deletes the parts of the value that it had.
func (k keychain) replace(name string, change func() error) error {
	old, err := keyring.Get(k.service, name)
	if err == nil || errors.Is(err, keyring.ErrNotFound) {
		err = change()
	}
	if err == nil {
		k.deleteParts(name, old)
	}
	return err
}

func (k keychain) write(name, value string) error {
	item := value
	var chunks [][]byte
	if len(value) > partLen || strings.HasPrefix(value, partsPrefix) {
		chunks = slices.Collect(slices.Chunk([]byte(value), partLen))
		item = partsPrefix + rand.Text()[:8] + ":" + strconv.Itoa(len(chunks))
	}
	err := k.replace(name, func() error {
		for i, part := range partsIn(name, item) {
			if err := keyring.Set(k.service, part, string(chunks[i])); err != nil {
				return err
			}
		}
		return keyring.Set(k.service, name, item)
	})
	if err != nil {
		k.deleteParts(name, item)
	}
	return err
}
