package entry

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/shell"
	"toolfunnel/mcp/oauth"
)

// Upstream translates an entry of c, or says why it cannot. project is the folder that the server is bound to, if any.
func Upstream(m catalog.Machine, c *catalog.Client, id, project string, entry gjson.Result) (*home.Upstream, error) {
	t := translator{Machine: m, dialect: c.Variables, project: cmp.Or(project, home.ProjectDir)}
	for _, feature := range unsupported {
		if value := entry.Get(feature.field); value.String() != "" && value.Type != gjson.False {
			return nil, errors.New(feature.reason)
		}
	}
	u := &home.Upstream{ID: id, Description: entry.Get("description").Str, Enabled: new(!SwitchedOff(entry))}
	if t.project != home.ProjectDir {
		u.Project = t.project
	}
	readLimits(u, entry, c)
	t.ownEnv = t.translateMap("env", Env(entry))
	for _, name := range passedNames(entry) {
		if t.ownEnv[name] == "" {
			t.ownEnv[name] = home.PassOn(name)
		}
	}

	command, args := CommandLine(entry)
	switch address := URL(entry); {
	case command != "":
		t.readCommand(u, command, args)
		u.Cwd = t.workingFolder(t.translate("cwd", First(entry, "cwd", "working_directory").Str))
	case address != "":
		u.URL = t.translate("url", address)
		u.Headers = t.headers(entry)
		u.OAuth = t.signIn(entry)
		var err error
		u.Transport, err = remoteTransport(entry, address, c.BareURL)
		if err != nil {
			return nil, err
		}
	case entry.Get("settings").Exists():
		return nil, errors.New("an extension of the client provides it")
	default:
		return nil, errors.New("it has neither a command nor a URL")
	}
	return u, cmp.Or(t.problem, u.Validate())
}

// Environ is the variables that c gives a server for the "env" of its entry, each as NAME=VALUE.
func Environ(m catalog.Machine, c *catalog.Client, entry gjson.Result) (pairs []string) {
	t := translator{Machine: m, dialect: c.Variables}
	for name, value := range t.translateMap("env", Env(entry)) {
		pairs = append(pairs, name+"="+home.ReplaceVariables(value, func(variable string) (string, bool) {
			reference, isEnv := strings.CutPrefix(variable, "env:")
			name, fallback, _ := strings.Cut(reference, ":-")
			return cmp.Or(m.Getenv(name), fallback), isEnv
		}))
	}
	return pairs
}

// splitCommand takes apart a whole command line given as the command, which
// some clients accept. A path that holds spaces stays whole.
func splitCommand(command string) (string, []string) {
	words, err := shell.Split(command)
	start, _, _ := strings.Cut(command, " ")
	startsPath := strings.ContainsAny(start, `/\`) && start[0] != '"' && !paths.Exists(paths.ExpandTilde(start))
	if err != nil || len(words) < 2 || paths.Exists(command) || startsPath {
		return command, nil
	}
	return words[0], words[1:]
}

func (t *translator) readCommand(u *home.Upstream, command string, args []string) {
	if len(args) == 0 || !strings.ContainsAny(command, `/\`) {
		var inner []string
		command, inner = splitCommand(command)
		args = append(inner, args...)
	}
	u.Transport = home.Stdio
	u.Command = t.translate("command", command)
	u.Env = t.ownEnv
	for _, arg := range args {
		u.Args = append(u.Args, t.translate("args", arg))
	}
}

func (t *translator) translateMap(field string, object gjson.Result) map[string]string {
	values := map[string]string{}
	for key, value := range object.Map() {
		if value.Type != gjson.Null {
			values[key] = t.translate(field, text(value))
		}
	}
	return values
}

// workingFolder is the project's unless the entry names another, because that
// is where clients start their servers.
func (t *translator) workingFolder(cwd string) string {
	switch {
	case isAbsolute(cwd) || strings.HasPrefix(cwd, "${"):
		return cwd
	case path.Clean(cwd) == ".":
		return t.project
	}
	return t.project + "/" + path.Clean(cwd)
}

func (t *translator) headers(entry gjson.Result) map[string]string {
	headers := t.translateMap("headers", First(entry, headerKeys...))
	for name, variable := range entry.Get("env_http_headers").Map() {
		headers[name] = home.PassOn(variable.Str)
	}
	if variable := First(entry, bearerVariableKeys...).Str; variable != "" {
		format := cmp.Or(entry.Get("api_key_format").Str, "Bearer {token}")
		name := cmp.Or(entry.Get("api_key_header").Str, "Authorization")
		headers[name] = strings.ReplaceAll(t.translate("headers", format), "{token}", "${env:"+variable+"}")
	}
	if key := First(entry, "apiKey", "bearerToken").Str; key != "" {
		headers["Authorization"] = "Bearer " + t.translate("headers", key)
	}
	return headers
}

// signIn keeps the scopes, without which a sign-in would ask for more, and a client that was registered by hand.
func (t *translator) signIn(entry gjson.Result) *oauth.Settings {
	settings := oauth.Settings{
		Scopes:       strings.Fields(strings.Join(Texts(First(entry, scopeKeys...)), " ")),
		ClientID:     t.translate("oauth", First(entry, clientIDKeys...).Str),
		ClientSecret: t.translate("oauth", First(entry, clientSecretKeys...).Str),
	}
	if settings.ClientID == "" {
		if len(settings.Scopes) == 0 {
			return nil
		}
		return &oauth.Settings{Scopes: settings.Scopes}
	}
	if !t.dialect.IsPasted {
		t.refuse("it signs in with an OAuth client that is registered for this AI client")
	}
	settings.CallbackPort = int(entry.Get("oauth.callbackPort").Int())
	settings.RedirectURI = entry.Get("oauth.redirectUri").Str
	return &settings
}

func remoteTransport(entry gjson.Result, address, bare string) (string, error) {
	kind := strings.ToLower(cmp.Or(First(entry, "type", "transportType").Str, entry.Get("transport").Str))
	address, _, _ = strings.Cut(address, "?")
	switch {
	case strings.Contains(kind, "http") || kind == "streamable" || entry.Get("httpUrl").Exists():
		return home.HTTP, nil
	case kind != "" && kind != "sse" && kind != "remote":
		return "", fmt.Errorf("ToolFunnel has no %q transport", kind)
	case kind == "sse" || strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse"):
		return home.SSE, nil
	}
	return cmp.Or(bare, home.HTTP), nil
}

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
