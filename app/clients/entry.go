package clients

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/shell"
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

var (
	urlKeys = []string{"httpUrl", "url", "serverUrl", "uri"}
	envKeys = []string{"env", "environment", "envs", "command.env"}
)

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
	return entry.Get("disabled").Type == gjson.True || entry.Get("enabled").Type == gjson.False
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

// unsupported names the fields that a server cannot work without, and that
// ToolFunnel cannot take over.
var unsupported = []struct{ field, reason string }{
	{"envFile", "it loads an envFile; put those variables in its env first"},
	{"env_keys.0", "the values of its env_keys are in Goose's own secret store"},
	{"headersHelper", "its headers come from a headersHelper program"},
	{"uses", "it is a block that Continue fetches from its hub"},
	{"sandboxEnabled", "the client runs it in a sandbox"},
	{"[auth.CLIENT_ID,oauth.clientId,oauth.client_id].0",
		"it signs in with an OAuth client that is registered for this AI client"},
	{"targetAudience", "it signs in with the client's Google credentials"},
}

// readEntry turns a client's entry into an upstream, or says why it cannot.
func (t *translator) readEntry(id string, entry gjson.Result, timeoutUnit time.Duration) (*home.Upstream, error) {
	for _, feature := range unsupported {
		if value := entry.Get(feature.field); value.String() != "" && value.Type != gjson.False {
			return nil, errors.New(feature.reason)
		}
	}
	u := &home.Upstream{ID: id, Description: entry.Get("description").Str, Enabled: new(!switchedOff(entry))}
	if t.project != home.ProjectDir {
		u.Project = t.project
	}
	u.TimeoutMs = cmp.Or(milliseconds(entry.Get("tool_timeout_sec"), time.Second),
		milliseconds(entry.Get("timeout"), timeoutUnit))
	u.StartTimeoutMs = cmp.Or(milliseconds(entry.Get("startup_timeout_sec"), time.Second),
		milliseconds(entry.Get("startup_timeout_ms"), time.Millisecond))
	t.ownEnv = t.translateMap(first(entry, envKeys...))

	command, args := commandLine(entry)
	switch address := first(entry, urlKeys...).Str; {
	case command != "":
		if len(args) == 0 {
			command, args = splitCommand(command)
		}
		u.Transport = home.Stdio
		u.Command = t.translate(command)
		u.Env = t.ownEnv
		for _, arg := range args {
			u.Args = append(u.Args, t.translate(arg))
		}
		u.Cwd = t.workingFolder(t.translate(first(entry, "cwd").Str))
	case address != "":
		u.URL = t.translate(address)
		u.Headers = t.headers(entry)
		var err error
		u.Transport, err = remoteTransport(entry, address)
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

func milliseconds(value gjson.Result, unit time.Duration) float64 {
	return min(max(value.Float()*float64(unit.Milliseconds()), 0), math.MaxInt32)
}

func (t *translator) translateMap(object gjson.Result) map[string]string {
	values := map[string]string{}
	for key, value := range object.Map() {
		if value.Type != gjson.Null {
			values[key] = t.translate(text(value))
		}
	}
	return values
}

// workingFolder is the project's unless the entry names another, because that
// is where clients start their servers.
func (t *translator) workingFolder(cwd string) string {
	windowsPath := len(cwd) > 1 && (cwd[1] == ':' || cwd[0] == '\\')
	switch {
	case path.IsAbs(cwd) || windowsPath || strings.HasPrefix(cwd, "${") || strings.HasPrefix(cwd, "~"):
		return cwd
	case path.Clean(cwd) == ".":
		return t.project
	}
	return t.project + "/" + path.Clean(cwd)
}

func (t *translator) headers(entry gjson.Result) map[string]string {
	headers := t.translateMap(first(entry, "headers", "http_headers", "requestOptions.headers", "requestInit.headers"))
	for name, variable := range entry.Get("env_http_headers").Map() {
		headers[name] = "${env:" + variable.Str + "}"
	}
	if variable := entry.Get("bearer_token_env_var").Str; variable != "" {
		headers["Authorization"] = "Bearer ${env:" + variable + "}"
	}
	if key := entry.Get("apiKey").Str; key != "" {
		headers["Authorization"] = "Bearer " + t.translate(key)
	}
	return headers
}

func remoteTransport(entry gjson.Result, address string) (string, error) {
	kind := strings.ToLower(cmp.Or(first(entry, "type", "transportType").Str, entry.Get("transport").Str))
	address, _, _ = strings.Cut(address, "?")
	switch {
	case strings.Contains(kind, "http") || entry.Get("httpUrl").Exists():
		return home.HTTP, nil
	case kind != "" && kind != "sse" && kind != "remote":
		return "", fmt.Errorf("ToolFunnel has no %q transport", kind)
	case kind == "sse" || strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse"):
		return home.SSE, nil
	}
	return home.HTTP, nil
}
