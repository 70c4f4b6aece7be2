package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/hooks"
)

// guards is how a client restricts one server. Behind the gateway the client
// sees only our meta-tools, so each restriction must be rebuilt in our gate.
type guards struct {
	off   bool         // switched off outside its entry
	rules []toolRule   // these become rules of ours
	hooks []hooks.Spec // Claude Code's, which run here as they are
	lost  []string     // guards that we cannot rebuild; the server arrives switched off
	stays []string     // reasons for which the client must keep its own entry
}

// toolRule decides on the tools that match one of these patterns, in which *
// stands for any text, or with except on those that match none.
type toolRule struct {
	decision hooks.Decision
	tools    []string
	except   bool
}

func (g *guards) restrict(decision hooks.Decision, tools ...string) {
	if len(tools) == 0 {
		return
	}
	if i := slices.IndexFunc(g.rules, func(r toolRule) bool { return r.decision == decision && !r.except }); i >= 0 {
		g.rules[i].tools = append(g.rules[i].tools, tools...)
		return
	}
	g.rules = append(g.rules, toolRule{decision: decision, tools: tools})
}

// spec spells r for an upstream, by Claude Code's names, which no alias changes.
func (r toolRule) spec(upstream, clientName string) hooks.Spec {
	var patterns []string
	for _, tool := range slices.Compact(slices.Sorted(slices.Values(r.tools))) {
		parts := strings.Split(tool, "*")
		for i := range parts {
			parts[i] = plainName(parts[i])
		}
		patterns = append(patterns, strings.Join(parts, ".*"))
	}
	tools := "(?:" + strings.Join(patterns, "|") + ")$"
	if r.except {
		tools = "(?!" + tools + ")"
	}
	reason := "This tool was switched off in " + clientName + "."
	if r.decision == hooks.Ask {
		reason = clientName + " was set to ask before this tool runs."
	}
	spec := hooks.Spec{
		Event: hooks.PreToolUse, Type: "rule", Names: hooks.ClaudeCode,
		Matcher:  "^mcp__" + plainName(upstream) + "__" + tools,
		Decision: string(r.decision), Reason: reason, Enabled: true,
	}
	spec.ID = strings.Replace(spec.DerivedID(), "/", "/"+upstream+"-"+spec.Decision+"-", 1)
	return spec
}

// plainName is a name as clients put it into the name of a tool.
func plainName(name string) string {
	return strings.Map(func(char rune) rune {
		if char == '-' || '0' <= char && char <= '9' || 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' {
			return char
		}
		return '_'
	}, name)
}

// toolsAfter takes a pattern over whole tool names, and returns the patterns
// that the rest of a name must match if it begins with prefix.
func toolsAfter(pattern, prefix string) []string {
	rests := []string{pattern}
	for i := range len(prefix) {
		var next []string
		for _, rest := range rests {
			literal := strings.TrimLeft(rest, "*")
			if literal != rest {
				next = append(next, rest)
			}
			if literal != "" && literal[0] == prefix[i] {
				next = append(next, literal[1:])
			}
		}
		rests = slices.Compact(slices.Sorted(slices.Values(next)))
	}
	return slices.DeleteFunc(rests, func(rest string) bool { return rest == "" })
}

// readEntry collects the guards that stand in a server's own entry.
func (g *guards) readEntry(entry gjson.Result) {
	g.restrict(hooks.Deny, texts(first(entry, "disabledTools", "disabled_tools", "excludeTools"))...)
	for _, key := range []string{"includeTools", "enabled_tools", "tools", "available_tools"} {
		list := entry.Get(key)
		allowed := texts(list)
		if !list.IsArray() || slices.Contains(allowed, "*") || key == "available_tools" && len(allowed) == 0 {
			continue
		}
		for i := range allowed {
			allowed[i], _, _ = strings.Cut(allowed[i], "(") // Gemini CLI allows a signature
		}
		g.rules = append(g.rules, toolRule{decision: hooks.Deny, tools: allowed, except: true})
	}

	// Codex's mode "writes" asks about some calls, so ours asks about all.
	asks := func(mode gjson.Result) bool { return mode.Str == "prompt" || mode.Str == "writes" }
	var approved []string
	for tool, settings := range entry.Get("tools").Map() {
		if mode := settings.Get("approval_mode"); asks(mode) {
			g.restrict(hooks.Ask, tool)
		} else if mode.Exists() {
			approved = append(approved, tool)
		}
	}
	if asks(entry.Get("default_tools_approval_mode")) {
		g.rules = append(g.rules, toolRule{decision: hooks.Ask, tools: approved, except: true})
	}
}

// guardReader reads one client's settings for guards on one server.
type guardReader struct {
	*guards
	*Manager
	server  string
	project string       // the folder that the server is bound to, if any
	folder  string       // of the client's own file
	config  gjson.Result // the client's own file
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
	case ".yaml":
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

// restrictNames applies a pattern over whole tool names, where the client calls
// this server's tools prefix + tool. It reports whether the pattern concerns any.
func (r *guardReader) restrictNames(decision hooks.Decision, pattern, prefix string) bool {
	if pattern == "*" && decision == hooks.Ask {
		return false // the client goes on asking, about the gateway's own tools
	}
	tools := toolsAfter(pattern, prefix)
	r.restrict(decision, tools...)
	return len(tools) > 0
}

// mayMatch reports whether a hook's matcher may hit this server's tools. It
// errs towards yes, since their names are not known before the server runs.
func (r *guardReader) mayMatch(matcher string) bool {
	name := plainName(r.server)
	pattern, err := regexp.Compile(matcher)
	if err != nil || pattern.MatchString("mcp__"+name+"__tool") || pattern.MatchString("mcp_"+name+"_tool") {
		return true
	}
	oneServer := regexp.MustCompile(`^\W*mcp__?[\w-]+?_`)
	for alternative := range strings.FieldsFuncSeq(regexp.MustCompile(`\([^)]*\)`).ReplaceAllString(matcher, ".*"),
		func(char rune) bool {
			return char == '|' || char == ','
		}) {
		if r.mentioned(alternative) ||
			strings.Contains(strings.ToLower(alternative), "mcp") && !oneServer.MatchString(alternative) {
			return true
		}
	}
	return false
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
			if slices.ContainsFunc(settings.Get("hooks."+event).Array(), func(hook gjson.Result) bool {
				return r.mayMatch(hook.Get("matcher").Str) || strings.Contains(strings.ToLower(event), "mcp")
			}) {
				r.lose("a %s hook in %s guards it, and cannot run in the gateway", event, path)
			}
		}
	}
}

// foreignRules looks for rules that name the server in a form that we do not rebuild.
func (r *guardReader) foreignRules(keys ...string) func(string, gjson.Result) {
	return func(path string, settings gjson.Result) {
		for _, key := range keys {
			if r.mentioned(settings.Get(key).Raw) {
				r.lose("%s in %s restricts it, which the gateway cannot take over", strings.ReplaceAll(key, `\`, ""), path)
			}
		}
	}
}
