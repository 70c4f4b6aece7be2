package clients

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"toolfunnel/gateway/home"
)

// dialect is the way in which a client writes variables.
type dialect int

const (
	noVariables dialect = iota
	editorVariables
	bracedVariables
	shellVariables
	opencodeVariables
	continueVariables
	pastedVariables // any that a README may use, and our own
)

const (
	editorSyntax   = `\$\{(?:[a-zA-Z]+:[^-}][^}]*|userHome|workspaceFolder\w*|workspaceRoot|pathSeparator|/)\}`
	bracedSyntax   = `\$\{[A-Za-z_]\w*(?::-[^}]*)?\}`
	opencodeSyntax = `\{(?:env|file):[^}]+\}`
	continueSyntax = `\$\{\{[^}]*\}\}`
)

var variablePatterns = sync.OnceValue(func() map[dialect]*regexp.Regexp {
	return map[dialect]*regexp.Regexp{
		editorVariables:   regexp.MustCompile(editorSyntax),
		bracedVariables:   regexp.MustCompile(bracedSyntax),
		shellVariables:    regexp.MustCompile(bracedSyntax + `|\$[A-Za-z_]\w*|^%[A-Za-z_]\w*%`),
		opencodeVariables: regexp.MustCompile(opencodeSyntax),
		continueVariables: regexp.MustCompile(continueSyntax),
		pastedVariables: regexp.MustCompile(strings.Join([]string{
			continueSyntax, editorSyntax, bracedSyntax, opencodeSyntax,
		}, "|")),
	}
})

// variablesIn lists the names of the variables of one kind, "env" or "secret",
// that an upstream uses.
func variablesIn(u *home.Upstream, kind string) (names []string) {
	u.MapText(func(_, _, text string) string {
		return home.ReplaceVariables(text, func(variable string) (string, bool) {
			if rest, found := strings.CutPrefix(variable, kind+":"); found {
				name, _, _ := strings.Cut(rest, ":-")
				names = append(names, name)
			}
			return "", false
		})
	})
	return names
}

// translator rewrites one server's values from its client's dialect into ours.
type translator struct {
	*Manager
	dialect dialect
	project string // the folder that the server is bound to, or home.ProjectDir

	ownEnv  map[string]string // the server's own variables, once they are translated
	problem error             // the first value that has no translation
}

func (t *translator) translate(text string) string {
	literal, translated := text, text
	if pattern := variablePatterns()[t.dialect]; pattern != nil {
		literal = pattern.ReplaceAllString(text, " ")
		translated = pattern.ReplaceAllStringFunc(text, t.variable)
	}
	for _, ours := range []string{"${env:", "${secret:", home.ProjectDir} {
		if strings.Contains(literal, ours) {
			t.refuse("it holds %q, which is plain text to the client and would be a variable to ToolFunnel", ours)
		}
	}
	return translated
}

func (t *translator) refuse(format string, args ...any) string {
	t.problem = cmp.Or(t.problem, fmt.Errorf(format, args...))
	return ""
}

func (t *translator) variable(text string) string {
	inner := strings.Trim(text, "${}% ")
	kind, rest, hasKind := strings.Cut(inner, ":")
	hasKind = hasKind && !strings.HasPrefix(rest, "-")
	pasted := t.dialect == pastedVariables
	switch {
	case text[0] == '%' && t.OS != "windows":
		return text
	case strings.HasPrefix(text, "${{"), hasKind && kind == "input":
		name := inner[strings.LastIndexAny(inner, ".:")+1:]
		if !pasted {
			return t.refuse("the value of %s is in the client's own secret store", text)
		}
		return "${secret:" + name + "}"
	case hasKind && (kind == "env" || kind == "secret" && pasted):
		return "${" + inner + "}"
	case hasKind, inner == "workspaceFolderBasename":
		return t.refuse("ToolFunnel has nothing like %s", text)
	case inner == "workspaceFolder", inner == "workspaceRoot", kind == "CLAUDE_PROJECT_DIR",
		inner == "PROJECT_DIR" && pasted:
		return t.project
	case inner == "userHome":
		return t.UserHome
	case inner == "pathSeparator", inner == "/":
		if t.OS == "windows" {
			return `\`
		}
		return "/"
	}
	// A wrapper such as mcp-remote expands its own variables in its arguments.
	if value, own := t.ownEnv[kind]; own && t.getenv(kind) == "" {
		return value
	}
	return "${env:" + inner + "}"
}
