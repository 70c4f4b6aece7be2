package home

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/redact"
)

// Variables of an Upstream.
const (
	ProjectDir    = "${PROJECT_DIR}"     // the client's project folder
	OwnDir        = "${TOOLFUNNEL_HOME}" // the home itself
	OwnExecutable = "${TOOLFUNNEL_EXE}"  // the toolfunnel that runs it
)

// The codes of an entry that cannot be expanded. The problem's Field is the name of what is missing.
const (
	MissingSecret   problem.Code = "missing-secret"
	MissingVariable problem.Code = "missing-variable"
)

// PassOn is the value in "env" that hands a variable on as it is: also unset, if it is.
func PassOn(name string) string { return "${env:" + name + ":-}" }

// MapText returns a copy of the upstream with every field that may hold
// variables passed through change. The field is "command", "args", "cwd",
// "url", "env", "headers" or "oauth"; the key is a variable's or header's name,
// or for an argument the one before it.
func (u *Upstream) MapText(change func(field, key, text string) string) *Upstream {
	mapped := *u
	mapped.Command = change("command", "", u.Command)
	mapped.Cwd = change("cwd", "", u.Cwd)
	mapped.URL = change("url", "", u.URL)
	mapped.Args = slices.Clone(u.Args)
	mapped.Env = maps.Clone(u.Env)
	mapped.Headers = maps.Clone(u.Headers)
	previous := ""
	for i, arg := range u.Args {
		mapped.Args[i] = change("args", previous, arg)
		previous = arg
	}
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		mapped.Env[name] = change("env", name, u.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(u.Headers)) {
		mapped.Headers[name] = change("headers", name, u.Headers[name])
	}
	if u.OAuth != nil {
		settings := *u.OAuth
		settings.ClientID = change("oauth", "clientId", settings.ClientID)
		settings.ClientSecret = change("oauth", "clientSecret", settings.ClientSecret)
		mapped.OAuth = &settings
	}
	return &mapped
}

// Texts are the values of the fields that MapText passes on.
func (u *Upstream) Texts() (texts []string) {
	u.MapText(func(_, _, text string) string {
		texts = append(texts, text)
		return text
	})
	return texts
}

// EachVariable calls visit with what stands between the braces of each ${...}. Field and key are as in MapText.
func (u *Upstream) EachVariable(visit func(field, key, variable string)) {
	u.MapText(func(field, key, text string) string {
		return ReplaceVariables(text, func(variable string) (string, bool) {
			visit(field, key, variable)
			return "", false
		})
	})
}

// VariesByProject reports whether clients in different projects would launch the upstream differently.
func (u *Upstream) VariesByProject() bool {
	return u.Project == "" && strings.Contains(strings.Join(append(u.Texts(), u.Sandbox.Paths()...), " "), ProjectDir)
}

// ReplaceVariables calls lookup for each ${...} in text, with what is between
// the braces. One that lookup does not know stays as it is.
func ReplaceVariables(text string, lookup func(variable string) (value string, known bool)) string {
	var result strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "${")
		variable, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return result.String() + text
		}
		value, known := lookup(variable)
		if !known {
			value = "${" + variable + "}"
		}
		result.WriteString(before + value)
		text = after
	}
}

// Expand fills in an upstream's variables for a client that works in
// projectDir. The tokens that it comes across become KnownSecrets.
func (h *Home) Expand(ctx context.Context, u *Upstream, projectDir string) (expanded *Upstream, err error) {
	if err := h.MissingBundle(u); err != nil {
		return nil, err
	}
	var fetched []string
	values := map[string]string{}
	expanded = u.MapText(func(field, key, text string) string {
		filled := ReplaceVariables(text, func(variable string) (string, bool) {
			if value, found := values[variable]; found || err != nil { // each prompts a person at most once
				return value, found
			}
			value, known, failure := h.lookup(ctx, variable, cmp.Or(u.Project, projectDir))
			err = failure
			if !known {
				return "", false
			}
			values[variable] = value
			kind, _, _ := strings.Cut(variable, ":")
			if slices.Contains([]string{"secret", "file", "cmd"}, kind) {
				fetched = append(fetched, redact.Declared(key, value)...)
			}
			return value, true
		})
		if field == "command" || field == "cwd" {
			return paths.ExpandTilde(filled)
		}
		return filled
	})
	if err != nil {
		return nil, err
	}
	for name, value := range u.Env {
		if _, set := os.LookupEnv(name); !set && value == PassOn(name) {
			delete(expanded.Env, name)
		}
	}
	expanded.Fetched = fetched
	h.NoteHanded(expanded)
	if u.CAFile != "" {
		expanded.CAFile = h.Path(paths.ExpandTilde(u.CAFile))
	}
	expanded.Cwd, err = filepath.Abs(cmp.Or(expanded.Cwd, h.Dir))
	return expanded, err
}

func (h *Home) lookup(ctx context.Context, variable, projectDir string) (value string, known bool, err error) {
	kind, name, _ := strings.Cut(variable, ":")
	switch kind {
	case "PROJECT_DIR":
		return projectDir, true, nil
	case "TOOLFUNNEL_HOME":
		return h.Dir, true, nil
	case "TOOLFUNNEL_EXE":
		value, err = paths.SmallExecutable()
		return value, true, err
	case "env":
		name, fallback, hasFallback := strings.Cut(name, ":-")
		value, set := os.LookupEnv(name)
		if !set && !hasFallback {
			err = problem.New(MissingVariable, "the environment variable %s is not set", name).WithField(name).
				WithCure("set it where the client starts, or use ${secret:NAME}")
		}
		return cmp.Or(value, fallback), true, err
	case "secret":
		value, err = h.readSecret(name)
		return value, true, err
	case "file":
		value, err = h.readFile(name)
		return value, true, err
	case "cmd":
		value, err = h.readCommand(ctx, name)
		return value, true, err
	}
	return "", false, nil
}
