package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// EncryptedFile is where a home keeps its secrets in place of the keychain.
const EncryptedFile = "auth/secrets.encrypted.json"

// KeyVariable, if set, holds the key of the EncryptedFile, in place of the key file.
const KeyVariable = "TOOLFUNNEL_SECRETS_KEY"

// passphraseRounds slows the guessing of a key that a person chose. One that we drew needs none.
const passphraseRounds = 600_000

// envelope is the content of the EncryptedFile.
type envelope struct {
	Version int `json:"version"`
	// ID salts the key, and names the key file, so that the home can be moved.
	ID     string `json:"id"`
	Rounds int    `json:"rounds"`
	Sealed []byte `json:"sealed"`
}

// namespaces are the values, by namespace and name.
type namespaces map[string]map[string]string

func (s namespaces) put(namespace, name, value string) {
	if s[namespace] == nil {
		s[namespace] = map[string]string{}
	}
	s[namespace][name] = value
}

// encrypted is a namespace in the EncryptedFile.
type encrypted struct{ Store }

// FileValues are all that the EncryptedFile holds, by name. There are none if it cannot be read, or there is none.
func (s Store) FileValues() map[string]string {
	_, values, _ := encrypted{s}.read() // whoever needs one of them reports that
	all := map[string]string{}
	for _, namespace := range values {
		maps.Copy(all, namespace)
	}
	return all
}

func (e encrypted) get(name string) (string, error) {
	_, values, err := e.read()
	value, found := values[e.Namespace][name]
	if err == nil && !found {
		err = ErrNotFound
	}
	return value, err
}

func (e encrypted) list() ([]string, error) {
	_, values, err := e.read()
	return slices.Collect(maps.Keys(values[e.Namespace])), err
}

func (e encrypted) set(name, value string) error {
	return e.update(func(values namespaces) { values.put(e.Namespace, name, value) })
}

func (e encrypted) remove(name string) error {
	if _, err := e.get(name); err != nil {
		return err
	}
	return e.update(func(values namespaces) { delete(values[e.Namespace], name) })
}

// update writes only a file that it could read, so a wrong key loses nothing.
func (e encrypted) update(change func(namespaces)) error {
	return e.locked(func() error {
		file, values, err := e.read()
		if err != nil {
			return err
		}
		change(values)
		return e.write(file, values)
	})
}

func (e encrypted) readEnvelope() (file envelope, err error) {
	data, err := os.ReadFile(e.path(EncryptedFile))
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	known := file.Version == 1 && file.Rounds >= 1 && file.Rounds <= passphraseRounds && file.ID == filepath.Base(file.ID)
	if err == nil && !known {
		err = errors.New("it is damaged, or from a newer ToolFunnel")
	}
	if err != nil {
		return file, e.unreadable(err, "restore the file")
	}
	return file, nil
}

func (e encrypted) read() (envelope, namespaces, error) {
	file, err := e.readEnvelope()
	if err != nil {
		return file, nil, err
	}
	key, err := e.key(file)
	if err != nil {
		return file, nil, err
	}
	values := namespaces{}
	plain, err := key.Open(file.Sealed)
	if err != nil || json.Unmarshal(plain, &values) != nil {
		wrong := fmt.Errorf("the key in %s does not open it", file.keySource())
		return file, nil, e.unreadable(wrong, "put the right key there")
	}
	return file, values, nil
}

func (e encrypted) write(file envelope, values namespaces) error {
	key, err := e.key(file)
	if err != nil {
		return err
	}
	plain, _ := json.Marshal(values) // strings always encode
	file.Sealed = key.Seal(plain)
	return e.writeJSON(EncryptedFile, file)
}

func (e encrypted) unreadable(cause error, cure string) error {
	return problem.New(Unavailable, "%s cannot be read, and is left as it is: %w", e.path(EncryptedFile), cause).
		WithCure("%s; or to start afresh, move it away and run `toolfunnel secrets use file`", cure)
}

// derived spares a process the rounds after the first time.
var derived sync.Map

func (e encrypted) key(file envelope) (Key, error) {
	text := os.Getenv(KeyVariable)
	if text == "" {
		data, err := os.ReadFile(file.keyFile())
		if err != nil {
			return Key{}, e.unreadable(fmt.Errorf("its key is missing (%w)", err),
				"restore the key file, or set "+KeyVariable+" to the key where ToolFunnel starts")
		}
		text = string(data)
	}
	inputs := [...]any{strings.TrimSpace(text), file.ID, file.Rounds}
	if key, known := derived.Load(inputs); known {
		return key.(Key), nil
	}
	key, err := pbkdf2.Key(sha256.New, strings.TrimSpace(text), []byte(file.ID), file.Rounds, len(Key{}))
	if err != nil {
		return Key{}, err
	}
	derived.Store(inputs, Key(key))
	return Key(key), nil
}

// KeyDir holds the key files. It heeds no XDG variable, since clients do not pass those on to us.
func KeyDir() string {
	if runtime.GOOS == "windows" {
		return paths.ExpandTilde("~/AppData/Local/toolfunnel-keys")
	}
	return paths.ExpandTilde("~/.local/state/toolfunnel-keys")
}

func (f envelope) keyFile() string { return filepath.Join(KeyDir(), f.ID+".key") }

func (f envelope) keySource() string {
	if os.Getenv(KeyVariable) != "" {
		return KeyVariable
	}
	return f.keyFile()
}

// KeySource names the file or variable with the key, or is empty if the store is the keychain.
func (s Store) KeySource() string {
	file, err := encrypted{s}.readEnvelope()
	if err != nil {
		return ""
	}
	return file.keySource()
}

// newEnvelope draws a key, unless KeyVariable has one.
func (e encrypted) newEnvelope() (envelope, error) {
	file := envelope{Version: 1, ID: strings.ToLower(rand.Text()), Rounds: passphraseRounds}
	if os.Getenv(KeyVariable) != "" {
		return file, nil
	}
	file.Rounds = 1
	if !filepath.IsAbs(KeyDir()) || paths.Within(paths.Real(e.Home), paths.Real(KeyDir())) {
		return file, problem.New(problem.Invalid, "there is no folder for the key outside the config home").
			WithCure("set %s to a key of your own", KeyVariable)
	}
	return file, jsonfile.WriteAtomic(file.keyFile(), []byte(rand.Text()+rand.Text()+"\n"))
}

// Key encrypts with AES-256-GCM.
type Key [32]byte

// Seal encrypts plain under a nonce of its own.
func (k Key) Seal(plain []byte) []byte { return k.cipher().Seal(nil, nil, plain, nil) }

// Open undoes Seal. It fails for another key, and for changed data.
func (k Key) Open(sealed []byte) ([]byte, error) { return k.cipher().Open(nil, nil, sealed, nil) }

func (k Key) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(k[:])                // fails only for a key of another length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only for another cipher
	return aead
}
