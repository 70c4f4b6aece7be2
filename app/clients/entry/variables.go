package entry

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/gateway/home"
)

// VariablesIn lists the names of the variables of one kind, "env" or "secret", that
// an upstream uses, and among them those that it cannot start without.
func VariablesIn(u *home.Upstream, kind string) (names, required []string) {
	u.MapText(func(_, _, text string) string {
		return home.ReplaceVariables(text, func(variable string) (string, bool) {
			if rest, found := strings.CutPrefix(variable, kind+":"); found {
				name, _, isOptional := strings.Cut(rest, ":-")
				names = append(names, name)
				if !isOptional {
					required = append(required, name)
				}
			}
			return "", false
		})
	})
	return Union(names), Union(required)
}

// translator rewrites one server's values from its client's dialect into ours.
type translator struct {
	catalog.Machine
	dialect catalog.Dialect
	project string // the folder that the server is bound to, or home.ProjectDir

	ownEnv   map[string]string // the server's own variables, once they are translated
	problem  error             // the first value that has no translation
	patterns map[string]*regexp.Regexp
}

func (t *translator) pattern(source string) *regexp.Regexp {
	if t.patterns == nil {
		t.patterns = map[string]*regexp.Regexp{}
	}
	if t.patterns[source] == nil {
		t.patterns[source] = regexp.MustCompile(source)
	}
	return t.patterns[source]
}

// translate takes a value of a field as home.Upstream.MapText names it.
func (t *translator) translate(field, text string) string {
	if t.dialect.IsPasted && (field == "env" || field == "headers") {
		text = t.pattern(`\$\([^()]*\)`).ReplaceAllStringFunc(text, t.secretForCommand)
	}
	literal := text
	translated := text
	if t.dialect.Syntax != "" && !slices.Contains(t.dialect.Skips, field) {
		variables := t.pattern(t.dialect.Syntax)
		literal = variables.ReplaceAllString(text, " ")
		translated = variables.ReplaceAllStringFunc(text, func(found string) string { return t.variable(field, found) })
	}
	isShellLine := t.dialect.IsPasted && field == "args" && strings.Contains(text, " ") && !strings.Contains(text, ": ")
	if t.dialect.Commands != "" && !isShellLine && t.pattern(t.dialect.Commands).MatchString(literal) {
		t.refuse("a value in its %s comes from a command, which ToolFunnel does not take over unasked", field)
	}
	for _, ours := range []string{"${env:", "${secret:", "${file:", "${cmd:", home.ProjectDir} {
		if strings.Contains(literal, ours) {
			t.refuse("it holds %q, which is plain text to the client and would be a variable to ToolFunnel", ours)
		}
	}
	return translated
}

// secretForCommand stands in for the command with which a README fetches the reader's token.
func (t *translator) secretForCommand(command string) string {
	if command == "$(pwd)" {
		return command
	}
	name := t.pattern(`\b[A-Z][A-Z0-9_]{2,}\b`).FindString(command)
	if name == "" {
		name = strings.Join(t.pattern(`[A-Za-z]\w*`).FindAllString(command, 3), "-")
	}
	return "${secret:" + cmp.Or(name, "token") + "}"
}

func (t *translator) refuse(format string, args ...any) string {
	t.problem = cmp.Or(t.problem, fmt.Errorf(format, args...))
	return ""
}

func (t *translator) variable(field, text string) string {
	inner := strings.Replace(strings.Trim(text, "${}% "), ".env.", "env:", 1)
	kind, rest, hasKind := strings.Cut(inner, ":")
	hasKind = hasKind && !strings.HasPrefix(rest, "-")
	pasted := t.dialect.IsPasted
	switch {
	case text[0] == '%' && t.OS != "windows":
		return text
	case strings.Contains(rest, "${"):
		return t.refuse("a default in its %s holds another variable, which ToolFunnel cannot take over", field)
	case strings.HasPrefix(text, "${{"), hasKind && kind == "input":
		if !pasted {
			return t.refuse("the value of %s is in the client's own secret store", text)
		}
		return "${secret:" + inner[strings.LastIndexAny(inner, ".:")+1:] + "}"
	case hasKind && kind == "env":
		return t.fromEnvironment(field, rest)
	case hasKind && kind == "secret" && pasted, hasKind && kind == "file" && !pasted && isAbsolute(rest):
		return "${" + inner + "}"
	case hasKind && kind == "cmd":
		return t.refuse("a value in its %s comes from a command, which ToolFunnel does not take over unasked", field)
	case hasKind, inner == "workspaceFolderBasename":
		return t.refuse("ToolFunnel cannot take over %s", text)
	case inner == "workspaceFolder", inner == "workspaceRoot", kind == "CLAUDE_PROJECT_DIR",
		pasted && slices.Contains([]string{"PROJECT_DIR", "PWD", "(pwd)"}, inner):
		return t.project
	case inner == "userHome":
		return t.UserHome
	case inner == "pathSeparator", inner == "/":
		if t.OS == "windows" {
			return `\`
		}
		return "/"
	}
	if value, own := t.ownEnv[kind]; own && (pasted || t.Getenv(kind) == "") {
		if field == "args" { // a wrapper such as mcp-remote fills it in, so that no process list shows it
			return text
		}
		return value
	}
	return t.fromEnvironment(field, inner)
}

// fromEnvironment spells NAME or NAME:-default so that an unset variable does here what it does in the client.
func (t *translator) fromEnvironment(field, variable string) string {
	name, fallback, hasFallback := strings.Cut(variable, ":")
	switch rule := t.dialect.Unset; {
	case hasFallback:
		fallback = strings.TrimPrefix(fallback, "-")
	case rule == catalog.UnsetIsEmpty, rule == catalog.UnsetEmptyInEnv && field == "env":
	case rule == catalog.UnsetFails, t.Getenv(name) != "":
		return "${env:" + name + "}"
	case field != "env": // left empty, a path such as ${ROOT}/data would name another folder
		fallback = "$" + name
	}
	return "${env:" + name + ":-" + fallback + "}"
}

// isAbsolute goes by the spelling of any system, and counts ~.
func isAbsolute(path string) bool {
	return path != "" && strings.IndexByte(`/\~`, path[0]) >= 0 || len(path) > 1 && path[1] == ':'
}
