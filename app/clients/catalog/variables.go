package catalog

import (
	"slices"
	"strings"
)

// Dialect is the way in which a client writes variables.
type Dialect struct {
	Syntax   string   // a pattern for one variable
	Unset    Unset    // what one becomes that is not set
	Skips    []string // the fields in which the client fills in none
	Commands string   // a pattern for a value that has the client run something; we never do
	IsPasted bool     // any that a README may use, and our own
}

// Unset is what a client makes of a variable that has no value.
type Unset int

// The ways to treat one.
const (
	UnsetFails      Unset = iota
	UnsetIsEmpty          // everywhere
	UnsetIsLeft           // as it was written
	UnsetEmptyInEnv       // and left as it was written elsewhere
)

const (
	editorSyntax   = `\$\{(?:[a-zA-Z]+:[^-}][^}]*|userHome|workspaceFolder\w*|workspaceRoot|pathSeparator|/)\}`
	bracedSyntax   = `\$\{[A-Za-z_]\w*(?::-[^}]*)?\}`
	bareSyntax     = `\$[A-Za-z_]\w*`
	percentSyntax  = `^%[A-Za-z_]\w*%`
	opencodeSyntax = `\{(?:env|file):[^}]+\}`
	continueSyntax = `\$\{\{[^}]*\}\}`
	bangCommand    = `^![^!]`
)

var (
	editorVariables   = Dialect{Syntax: editorSyntax, Unset: UnsetIsEmpty}
	ecaVariables      = Dialect{Syntax: editorSyntax + "|" + bracedSyntax + "|" + bareSyntax, Unset: UnsetIsEmpty}
	bracedVariables   = Dialect{Syntax: bracedSyntax, Unset: UnsetIsLeft}
	shellVariables    = Dialect{Syntax: bracedSyntax + "|" + bareSyntax + "|" + percentSyntax, Unset: UnsetEmptyInEnv}
	qwenVariables     = Dialect{Syntax: `\$\{\w+\}|` + bareSyntax, Unset: UnsetIsLeft}
	droidVariables    = Dialect{Syntax: bracedSyntax, Unset: UnsetIsLeft, Skips: []string{"command", "args"}}
	opencodeVariables = Dialect{Syntax: opencodeSyntax, Unset: UnsetIsEmpty}
	continueVariables = Dialect{Syntax: continueSyntax}
	hermesVariables   = Dialect{Syntax: editorSyntax + "|" + bracedSyntax, Unset: UnsetIsLeft}
	forgeVariables    = Dialect{
		Syntax: `\{\{ *\.env\.\w+ *\}\}`, Unset: UnsetIsEmpty, Skips: []string{"command", "args", "env"},
	}
	crushVariables  = Dialect{Syntax: bracedSyntax + "|" + bareSyntax, Unset: UnsetIsEmpty, Commands: "\\$\\(|`"}
	ohMyPiVariables = Dialect{Syntax: bracedSyntax, Unset: UnsetIsLeft, Commands: bangCommand}
	piVariables     = Dialect{Syntax: bracedSyntax + `|\$env:\w+`, Unset: UnsetIsEmpty, Commands: bangCommand}
	// Only capitals count after a bare $, which a password may hold too.
	pastedVariables = Dialect{IsPasted: true, Commands: `\$\(`, Syntax: continueSyntax + "|" + editorSyntax + "|" +
		bracedSyntax + "|" + opencodeSyntax + `|\$env:\w+|\B\$[A-Z_][A-Z0-9_]+\b|\$\(pwd\)|` + percentSyntax}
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
