package entry

import (
	"strings"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/proc"
)

// TokensIn returns the values in a file's servers that no screen should show.
func TokensIn(file *serverlist.File) (tokens []string) {
	for _, entry := range file.AllEntries() {
		var t translator
		command, args := CommandLine(entry.Value)
		u := home.Upstream{
			Args: append(strings.Fields(command), args...), URL: URL(entry.Value),
			Env: t.translateMap("env", First(entry.Value, append(envKeys, "settings")...)), Headers: t.headers(entry.Value),
		}
		u.ReplaceSecrets(func(_, key, secret string) string {
			if key != proc.PrivateEnv && (entry.Name != OurName || !strings.Contains(secret, "${")) {
				tokens = append(tokens, secret)
			}
			return secret
		})
	}
	return tokens
}
