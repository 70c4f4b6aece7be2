package hooks

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/shell"
)

// Claude Code waits this many seconds for a hook that names no limit.
const claudeCodeTimeout = 600

// Skipped is a Claude Code hook that was not brought over.
type Skipped struct {
	Event   string `json:"event"`
	Matcher string `json:"matcher"`
	Command string `json:"command"`
	Why     string `json:"why"`
	// Guards is set if the hook does concern MCP tools, so that their calls through us escape it.
	Guards bool `json:"guards"`
}

type claudeHandler struct {
	Type        string   `json:"type"`
	Command     string   `json:"command"`
	URL         string   `json:"url"`
	Args        []string `json:"args"`
	Shell       string   `json:"shell"`
	If          string   `json:"if"`
	Timeout     float64  `json:"timeout"`
	OnFailure   string   `json:"onFailure"`
	Async       bool     `json:"async"`
	AsyncRewake bool     `json:"asyncRewake"`
}

// ReadClaudeCode converts the hooks of a settings file, or with "" of the user's own.
// Those of a project hold in that project only.
func ReadClaudeCode(file string) (specs []Spec, skipped []Skipped, err error) {
	userDir := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), paths.ExpandTilde("~/.claude"))
	file, err = filepath.Abs(cmp.Or(file, filepath.Join(userDir, "settings.json")))
	if err != nil {
		return nil, nil, err
	}
	projectDir, onlyIn := filepath.Dir(file), ""
	switch {
	case paths.Real(projectDir) == paths.Real(userDir):
		projectDir = ""
	case filepath.Base(projectDir) == ".claude":
		projectDir = filepath.Dir(projectDir)
		onlyIn = projectDir
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, nil, err
	}
	data, err = jsonfile.Standard(data)
	if err == nil {
		specs, skipped, err = FromClaudeCode(data, projectDir)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file, err)
	}
	rules, others := permissionRules(rawjson.Members(data).Object("permissions"))
	specs = append(specs, rules...)
	for i := range specs {
		specs[i].Project = onlyIn
	}
	return specs, append(skipped, others...), nil
}

// permissionRules converts the rules that deny or ask about MCP tools. One about some arguments widens to the tool.
func permissionRules(permissions rawjson.Object) (specs []Spec, skipped []Skipped) {
	for _, decision := range []string{string(Deny), string(Ask)} {
		var others []string
		for rule := range rawjson.Strings(permissions.Get(decision)) {
			spec := Spec{
				Event: PreToolUse, Type: "rule", Names: ClaudeCode, If: rule, Decision: decision, Enabled: true,
				Reason: fmt.Sprintf("Claude Code's permissions.%s has %s.", decision, rule),
			}
			spec.ID = strings.Replace(spec.DerivedID(), "/", "/"+decision+"-", 1)
			spec.Description = spec.Reason
			if concernsMCP(spec) {
				specs = append(specs, spec)
			} else {
				others = append(others, rule)
			}
		}
		if len(others) > 0 {
			skipped = append(skipped, Skipped{
				Event: PreToolUse, Matcher: strings.Join(others, ", "), Command: "permissions." + decision,
				Why: "these are Claude Code's own tools",
			})
		}
	}
	return specs, skipped
}

// FromClaudeCode converts the hooks of a settings.json, given as plain JSON.
// projectDir is the project that the file belongs to, or "" for the user's own settings.
func FromClaudeCode(settings []byte, projectDir string) (specs []Spec, skipped []Skipped, err error) {
	file := rawjson.Members(settings)
	if file == nil {
		return nil, nil, &rawjson.TypeError{Want: "an object"}
	}
	for _, event := range file.Object("hooks") {
		var groups []struct {
			Matcher string          `json:"matcher"`
			Hooks   []claudeHandler `json:"hooks"`
		}
		if err := rawjson.Unmarshal(event.Value, &groups); err != nil {
			return nil, nil, fmt.Errorf("hooks.%s: %w", event.Name, err)
		}
		for _, group := range groups {
			for _, handler := range group.Hooks {
				if IsGuard(handler.Command) {
					continue
				}
				spec := handler.convert(event.Name, group.Matcher, projectDir)
				spec.Env = hookVariables(file.Object("env"), handler)
				spec.Enabled = !file.IsTrue("disableAllHooks")
				if why, guards := handler.obstacle(spec); why != "" {
					skipped = append(skipped, Skipped{
						event.Name, group.Matcher, cmp.Or(handler.Command, handler.URL, handler.Type), why, guards,
					})
				} else {
					specs = append(specs, spec)
				}
			}
		}
	}
	return specs, skipped, nil
}

// hookVariables are those of a settings file's "env". Claude Code's own keys stay behind, unless the hook names them.
func hookVariables(env rawjson.Object, handler claudeHandler) map[string]string {
	variables := map[string]string{}
	for _, m := range env {
		isOwn := strings.HasPrefix(m.Name, "ANTHROPIC_") || strings.HasPrefix(m.Name, "CLAUDE_CODE_")
		if isOwn && redact.NamesSecret(m.Name) && !strings.Contains(handler.Command, m.Name) {
			continue
		}
		variables[m.Name] = string(m.Value)
		if m.Value.Kind() == '"' {
			variables[m.Name] = rawjson.Text(m.Value)
		}
	}
	return variables
}

// Claude Code matches these events by a tool's or a server's name, which it does not see behind the gateway.
var otherToolEvents = []string{"PermissionRequest", "PermissionDenied", "Elicitation", "ElicitationResult"}

