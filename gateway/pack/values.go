package pack

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/redact"
)

// The kinds of Value.
const (
	Secret    = "secret"
	File      = "file"
	Directory = "directory"
)

// Value is something that the recipient supplies, as an environment variable.
type Value struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Kind        string `json:"kind"`
	Required    bool   `json:"required"` // an upstream that is switched on needs it
}

// Every system sets these, or their like.
var systemVariables = []string{
	"HOME", "USER", "USERNAME", "USERPROFILE", "PATH", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "TMPDIR", "PWD", "SHELL",
}

// supply names the values that stay behind.
type supply struct {
	list       []Value
	keep, kept []string
	names      map[string]string // by what they stand for
	literals   []string          // surely secret, and so to be found in no file
	keychain   []string          // the names in ${secret:NAME}
}

func variableName(text string) string {
	name := strings.Trim(regexp.MustCompile(`[^A-Z0-9]+`).ReplaceAllString(strings.ToUpper(text), "_"), "_")
	if name == "" || name[0] <= '9' {
		return "MCP_" + name
	}
	return name
}

// nameFor starts a name with the upstream's id, so that a variable which the
// recipient has for another purpose is not sent to this server.
func (s *supply) nameFor(u *home.Upstream, word, standsFor string) string {
	if name, known := s.names[standsFor]; known {
		return name
	}
	base := variableName(word)
	if prefix := variableName(u.ID) + "_"; !strings.HasPrefix(base, prefix) {
		base = variableName(u.ID + "_" + word)
	}
	name := base
	for n := 2; s.index(name) >= 0 || slices.Contains(s.kept, name); n++ {
		name = fmt.Sprint(base, "_", n)
	}
	if s.names == nil {
		s.names = map[string]string{}
	}
	s.names[standsFor] = name
	return name
}

func (s *supply) index(name string) int {
	return slices.IndexFunc(s.list, func(v Value) bool { return v.Name == name })
}

func (s *supply) add(value Value) {
	if at := s.index(value.Name); at >= 0 {
		s.list[at].Required = s.list[at].Required || value.Required
	} else {
		s.list = append(s.list, value)
	}
}

// replace returns the reference that takes the place of a literal.
func (s *supply) replace(u *home.Upstream, field, key, kind, literal string) string {
	description, word := role(field, key, kind)
	name := s.nameFor(u, word, strings.Join([]string{u.ID, word, literal}, "\x00"))
	if slices.Contains(s.keep, name) {
		s.kept = append(s.kept, name)
		return literal
	}
	if kind == Secret && (field != "env" && field != "headers" || redact.HintsAtSecret(key)) {
		s.literals = append(s.literals, literal)
	}
	s.add(Value{Name: name, Description: description + " of the server " + u.ID, Kind: kind, Required: u.IsEnabled()})
	return "${env:" + name + "}"
}

// references lists the variables that text already refers to. The keychain stays behind, so its secrets become
// variables too.
func (s *supply) references(u *home.Upstream, text string) string {
	return home.ReplaceVariables(text, func(variable string) (string, bool) {
		source, name, _ := strings.Cut(variable, ":")
		name, _, hasDefault := strings.Cut(name, ":-")
		value := Value{
			Name: name, Description: fmt.Sprintf("%s, for the server %s", name, u.ID), Kind: Secret,
			Required: u.IsEnabled() && !hasDefault,
		}
		switch {
		case source == "secret":
			s.keychain = append(s.keychain, name)
			value.Name = s.nameFor(u, name, variable)
			s.add(value)
			return "${env:" + value.Name + "}", true
		case source == "env" && !slices.Contains(systemVariables, strings.ToUpper(name)):
			s.add(value)
		}
		return "", false
	})
}
