package clients

import (
	"slices"
	"strings"
)

// environment is how much of its own environment a client gives a server.
type environment int

const (
	basics    environment = iota // also assumed where a client's habit is not known
	noSecrets                    // all but variables with names like a credential's
	everything
)

var basicVariables = []string{
	"HOME", "PATH", "LANG", "TMPDIR", "LOGNAME", "USER", "SHELL", "TERM",
	"APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP",
	"USERNAME", "USERPROFILE",
}

func (e environment) passes(name string) bool {
	name = strings.ToUpper(name)
	switch e {
	case basics:
		return slices.Contains(basicVariables, name)
	case noSecrets:
		return !slices.ContainsFunc([]string{
			"TOKEN", "SECRET", "PASSWORD", "KEY", "AUTH", "CREDENTIAL",
		}, func(word string) bool {
			return strings.Contains(name, word)
		})
	}
	return true
}
