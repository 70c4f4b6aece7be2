package clients

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/secrets"
)

// keychain is the home's keychain for the length of one import. It is asked only
// when a secret is involved, since that can open a prompt to unlock it.
type keychain struct {
	secrets.Store
	taken   map[string]bool // the names in use; nil until they are needed
	missing error           // why there is no keychain
}

func (k *keychain) open() error {
	if k.taken == nil {
		var names []string
		names, k.missing = k.List()
		k.taken = map[string]bool{}
		for _, name := range names {
			k.taken[name] = true
		}
	}
	return k.missing
}

// fill returns u with the values of its stored secrets, for comparing.
func (k *keychain) fill(u *home.Upstream) (filled *home.Upstream, err error) {
	filled = u.MapText(func(_, _, text string) string {
		return home.ReplaceVariables(text, func(variable string) (string, bool) {
			name, isSecret := strings.CutPrefix(variable, "secret:")
			if !isSecret {
				return "", false
			}
			value, problem := "", k.open()
			if problem == nil {
				value, problem = k.Get(name)
			}
			if !errors.Is(problem, secrets.ErrNotFound) {
				err = cmp.Or(err, problem)
			}
			return value, problem == nil
		})
	})
	return filled, err
}

// takeTokens returns the server's upstream with references in place of its
// credentials, and the values to store. With no keychain they stay in the entry.
func (k *keychain) takeTokens(s *Server) (*home.Upstream, map[string]string) {
	if _, tokens := withSecrets(s.upstream, map[string]bool{}); len(tokens) == 0 {
		return s.upstream, nil
	}
	if k.open() != nil {
		s.note("There is no keychain, so its token stays in plain text, in %s.", home.ServersFile)
		return s.upstream, nil
	}
	u, tokens := withSecrets(s.upstream, k.taken)
	for name := range tokens {
		s.Secrets = append(s.Secrets, name)
	}
	slices.Sort(s.Secrets)
	return u, tokens
}
