package clients

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/redact"
)

// tokensIn returns the values in a file's servers that no screen should show.
func tokensIn(file *serverlist.File) (tokens redact.Redactor) {
	for _, entry := range file.Entries() {
		var t translator
		command, args := commandLine(entry.Value)
		u := home.Upstream{
			Args: append(strings.Fields(command), args...), URL: first(entry.Value, urlKeys...).Str,
			Env: t.translateMap("env", first(entry.Value, append(envKeys, "settings")...)), Headers: t.headers(entry.Value),
		}
		u.ReplaceSecrets(func(_, key, secret string) string {
			if key != proc.PrivateEnv && (entry.Name != entryName || !strings.Contains(secret, "${")) {
				tokens = append(tokens, secret)
			}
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

// withCurrentTokens puts into a moved server's entry the tokens that its upstream has now.
func (m *Manager) withCurrentTokens(c *client, file *config, edit serverlist.Edit) serverlist.Edit {
	moved := &Server{Name: edit.Name, entry: gjson.ParseBytes(edit.Entry)}
	m.convert(c, moved)
	if moved.upstream == nil || len(moved.upstream.Credentials()) == 0 {
		return edit
	}
	h, err := home.Open(m.Home)
	if err != nil {
		return edit
	}
	u, err := h.Snapshot().Servers.Find(cmp.Or(file.record.MovedTo[edit.Name], idFor(edit.Name)))
	if err != nil || u.Command != moved.upstream.Command || hostOf(u) != hostOf(moved.upstream) {
		return edit
	}
	u, err = (&secretReader{Store: h.Secrets()}).fill(u)
	if err != nil {
		file.note("It has the token that it was moved with, since the current one cannot be read: %v.", err)
		return edit
	}
	current := credentialsByPlace(u)
	for place, old := range credentialsByPlace(moved.upstream) {
		if now := current[place]; now != "" && now != old {
			if changed, ok := edit.Replacing(old, now); ok {
				edit = changed
				file.note("It has the token that replaced its own in ToolFunnel.")
			}
		}
	}
	return edit
}

func hostOf(u *home.Upstream) string {
	_, rest, _ := strings.Cut(u.URL, "://")
	return rest[:strings.IndexAny(rest+"/", "/?")]
}

// credentialsByPlace names each credential by what it stands for, and its turn among those alike.
func credentialsByPlace(u *home.Upstream) map[string]string {
	found := map[string]string{}
	u.ReplaceCredentials(func(label, credential string) string {
		found[ops.FreeName(label, func(place string) bool { return found[place] != "" })] = credential
		return credential
	})
	return found
}
