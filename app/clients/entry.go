package clients

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/shell"
	"toolfunnel/mcp/oauth"
)

// One reader serves every client and pasted snippets: their names for a field
// differ, but none gives another's name a different meaning.

// serverEntries leaves out what is not a server of the user's: ourselves, and
// Goose's own extensions.
func serverEntries(file *serverlist.File) []serverlist.Entry {
	return slices.DeleteFunc(file.Entries(), func(e serverlist.Entry) bool {
		return isToolFunnel(e) || slices.Contains([]string{"builtin", "platform"}, e.Value.Get("type").Str)
	})
}

// isToolFunnel recognises any version of this gateway, under any name.
func isToolFunnel(entry serverlist.Entry) bool {
	command, args := commandLine(entry.Value)
	if strings.EqualFold(entry.Name, entryName) || startsUs(command, args) {
		return true
	}
	for _, word := range append(args, first(entry.Value, urlKeys...).Str) {
		name, _, _ := strings.Cut(word, "@")
		address, err := url.Parse(word)
		if name == entryName && slices.Contains([]string{"npx", "bunx", "cmd"}, programName(command)) ||
			programName(word) == "toolfunnel.js" ||
			err == nil && address.Port() == strconv.Itoa(home.DefaultHTTPPort) &&
				slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, address.Hostname()) {
			return true
		}
	}
	return false
}

// first returns the first of these fields that has a value, in the entry or in
// the "transport" object that Cline may nest them in.
func first(entry gjson.Result, keys ...string) gjson.Result {
	for _, parent := range []gjson.Result{entry.Get("transport"), entry} {
		for _, key := range keys {
			if value := parent.Get(key); parent.IsObject() && value.Type != gjson.Null {
				return value
			}
		}
	}
	return gjson.Result{}
}

// text keeps a number as it was spelled.
func text(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.String()
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, text(item))
	}
	return all
}

func commandLine(entry gjson.Result) (command string, args []string) {
	switch value := first(entry, "command", "cmd"); {
	case value.IsObject():
		return value.Get("path").Str, texts(value.Get("args"))
	case value.IsArray() && len(value.Array()) > 0:
		words := texts(value)
		return words[0], words[1:]
	default:
		return value.Str, texts(first(entry, "args"))
	}
}

func switchedOff(entry gjson.Result) bool {
	says := func(kind gjson.Type, paths ...string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return entry.Get(path).Type == kind })
	}
	return says(gjson.True, "disabled", "disable") || says(gjson.False, "enabled", "active", "anythingllm.autoStart")
}

// splitCommand takes apart a whole command line given as the command, which
// some clients accept. A path that holds spaces stays whole.
func splitCommand(command string) (string, []string) {
	words, err := shell.Split(command)
	first, _, _ := strings.Cut(command, " ")
	startsPath := strings.ContainsAny(first, `/\`) && first[0] != '"' && !exists(paths.ExpandTilde(first))
	if err != nil || len(words) < 2 || exists(command) || startsPath {
		return command, nil
	}
	return words[0], words[1:]
}

// readEntry turns a client's entry into an upstream, or says why it cannot.
func (t *translator) readEntry(c *client, id string, entry gjson.Result) (*home.Upstream, error) {
	for _, feature := range unsupported {
		if value := entry.Get(feature.field); value.String() != "" && value.Type != gjson.False {
			return nil, errors.New(feature.reason)
		}
	}
	u := &home.Upstream{ID: id, Description: entry.Get("description").Str, Enabled: new(!switchedOff(entry))}
	if t.project != home.ProjectDir {
		u.Project = t.project
	}
	readLimits(u, entry, c)
	t.ownEnv = t.translateMap("env", first(entry, envKeys...))
	for _, listed := range entry.Get(passByList).Array() {
		if name := cmp.Or(listed.Get("name").Str, listed.Str); t.ownEnv[name] == "" {
			t.ownEnv[name] = home.PassOn(name)
		}
	}

	command, args := commandLine(entry)
	switch address := first(entry, urlKeys...).Str; {
	case command != "":
		t.readCommand(u, command, args)
		u.Cwd = t.workingFolder(t.translate("cwd", first(entry, "cwd", "working_directory").Str))
	case address != "":
		u.URL = t.translate("url", address)
		u.Headers = t.headers(entry)
		u.OAuth = t.signIn(entry)
		var err error
		u.Transport, err = remoteTransport(entry, address, c.bareURL)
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
	headers := t.translateMap("headers", first(entry, headerKeys...))
	for name, variable := range entry.Get("env_http_headers").Map() {
		headers[name] = home.PassOn(variable.Str)
	}
	if variable := first(entry, bearerVariableKeys...).Str; variable != "" {
		format := cmp.Or(entry.Get("api_key_format").Str, "Bearer {token}")
		name := cmp.Or(entry.Get("api_key_header").Str, "Authorization")
		headers[name] = strings.ReplaceAll(t.translate("headers", format), "{token}", "${env:"+variable+"}")
	}
	if key := first(entry, "apiKey", "bearerToken").Str; key != "" {
		headers["Authorization"] = "Bearer " + t.translate("headers", key)
	}
	return headers
}

// signIn keeps the scopes, without which a sign-in would ask for more, and a client that was registered by hand.
func (t *translator) signIn(entry gjson.Result) *oauth.Settings {
	settings := oauth.Settings{
		Scopes:       strings.Fields(strings.Join(texts(first(entry, scopeKeys...)), " ")),
		ClientID:     t.translate("oauth", first(entry, clientIDKeys...).Str),
		ClientSecret: t.translate("oauth", first(entry, clientSecretKeys...).Str),
	}
	if settings.ClientID == "" {
		if len(settings.Scopes) == 0 {
			return nil
		}
		return &oauth.Settings{Scopes: settings.Scopes}
	}
	if !t.dialect.isPasted {
		t.refuse("it signs in with an OAuth client that is registered for this AI client")
	}
	settings.CallbackPort = int(entry.Get("oauth.callbackPort").Int())
	settings.RedirectURI = entry.Get("oauth.redirectUri").Str
	return &settings
}

func remoteTransport(entry gjson.Result, address, bare string) (string, error) {
	kind := strings.ToLower(cmp.Or(first(entry, "type", "transportType").Str, entry.Get("transport").Str))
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
