package clients

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
)

// dialect is the way in which a client writes variables.
type dialect struct {
	syntax   string   // a pattern for one variable
	unset    unset    // what one becomes that is not set
	skips    []string // the fields in which the client fills in none
	commands string   // a pattern for a value that has the client run something; we never do
	isPasted bool     // any that a README may use, and our own
}

type unset int

const (
	unsetFails      unset = iota
	unsetIsEmpty          // everywhere
	unsetIsLeft           // as it was written
	unsetEmptyInEnv       // and left as it was written elsewhere
)

const (
	editorSyntax   = `\$\{(?:[a-zA-Z]+:[^-}][^}]*|userHome|workspaceFolder\w*|workspaceRoot|pathSeparator|/)\}`
	bracedSyntax   = `\$\{[A-Za-z_]\w*(?::-[^}]*)?\}`
	bareSyntax     = `\$[A-Za-z_]\w*`
	percentSyntax  = `^%[A-Za-z_]\w*%`
	opencodeSyntax = `\{(?:env|file):[^}]+\}`
	continueSyntax = `\$\{\{[^}]*\}\}`
	bangCommand    = `^![^!]`
)

var (
	editorVariables   = dialect{syntax: editorSyntax, unset: unsetIsEmpty}
	bracedVariables   = dialect{syntax: bracedSyntax, unset: unsetIsLeft}
	shellVariables    = dialect{syntax: bracedSyntax + "|" + bareSyntax + "|" + percentSyntax, unset: unsetEmptyInEnv}
	qwenVariables     = dialect{syntax: `\$\{\w+\}|` + bareSyntax, unset: unsetIsLeft}
	droidVariables    = dialect{syntax: bracedSyntax, unset: unsetIsLeft, skips: []string{"command", "args"}}
	opencodeVariables = dialect{syntax: opencodeSyntax, unset: unsetIsEmpty}
	continueVariables = dialect{syntax: continueSyntax}
	hermesVariables   = dialect{syntax: editorSyntax + "|" + bracedSyntax, unset: unsetIsLeft}
	forgeVariables    = dialect{
		syntax: `\{\{ *\.env\.\w+ *\}\}`, unset: unsetIsEmpty, skips: []string{"command", "args", "env"},
	}
	crushVariables  = dialect{syntax: bracedSyntax + "|" + bareSyntax, unset: unsetIsEmpty, commands: "\\$\\(|`"}
	ohMyPiVariables = dialect{syntax: bracedSyntax, unset: unsetIsLeft, commands: bangCommand}
	piVariables     = dialect{syntax: bracedSyntax + `|\$env:\w+`, unset: unsetIsEmpty, commands: bangCommand}
	// Only capitals count after a bare $, which a password may hold too.
	pastedVariables = dialect{isPasted: true, commands: `\$\(`, syntax: continueSyntax + "|" + editorSyntax + "|" +
		bracedSyntax + "|" + opencodeSyntax + `|\$env:\w+|\B\$[A-Z_][A-Z0-9_]+\b|\$\(pwd\)|` + percentSyntax}
)

// variablesIn lists the names of the variables of one kind, "env" or "secret", that
// an upstream uses, and among them those that it cannot start without.
func variablesIn(u *home.Upstream, kind string) (names, required []string) {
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
	return sorted(names), sorted(required)
}

// sorted also drops what comes twice.
func sorted(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// translator rewrites one server's values from its client's dialect into ours.
type translator struct {
	*Manager
	dialect dialect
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
	if t.dialect.isPasted && (field == "env" || field == "headers") {
		text = t.pattern(`\$\([^()]*\)`).ReplaceAllStringFunc(text, t.secretForCommand)
	}
	literal := text
	translated := text
	if t.dialect.syntax != "" && !slices.Contains(t.dialect.skips, field) {
		variables := t.pattern(t.dialect.syntax)
		literal = variables.ReplaceAllString(text, " ")
		translated = variables.ReplaceAllStringFunc(text, func(found string) string { return t.variable(field, found) })
	}
	isShellLine := t.dialect.isPasted && field == "args" && strings.Contains(text, " ") && !strings.Contains(text, ": ")
	if t.dialect.commands != "" && !isShellLine && t.pattern(t.dialect.commands).MatchString(literal) {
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
	pasted := t.dialect.isPasted
	switch {
	case text[0] == '%' && t.OS != "windows":
		return text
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
	if value, own := t.ownEnv[kind]; own && (pasted || t.getenv(kind) == "") {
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
	switch rule := t.dialect.unset; {
	case hasFallback:
		fallback = strings.TrimPrefix(fallback, "-")
	case rule == unsetIsEmpty, rule == unsetEmptyInEnv && field == "env":
	case rule == unsetFails, t.getenv(name) != "":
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
