package secrets

import "fmt"

// CopyKeychainTo makes the keychain's shelf for another home the same as this one's, and reads it back.
// It writes nothing to either home.
func (s Store) CopyKeychainTo(other Store) error {
	from := newKeychain(s)
	to := newKeychain(other)
	names, err := from.list()
	if err != nil {
		return err
	}
	if err := other.ClearKeychain(); err != nil {
		return err
	}
	for _, name := range names {
		value, err := from.get(name)
		if err == nil {
			err = to.set(name, value)
		}
		if err != nil {
			return err
		}
		if copied, _ := to.get(name); copied != value {
			return fmt.Errorf("the keychain did not keep a copy of the secret %q", name)
		}
	}
	return nil
}

// ClearKeychain removes every item of this shelf from the keychain. It writes nothing to the home.
func (s Store) ClearKeychain() error {
	shelf := newKeychain(s)
	names, err := shelf.list()
	for _, name := range names {
		if err == nil {
			err = shelf.remove(name)
		}
	}
	return err
}
