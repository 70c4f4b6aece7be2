package catalog

import (
	"slices"
	"strings"
)

// Environment is how much of its own environment a client gives a server.
type Environment int

const (
	basics    Environment = iota // also assumed where a client's way is not known
	noSecrets                    // all but variables with names like a credential's
	everything
)

var basicVariables = []string{
	"HOME", "PATH", "LANG", "TMPDIR", "LOGNAME", "USER", "SHELL", "TERM",
	"APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP",
	"USERNAME", "USERPROFILE",
}

// Passes reports whether a server inherits the variable.
func (e Environment) Passes(name string) bool {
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
