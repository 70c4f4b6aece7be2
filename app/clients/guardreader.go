package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/hooks"
)

// guardReader reads one client's settings for guards on one server.
type guardReader struct {
	*guards
	*Manager
	server  string
	entry   gjson.Result
	folders []string     // of all the files that the client merges
	project string       // the folder that the server is bound to, if any
	folder  string       // of the client's own file
	path    string       // the client's own file
	config  gjson.Result // what is in it
	cache   map[string]gjson.Result
}

// each calls read with every settings file that matches pattern below folder.
// One that does not parse may hold any guard.
func (r *guardReader) each(folder, pattern string, read func(path string, settings gjson.Result)) {
	for _, path := range glob(folder, pattern) {
		settings, known := r.cache[path]
		if !known {
			data, err := os.ReadFile(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err == nil && filepath.Ext(path) == ".plist" {
				data, err = exec.Command("/usr/bin/plutil", "-convert", "json", "-o", "-", path).Output()
			}
			if err == nil {
				settings, err = serverlist.Read(syntaxOf(path), data)
			}
			if err != nil {
				r.lose("%s may restrict it, and cannot be read: %v", path, err)
				continue
			}
			r.cache[path] = settings
		}
		read(path, settings)
	}
}

func syntaxOf(path string) serverlist.Syntax {
	switch filepath.Ext(path) {
	case ".toml":
		return serverlist.TOML
	case ".yaml", ".yml":
		return serverlist.YAML
	}
	return serverlist.JSON
}

func (r *guardReader) lose(format string, args ...any) {
	r.lost = append(r.lost, fmt.Sprintf(format, args...))
}

func (r *guardReader) stay(format string, args ...any) {
	r.stays = append(r.stays, fmt.Sprintf(format, args...))
}

// applyNames applies a pattern over whole tool names, where the client calls this
// server's tools prefix + tool. It reports whether the pattern concerns any.
func (r *guardReader) applyNames(decision hooks.Decision, pattern, prefix string) bool {
	if decision == hooks.Allow {
		r.allowed = append(r.allowed, toolsAfter(pattern, prefix)...)
		return false
	}
	tools := toolsAfter(widened([]string{pattern})[0], prefix)
	r.restrict(decision, tools...)
	return len(tools) > 0
}

// mayMatch reports whether a hook's matcher may hit a tool of this server, however a client spells its name.
func (r *guardReader) mayMatch(matcher string) bool {
	name := plainName(r.server)
	return r.mentioned(matcher) || mayMatchTools(matcher, "mcp__"+name+"__") || mayMatchTools(matcher, "mcp_"+name+"_")
}

// mentioned reports whether text holds the server's name as a word of its own.
func (r *guardReader) mentioned(text string) bool {
	words := func(text string) string { return "_" + strings.ToLower(plainName(text)) + "_" }
	return strings.Contains(words(text), words(r.server))
}

// foreignHooks looks for hooks that speak the client's own protocol.
func (r *guardReader) foreignHooks(events ...string) func(string, gjson.Result) {
	return func(path string, settings gjson.Result) {
		for _, event := range events {
			concerns := func(hook gjson.Result) bool {
				return r.mayMatch(hook.Get("matcher").Str) || strings.Contains(strings.ToLower(event), "mcp")
			}
			if slices.ContainsFunc(append(settings.Get("hooks."+event).Array(), settings.Get(event).Array()...), concerns) {
				r.lose("a %s hook in %s guards it, and cannot run in the gateway", event, path)
			}
		}
	}
}

// foreignRules looks for rules in a form that we do not rebuild, which name the server or every server.
func (r *guardReader) foreignRules(keys ...string) func(string, gjson.Result) {
	everyServer := regexp.MustCompile(`(?i)"(mcp[_:(]*)?\.?\*`)
	return func(path string, settings gjson.Result) {
		for _, key := range keys {
			if rules := settings.Get(key).Raw; r.mentioned(rules) || everyServer.MatchString(rules) {
				r.lose("%s in %s restricts it, which the gateway cannot take over", strings.ReplaceAll(key, `\`, ""), path)
			}
		}
	}
}

// namedIn is the guards of a client that keeps foreign rules under these keys of its own file.
func namedIn(keys ...string) func(*guardReader) {
	return func(r *guardReader) { r.foreignRules(keys...)(r.path, r.config) }
}

// keepsOff reports whether something outside its entry keeps c from starting the server called name.
// config is what the client's file at path holds.
func (m *Manager) keepsOff(c *client, path string, config gjson.Result, name string) bool {
	lists := func(key string) bool {
		return slices.ContainsFunc(texts(config.Get(key)), func(other string) bool { return strings.EqualFold(name, other) })
	}
	r := guardReader{
		guards: new(guards), Manager: m, server: name, folder: filepath.Dir(path), cache: map[string]gjson.Result{},
	}
	if c.switches != nil {
		c.switches(&r)
	}
	onlySome := c.allowList != "" && len(config.Get(c.allowList).Array()) > 0
	return r.off || len(r.lost) > 0 || slices.ContainsFunc(c.offLists, lists) || onlySome && !lists(c.allowList)
}
