package clients

import (
	"cmp"
	"errors"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/secrets"
)

// secretReader is the home's secret store for the length of one import. It is asked
// only when a secret is involved, since that can open a prompt to unlock it.
type secretReader struct {
	secrets.Store
	unavailable error // once it is, it is not waited for again
}

func (k *secretReader) get(name string) (string, error) {
	if k.unavailable != nil {
		return "", k.unavailable
	}
	value, err := k.Get(name)
	if problem.Is(err, secrets.Unavailable) {
		k.unavailable = err
	}
	return value, err
}

// fill returns u with the values of its stored secrets, for comparing.
func (k *secretReader) fill(u *home.Upstream) (filled *home.Upstream, err error) {
	filled = u.MapText(func(_, _, text string) string {
		return home.ReplaceVariables(text, func(variable string) (string, bool) {
			name, isSecret := strings.CutPrefix(variable, "secret:")
			if !isSecret {
				return "", false
			}
			value, failure := k.get(name)
			if !errors.Is(failure, secrets.ErrNotFound) {
				err = cmp.Or(err, failure)
			}
			return value, failure == nil
		})
	})
	return filled, err
}