func (h claudeHandler) obstacle(spec Spec) (why string, guards bool) {
	switch {
	case slices.Contains(otherToolEvents, spec.Event),
		!slices.Contains(Events, spec.Event) && strings.Contains(spec.Matcher, "mcp__"):
		guards = concernsMCP(spec) || strings.HasPrefix(spec.Event, "Elicitation")
		return "the gateway does not fire that event", guards && !h.Async && !h.AsyncRewake
	case !slices.Contains(Events[:3], spec.Event):
		return "its event is not a tool call; Claude Code goes on firing it", false
	case !concernsMCP(spec):
		return "it matches only Claude Code's own tools", false
	case h.Type != "command" && h.Type != "":
		return fmt.Sprintf("its type is %q, and only command hooks can run here", h.Type), true
	case h.Async || h.AsyncRewake:
		return "it runs in the background, where it decides nothing", false
	}
	if err := New(spec).Problem(); err != nil {
		return err.Error(), true
	}
	if _, err := proc.ClaudeCodeShell(spec.Command); err != nil && spec.Args == nil {
		return err.Error(), true
	}
	return "", false
}

// concernsMCP errs towards yes: a pattern is unanchored, so "Write.*" also hits mcp__notes__Write.
func concernsMCP(spec Spec) bool {
	if spec.If != "" && !strings.HasPrefix(spec.If, "mcp__") && !strings.HasPrefix(spec.If, "*") {
		return false
	}
	m, err := compileMatcher(Spec{Matcher: spec.Matcher, Names: ClaudeCode})
	switch {
	case err != nil || strings.Contains(spec.Matcher, "mcp"):
		return true
	case m.pattern == nil:
		return m.globs == nil
	}
	if anyTool, _ := m.matches("mcp__server__tool"); anyTool {
		return true
	}
	// Claude Code's own tools are capitalised, and a pattern anchored at the start needs "mcp".
	isUncapitalised := func(word string) bool { return len(word) > 1 && word == strings.ToLower(word) }
	return !strings.HasPrefix(spec.Matcher, "^") &&
		slices.ContainsFunc(notInName().Split(spec.Matcher, -1), isUncapitalised)
}

func (h claudeHandler) convert(event, matcher, projectDir string) Spec {
	spec := Spec{
		Event: event, Matcher: matcher, Names: ClaudeCode, If: h.If, Type: "command", Cwd: cmp.Or(projectDir, projectToken),
		Timeout: cmp.Or(h.Timeout, claudeCodeTimeout), Description: "Imported from Claude Code.",
	}
	if h.OnFailure == "block" {
		spec.OnFailure = h.OnFailure
	}
	switch {
	case h.Args != nil:
		spec.Command = anchorWord(h.Command, projectDir)
		spec.Args = []string{}
		for _, arg := range h.Args {
			spec.Args = append(spec.Args, anchorWord(arg, projectDir))
		}
	case h.Shell == "powershell":
		command := proc.PowerShell(h.Command)
		spec.Command = command.Program
		spec.Args = command.Args
	default:
		spec.Command = anchorLine(h.Command, projectDir)
	}
	spec.ID = spec.DerivedID()
	return spec
}

const projectToken = "${CLAUDE_PROJECT_DIR}"

// isProjectPath reports whether word is a path from the project folder, in which Claude Code runs its hooks.
func isProjectPath(word, projectDir string) bool {
	if strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") || strings.HasPrefix(word, ".claude/") {
		return true
	}
	if projectDir == "" || filepath.IsAbs(word) || !strings.ContainsAny(word, "./") || strings.Trim(word, "./") == "" {
		return false
	}
	_, err := os.Stat(filepath.Join(projectDir, word))
	return err == nil
}

func anchorWord(word, projectDir string) string {
	if isProjectPath(word, projectDir) {
		word = projectToken + "/" + strings.TrimPrefix(word, "./")
	}
	return strings.ReplaceAll(word, projectToken, cmp.Or(projectDir, projectToken))
}

func anchorLine(line, projectDir string) string {
	words := strings.Split(line, " ")
	for i, word := range words {
		bare := strings.TrimRight(strings.TrimLeft(word, `"'`), `"';`)
		if !isProjectPath(bare, projectDir) {
			continue
		}
		anchor := projectToken
		switch { // a token that stays for the shell must stand in double quotes
		case projectDir != "" || word[0] == '"':
		case word[0] == '\'':
			anchor = `'"` + anchor + `"'`
		default:
			anchor = `"` + anchor + `"`
		}
		words[i] = strings.Replace(word, bare, anchor+"/"+strings.TrimPrefix(bare, "./"), 1)
	}
	line = strings.Join(words, " ")
	if projectDir == "" {
		return line
	}
	for _, token := range []string{projectToken, "$CLAUDE_PROJECT_DIR"} {
		line = shell.Sh.Substitute(line, token, filepath.ToSlash(projectDir))
	}
	return line
}

// ShortName is a name for an imported hook: that of the script which it runs, or else of the tool that it guards.
func (s Spec) ShortName() string {
	script := regexp.MustCompile(`([\w-]{1,40})\.(py|[cm]?js|ts|sh|bash|rb|pl|ps1)\b`)
	if found := script.FindStringSubmatch(strings.Join(append([]string{s.Command}, s.Args...), " ")); found != nil {
		return found[1]
	}
	tool := strings.ReplaceAll(strings.ReplaceAll(cmp.Or(s.Matcher, s.If), "mcp__", ""), "__", " ")
	words := regexp.MustCompile(`[A-Za-z][\w-]{0,19}`).FindAllString(tool, 2)
	if len(words) == 0 {
		program, _, _ := strings.Cut(strings.TrimSpace(s.Command), " ")
		words = regexp.MustCompile(`[\w-]{1,40}`).FindAllString(path.Base(program), 1)
	}
	if s.Decision != "" {
		words = slices.Insert(words, 0, s.Decision)
	}
	return cmp.Or(strings.Join(words, "-"), "imported")
}
