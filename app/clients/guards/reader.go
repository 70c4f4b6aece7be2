package guards

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/hooks"
)

// Reader reads one client's settings, each file once. It is for one goroutine.
type Reader struct {
	catalog.Machine
	Client *catalog.Client

	remembered map[string]any
}

// NewReader returns a Reader for c.
func NewReader(m catalog.Machine, c *catalog.Client) *Reader { return &Reader{m, c, map[string]any{}} }

// remember finds once what is the same for each of the client's servers.
func remember[T any](r *Reader, key string, find func() T) T {
	if _, known := r.remembered[key]; !known {
		r.remembered[key] = find()
	}
	return r.remembered[key].(T)
}

// A settingsFile is a file that exists. One that cannot be read may hold any guard.
type settingsFile struct {
	path     string
	settings gjson.Result
	err      error
}

// Knows spares the reading of a file that the caller has read.
func (r *Reader) Knows(path string, settings gjson.Result) {
	r.remembered["file "+path] = settingsFile{path: path, settings: settings}
}

func readSettingsFile(path string) settingsFile {
	data, err := os.ReadFile(path)
	if err == nil && filepath.Ext(path) == ".plist" {
		data, err = exec.Command("/usr/bin/plutil", "-convert", "json", "-o", "-", path).Output()
	}
	settings, syntaxErr := serverlist.Read(serverlist.SyntaxOf(path), data)
	return settingsFile{path, settings, cmp.Or(err, syntaxErr)}
}

// find returns the settings files that match pattern below folder.
func (r *Reader) find(folder, pattern string) []settingsFile {
	return remember(r, "files "+folder+"/"+pattern, func() (files []settingsFile) {
		for _, path := range catalog.Glob(folder, pattern) {
			file := remember(r, "file "+path, func() settingsFile { return readSettingsFile(path) })
			if !errors.Is(file.err, fs.ErrNotExist) {
				files = append(files, file)
			}
		}
		return files
	})
}

// Server is one of the client's servers.
type Server struct {
	Name    string
	Entry   gjson.Result // unwrapped
	Path    string       // the user's file that has it, or that governs the project's file which has it
	Project string       // the folder that it is bound to, if any
}

// serverReader gathers the guards on one server.
type serverReader struct {
	*Reader
	*Guards
	Server
	config gjson.Result // what is at Path
}

func (r *Reader) on(s Server) *serverReader {
	reader := &serverReader{Reader: r, Guards: &Guards{client: r.Client, server: s.Name}, Server: s}
	if s.Path != "" {
		reader.each("", s.Path, func(_ string, config gjson.Result) { reader.config = config })
	}
	return reader
}

// Read returns the guards on a server. A pasted one has no Path, and only the guards in its entry.
func (r *Reader) Read(s Server) *Guards {
	reader := r.on(s)
	if s.Path != "" {
		reader.readSwitches()
		reader.readSettings()
		reader.readProjects()
		reader.readPrompts()
	}
	reader.readEntry()
	return reader.Guards
}

// KeepsOff reports whether something outside its entry keeps the client from starting a server.
func (r *Reader) KeepsOff(name, path string) bool {
	reader := r.on(Server{Name: name, Path: path})
	reader.readSwitches()
	return reader.Off
}

func (r *serverReader) readSwitches() {
	for _, list := range r.Client.OffLists {
		r.eachValue(list, func(_ string, names gjson.Result) { r.Off = r.Off || r.listedIn(names) })
	}
	if list := r.Client.AllowList; list != "" && len(r.config.Get(list).Array()) > 0 {
		r.Off = r.Off || !r.listedIn(r.config.Get(list))
	}
	switch r.Client.ID {
	case "claude-code":
		r.claudePolicies(func(source string, policy gjson.Result) { r.Off = r.Off || r.keepsFromStarting(source, policy) })
	case "gemini-cli":
		r.each(r.folder(), "mcp-server-enablement.json", func(_ string, states gjson.Result) {
			r.Off = r.Off || entry.SwitchedOff(states.Get(gjson.Escape(strings.ToLower(r.Name))))
		})
	}
}

// translators read the permission systems that we can rebuild as rules.
var translators = map[string]func(*serverReader){
	"claude-code": (*serverReader).claudeGuards, "codex": (*serverReader).codexGuards,
	"gemini-cli": (*serverReader).geminiGuards, "opencode": (*serverReader).opencodeGuards,
}

// Translates reports whether we can rebuild the permissions of c as rules.
func Translates(c *catalog.Client) bool { return translators[c.ID] != nil }

