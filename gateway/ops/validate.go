package ops

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/gateway/code"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/search"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// These checks apply to what is being written. An entry that is on disk already goes on working without them.

const (
	maxID     = 64
	maxHookID = 200
)

func checkID(id string, limit int) error {
	if len(id) > limit || strings.ContainsFunc(id, unicode.IsControl) {
		return problem.InField("id", "id must be a short name on one line")
	}
	return nil
}

func checkLimit(field string, value float64) error {
	if value < 0 {
		return problem.InField(field, "a time limit cannot be negative").WithCure("leave it empty for the default")
	}
	return nil
}

func checkEntry(before, after *tools.Entry, script *Script) error {
	if err := cmp.Or(after.Validate(), checkLimit("timeout", after.Timeout)); err != nil {
		return err
	}
	kind := rawjson.Members(after.InputSchema).Get("type")
	switch {
	case kind != nil && rawjson.Text(kind) != "object" && !rawjson.Equal(before.InputSchema, after.InputSchema):
		return problem.InField("inputSchema", "inputSchema has the type %s, but a tool's arguments are an object", kind).
			WithCure(`write "type": "object", and each argument under "properties"`)
	case after.Invoke.Type == "" && strings.TrimSpace(after.Instructions) == "" && !rawjson.Same(before, after):
		return problem.InField("instructions", "it runs nothing, and so needs instructions")
	case script == nil:
	case !after.HasFile():
		return problem.InField("invoke.type", `a script's text needs an invoke of type "script" or "code"`)
	case strings.TrimSpace(script.Text) == "":
		return problem.InField("script", "the script is empty")
	case after.Invoke.Type == tools.Code:
		if err := code.Check(script.Text); err != nil {
			return problem.InField("script", "%w", err)
		}
	case after.Builtin() != "":
		return problem.InField("invoke.path", "the file name %s stands for a built-in", after.ScriptName()).
			WithCure("choose another")
	case after.ScriptName() != before.ScriptName() && hasNoLanguage(after.ScriptName(), script.Text):
		return problem.InField("invoke.path", "nothing says which language %s is in", after.ScriptName()).
			WithCure("end its name in .py, .js, .sh or .ps1, or start it with a #! line")
	}
	return nil
}

func hasNoLanguage(file, text string) bool {
	isCompiled := strings.ContainsRune(text, 0)
	return filepath.Ext(file) == "" && !isCompiled && !strings.HasPrefix(strings.TrimPrefix(text, "\uFEFF"), "#!")
}

func checkUpstream(before, after *home.Upstream) error {
	err := cmp.Or(checkStaysInPlace(before, after), after.Validate(), checkLimit("timeoutMs", after.TimeoutMs),
		checkVariables(before, after))
	if err == nil && after.IdleStopSeconds != nil {
		err = checkLimit("idleStopSeconds", *after.IdleStopSeconds)
	}
	if err == nil && after.OAuth != nil {
		err = after.OAuth.Validate()
	}
	if err != nil {
		return err
	}
	if after.Command != before.Command && regexp.MustCompile(`^[A-Za-z_]\w*=`).MatchString(after.Command) {
		name, _, _ := strings.Cut(after.Command, "=")
		return problem.InField("command", "the command starts with the variable %s, and no shell reads it", name).
			WithCure("give that among its variables, and start the command with the program")
	}
	headers := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(after.Headers)) {
		if !regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$").MatchString(name) {
			return problem.InField("headers", "%q is not a header's name", name).
				WithCure("use letters, digits and -, with no space or colon")
		}
		if other, isTwice := headers[strings.ToLower(name)]; isTwice {
			return problem.InField("headers", "%s and %s are the same header", other, name).WithCure("keep one")
		}
		headers[strings.ToLower(name)] = name
	}
	for _, name := range slices.Sorted(maps.Keys(after.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return problem.InField("env", "env has a name that is empty or holds =").WithCure("give name and value apart")
		}
	}
	return nil
}

var (
	folderVariables = []string{"PROJECT_DIR", "TOOLFUNNEL_HOME", "TOOLFUNNEL_EXE"}
	// sourceKinds are the variables that fetch a value from outside the home, as in ${env:NAME}.
	sourceKinds = []string{"env", "secret", "file", "cmd"}
)

// Sources lists an upstream's variables that fetch a value from outside the home, like "secret:github".
func Sources(u *home.Upstream) (variables []string) {
	u.EachVariable(func(_, _, variable string) {
		kind, _, _ := strings.Cut(variable, ":")
		if slices.Contains(sourceKinds, kind) && !slices.Contains(variables, variable) {
			variables = append(variables, variable)
		}
	})
	return variables
}

// checkVariables refuses a new ${...} that would reach the server as text.
func checkVariables(before, after *home.Upstream) (err error) {
	var old []string
	before.EachVariable(func(_, _, variable string) { old = append(old, variable) })
	after.EachVariable(func(field, key, variable string) {
		kind, name, _ := strings.Cut(variable, ":")
		_, isOwn := after.Env[kind] // as mcp-remote fills in its own arguments
		isShellLine := slices.Contains([]string{"-c", "-lc", "-ic", "-Command", "-e"}, key)
		switch {
		case err != nil || slices.Contains(old, variable) || slices.Contains(folderVariables, variable):
		case slices.Contains(sourceKinds, kind) && name != "":
		case field == "args" && (isOwn || isShellLine):
		default:
			err = problem.InField(field, "${%s} is not a variable that ToolFunnel fills in", variable).
				WithCure("write %s", spelling(variable))
		}
	})
	return err
}

// spelling guesses what was meant by an unknown variable.
func spelling(variable string) string {
	kind, name, hasKind := strings.Cut(variable, ":")
	switch {
	case slices.Contains([]string{"workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR"}, kind):
		return home.ProjectDir
	case !hasKind || strings.HasPrefix(name, "-"):
		if near := search.Nearest(strings.ToUpper(kind), folderVariables, 1); len(near) > 0 && len(kind) >= len(near[0])-2 {
			return "${" + near[0] + "}"
		}
		return "${env:" + variable + "} for a variable of the environment, or ${secret:" + kind + "} for the keychain"
	}
	if near := search.Nearest(strings.ToLower(kind), sourceKinds, 1); len(near) > 0 {
		return "${" + near[0] + ":" + cmp.Or(name, "NAME") + "}"
	}
	return "${secret:" + name + "}, or one of ${env:NAME}, ${file:PATH} and ${cmd:LINE}"
}
