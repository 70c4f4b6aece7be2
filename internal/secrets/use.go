package secrets

import (
	"errors"
	"os"

	"toolfunnel/internal/problem"
)

// Use makes the home keep its secrets and sign-ins in the given kind of store,
// and returns how many it moved there. Where no keychain answers there are none to move out of it.
func (s Store) Use(kind string) (moved int, err error) {
	move := map[string]func() (int, error){File: s.moveToFile, Keychain: s.moveToKeychain}[kind]
	if move == nil {
		return 0, problem.New(problem.Invalid, "there is no store %q", kind).WithCure("use %s or %s", Keychain, File)
	}
	err = s.locked(func() error {
		moved, err = move()
		return err
	})
	return moved, err
}

func (s Store) keychainOf(namespace string) keychain { return newKeychain(Store{s.Home, namespace}) }

func (s Store) moveToFile() (int, error) {
	store := encrypted{s}
	var file envelope
	var err error
	values, taken := namespaces{}, namespaces{}
	if s.Kind() == File {
		file, values, err = store.read()
	} else {
		file, err = store.newEnvelope()
	}
	if err != nil {
		return 0, err
	}
	for _, namespace := range []string{"", SignIns} {
		names, err := s.keychainOf(namespace).list()
		if err != nil {
			break
		}
		for _, name := range names {
			if _, newer := values[namespace][name]; newer {
				continue
			}
			value, err := s.keychainOf(namespace).get(name)
			if err != nil {
				return 0, err
			}
			values.put(namespace, name, value)
			taken.put(namespace, name, value)
		}
	}
	if err := store.write(file, values); err != nil {
		return 0, err
	}
	return taken.each(func(namespace, name, _ string) error { return s.keychainOf(namespace).remove(name) })
}

func (s Store) moveToKeychain() (int, error) {
	if _, err := newKeychain(s).get(partMark); err != nil && !errors.Is(err, ErrNotFound) {
		return 0, err
	}
	if s.Kind() == Keychain {
		return 0, nil
	}
	_, values, err := encrypted{s}.read()
	if err != nil {
		return 0, err
	}
	moved, err := values.each(func(namespace, name, value string) error {
		return s.keychainOf(namespace).set(name, value)
	})
	if err != nil {
		return 0, err
	}
	return moved, os.Remove(s.path(EncryptedFile))
}

func (s namespaces) each(visit func(namespace, name, value string) error) (visited int, err error) {
	for namespace, values := range s {
		for name, value := range values {
			if err := visit(namespace, name, value); err != nil {
				return visited, err
			}
			visited++
		}
	}
	return visited, nil
}
