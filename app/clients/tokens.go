package clients

import (
	"fmt"
	"slices"
	"strings"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/redact"
)

// withSecrets returns u with its credentials replaced by references to the
// keychain, and the values to store there under names that are not taken.
func withSecrets(u *home.Upstream, taken map[string]bool) (*home.Upstream, map[string]string) {
	values := map[string]string{}
	names := map[string]string{}
	return u.ReplaceCredentials(func(label, token string) string {
		if names[token] == "" {
			name := unique(u.ID+"."+plainName(label), func(name string) bool { return taken[name] })
			names[token] = name
			taken[name] = true
			values[name] = token
		}
		return "${secret:" + names[token] + "}"
	}), values
}

// tokensIn returns the values in a file's servers that no screen should show.
func tokensIn(file *serverlist.File) (tokens redact.Redactor) {
	for _, entry := range file.Entries() {
		var t translator
		command, args := commandLine(entry.Value)
		u := home.Upstream{
			Args: append(strings.Fields(command), args...), URL: first(entry.Value, urlKeys...).Str,
			Env: t.translateMap(first(entry.Value, append(envKeys, "settings")...)), Headers: t.headers(entry.Value),
		}
		u.ReplaceSecrets(func(_, _, secret string) string {
			tokens = append(tokens, secret)
			return secret
		})
	}
	return tokens
}

// tokensInText finds the credentials among a client's other settings.
func tokensInText(text string) (tokens redact.Redactor) {
	for line := range strings.Lines(text) {
		for _, span := range slices.Concat(redact.InCode(line), redact.Credentials("", " "+line[1:])) {
			tokens = append(tokens, line[span.Start:span.End])
		}
	}
	return tokens
}

// unique numbers name if it is taken.
func unique(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprint(name, "-", n)
	}
	return free
}
