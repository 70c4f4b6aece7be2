package desktop

import (
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/secrets"
)

// SecretStore is where secrets and sign-ins are kept. Reading it asks no keychain.
type SecretStore struct {
	IsFile bool   `json:"isFile"`
	Key    string `json:"key"` // the file or variable with the file's key
	// InClear names the upstreams in whose entries a token stands.
	InClear []string `json:"inClear"`
}

// SecretStore describes the home's.
func (s Settings) SecretStore() SecretStore {
	store := s.home.Secrets()
	state := SecretStore{IsFile: store.Kind() == secrets.File, Key: store.KeySource()}
	for _, u := range s.home.Snapshot().Servers.Upstreams {
		if len(u.Credentials()) > 0 {
			state.InClear = append(state.InClear, u.ID)
		}
	}
	return state
}

// UseSecretStore moves all secrets and sign-ins to the "keychain" or the "file".
func (s Settings) UseSecretStore(kind string) ([]string, error) {
	return s.write(false, func(o ops.Ops) error {
		_, err := o.UseSecretStore(kind)
		return err
	})
}

// CollectTokens stores the tokens that stand in entries.
func (s Settings) CollectTokens() error {
	_, err := s.ops.CollectTokens(s.ctx)
	return s.changed(err)
}

// Secrets names those in the store. Their values never reach the page.
func (s Settings) Secrets() ([]string, error) { return s.home.Secrets().List() }

// SetSecret stores a value for ${secret:NAME}, and starts the upstreams again that refer to it.
func (s Settings) SetSecret(name, value string, replace bool) error {
	store := s.ops.AddSecret
	if replace {
		store = s.ops.SetSecret
	}
	if err := store(name, value); err != nil {
		return err
	}
	for _, id := range ops.SecretUsers(s.home.Snapshot(), name) {
		s.restart(id)
	}
	return s.changed(nil)
}

// RemoveSecret deletes one from the store, or with dryRun says what needs it.
func (s Settings) RemoveSecret(name string, dryRun bool) ([]string, error) {
	return s.write(dryRun, func(o ops.Ops) error { return o.RemoveSecret(name) })
}