func (r *serverReader) readSettings() {
	if Translates(r.Client) {
		translators[r.Client.ID](r)
	}
	const everyServer = `(?i)"(mcp(tool)?[_:(]*)?\.?\*|"mcp[^"]*\*[^"]*__`
	for _, rules := range r.Client.Rules {
		r.eachValue(rules, func(path string, value gjson.Result) {
			if value.Exists() && (r.mentioned(value.Raw) || regexp.MustCompile(everyServer).MatchString(value.Raw)) {
				r.stay("%s has rules for it that only %s can apply", path, r.Client.Name)
			}
		})
	}
	for _, setting := range r.Client.Hooks {
		r.eachValue(setting, func(path string, value gjson.Result) {
			if holdsSomething(value) {
				r.stay("%s has hooks or rules that may guard it, and that only %s can apply", path, r.Client.Name)
			}
		})
	}
	if r.Client.EnvFile != "" {
		r.readEnvFile(filepath.Join(r.folder(), r.Client.EnvFile))
	}
}

func (r *serverReader) readEnvFile(path string) {
	data, _ := os.ReadFile(path) // without it there are no more values
	for line := range strings.Lines(string(data)) {
		name, _, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		name = strings.TrimSpace(name)
		if found && strings.Contains(r.Entry.Raw, name+"}") && r.Getenv(name) == "" {
			r.stay("the value of %s is in %s", name, path)
		}
	}
}

func holdsSomething(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return len(value.Get("@values").Array()) > 0
	}
	return value.Type != gjson.Null && value.Type != gjson.False
}

func (r *serverReader) folder() string { return filepath.Dir(r.Path) }

// eachValue calls read with the value of a setting in every file that may have it.
func (r *serverReader) eachValue(setting catalog.Setting, read func(path string, value gjson.Result)) {
	folder, file := r.folder(), setting.File
	if inHome, isElsewhere := strings.CutPrefix(file, "~/"); isElsewhere {
		folder = r.UserHome
		file = inHome
	} else if file == "" {
		file = filepath.Base(r.Path)
	}
	r.each(folder, file, func(path string, settings gjson.Result) { read(path, settings.Get(setting.Path)) })
}

// each calls read with every settings file that matches pattern below folder.
func (r *serverReader) each(folder, pattern string, read func(path string, settings gjson.Result)) {
	for _, file := range r.find(folder, pattern) {
		if file.err != nil {
			r.stay("%s may restrict it, and cannot be read: %v", file.path, file.err)
		} else {
			read(file.path, file.settings)
		}
	}
}

// applyNames applies a pattern over whole tool names, where the client calls this
// server's tools prefix + tool. It reports whether the pattern restricts any.
func (r *serverReader) applyNames(decision hooks.Decision, project, pattern, prefix string) bool {
	if decision == hooks.Allow {
		r.Allowed = append(r.Allowed, toolsAfter(pattern, prefix)...)
		return false
	}
	tools := toolsAfter(widened([]string{pattern})[0], prefix)
	r.restrict(decision, project, tools...)
	return len(tools) > 0
}

func (r *serverReader) listedIn(list gjson.Result) bool {
	return slices.ContainsFunc(entry.Texts(list), func(name string) bool { return strings.EqualFold(name, r.Name) })
}

// mentioned reports whether text holds the server's name as a word of its own.
func (r *serverReader) mentioned(text string) bool {
	words := func(text string) string { return "_" + strings.ToLower(entry.PlainName(text)) + "_" }
	return strings.Contains(words(text), words(r.Name))
}

// mayMatchTools reports whether a hook's matcher may hit a name that starts with prefix. It says no only
// if each alternative plainly names one of the client's own tools, or another server.
func mayMatchTools(matcher, prefix string) bool {
	if strings.TrimSpace(matcher) == "" {
		return true
	}
	names := strings.FieldsFunc(matcher, func(char rune) bool { return strings.ContainsRune("|, ", char) })
	if letters := strings.Join(names, ""); entry.PlainName(letters) == letters { // a list of whole names
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	matcher = regexp.MustCompile(`__\([^()]*\)`).ReplaceAllString(matcher, "__") // a choice among one server's tools
	plainly := regexp.MustCompile(`^[\^(]*(?:[A-Z]|(mcp__[\w-]+?__))`)
	for alternative := range strings.SplitSeq(matcher, "|") {
		found := plainly.FindStringSubmatch(alternative)
		if found == nil || found[1] != "" && strings.HasPrefix(prefix, found[1]) {
			return true
		}
	}
	return false
}
