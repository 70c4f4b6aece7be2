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
