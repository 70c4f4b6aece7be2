package home

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
)

// nameOf is what a value, as MapText gives it, goes under: its variable, its header, or the flag before it.
func nameOf(field, key, text string) string {
	isFlagsValue := strings.HasPrefix(key, "-") && !strings.Contains(key, "=") && !strings.HasPrefix(text, "-")
	if field == "args" && !isFlagsValue {
		return ""
	}
	return key
}

// suspects returns the parts of one field that may be secret. Any variable or
// header may be; of an argument or URL, only what looks so.
func suspects(field, key, text string) []redact.Span {
	switch {
	case field == "command", field == "cwd", field == "oauth" && key != "clientSecret":
		return nil
	case field == "env", field == "oauth":
		return []redact.Span{{End: len(text)}}
	case field == "headers":
		return []redact.Span{{Start: len(text) - len(redact.WithoutScheme(text)), End: len(text)}}
	}
	return redact.Suspects(nameOf(field, key, text), text)
}

// ReplaceSecrets returns a copy of the upstream in which replace has had every
// literal value that may be secret. References such as ${secret:NAME} stay.
func (u *Upstream) ReplaceSecrets(replace func(field, key, secret string) string) *Upstream {
	return u.MapText(func(field, key, text string) string {
		return redact.Replace(text, suspects(field, key, text), func(_, secret string) string {
			if onlyRefers(secret) {
				return secret
			}
			return replace(field, key, secret)
		})
	})
}

// ReplaceCredentials is ReplaceSecrets for only what surely is one, so that plain settings stay.
// The label is a word for what it is.
func (u *Upstream) ReplaceCredentials(replace func(label, credential string) string) *Upstream {
	return u.MapText(func(field, key, text string) string {
		if field == "command" || field == "cwd" {
			return text
		}
		return redact.Replace(text, redact.Credentials(nameOf(field, key, text), text), replace)
	})
}

// Credentials lists those that stand in the entry in clear.
func (u *Upstream) Credentials() (found []string) {
	u.ReplaceCredentials(func(_, credential string) string {
		found = append(found, credential)
		return credential
	})
	return found
}

// Suspects lists its Credentials, however plain they look, and each line of a variable that has several.
func (u *Upstream) Suspects() []string {
	found := u.Credentials()
	for _, value := range u.Env {
		if lines := strings.FieldsFunc(value, func(char rune) bool { return char == '\n' || char == '\r' }); len(lines) > 1 {
			found = append(found, lines...)
		}
	}
	return found
}

// onlyRefers reports whether text is variables and no more than an auth scheme or a path around them.
func onlyRefers(text string) bool {
	literal := ReplaceVariables(text, func(variable string) (string, bool) {
		_, fallback, _ := strings.Cut(variable, ":-")
		return fallback, true
	})
	rest := strings.TrimSpace(redact.WithoutScheme(literal))
	return rest == "" || literal != text && rest[0] == '/'
}

// Masked is the upstream as a person's list shows it.
func (u *Upstream) Masked() *Upstream {
	return u.ReplaceSecrets(func(_, _, _ string) string { return redact.Mask })
}

// ForModel is the upstream as a model may see it: with no argument that cannot be told to be harmless.
func (u *Upstream) ForModel() *Upstream {
	masked := u.Masked()
	masked.Args = redact.HarmlessArgs(u.Args)
	if u.URL != "" {
		masked.URL = redact.Harmless("", u.URL)
	}
	return masked
}

// holdsCredentials reports whether a file of the home, as it would be written, has one in clear.
func holdsCredentials(data []byte) bool {
	plain, _ := jsonfile.Standard(slices.Clone(data))
	if servers, err := parseServers(plain); err == nil {
		hasSecret := func(u *Upstream) bool { return !rawjson.Same(u, u.Masked()) }
		if slices.ContainsFunc(servers.Upstreams, hasSecret) {
			return true
		}
	}
	return len(redact.InCode(string(data))) > 0
}

// makePrivate takes a file away from other users before a secret is written to it.
func makePrivate(path string, data []byte) error {
	info, err := os.Stat(path)
	if err != nil || runtime.GOOS == "windows" || info.Mode().Perm()&0o077 == 0 || !holdsCredentials(data) {
		return nil // a new file is private anyway
	}
	return os.Chmod(path, info.Mode().Perm()&0o700)
}
