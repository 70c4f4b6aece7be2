package code

import (
	"regexp"
	"strings"

	"modernc.org/quickjs"
)

// Check says what is wrong with the syntax of a program. It runs none of it, and so needs no worker.
func Check(source string) error {
	if len(source) > MaxSourceBytes {
		return errSource
	}
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	defer vm.Close()
	vm.SetMemoryLimit(MaxMemoryBytes)
	if _, err := vm.Compile(asFunction(bodyOf(vm, source)), quickjs.EvalGlobal); err != nil {
		m := thrown(err)
		return (&Report{source: source}).exception(m[1], m[2])
	}
	return nil
}

func asFunction(body string) string { return "(async function () {" + body + "\n})" }

// maxEndings bounds the compiling that a search for a program's last statement takes.
const maxEndings = 4

// bodyOf takes a program as models write one: perhaps in a Markdown fence, or as a function, or ending
// in the call of one, whose value it then returns. Every line keeps its number.
func bodyOf(vm *quickjs.VM, source string) string {
	body := unfenced(strings.TrimPrefix(source, "\uFEFF"))
	if strings.HasPrefix(body, "#!") {
		body = "//" + body
	}
	compiles := func(body string) bool {
		_, err := vm.Compile(asFunction(body), quickjs.EvalGlobal)
		return err == nil
	}
	statements := regexp.MustCompile(`;(?:[\s;]|//.*)*$`).ReplaceAllString(body, "")
	for _, start := range possibleEndings(statements) {
		before := strings.TrimSuffix(statements[:start], "export default ")
		if rewritten := before + ";return (" + statements[start:] + "\n)"; compiles(before) && compiles(rewritten) {
			return rewritten
		}
	}
	return body
}

// possibleEndings are the places of a function that starts the program, and of its last calls such as main().
// The compiler says which of them is the last statement.
func possibleEndings(body string) (starts []int) {
	const lead = `^(?:\s|//.*|/\*(?s:.*?)\*/)*(?:export default )?`
	const declaration, expression = `((?:async )?function\b)`, `((?:await )?(?:async\b|\())`
	groups := regexp.MustCompile(lead + "(?:" + declaration + "|" + expression + ")").FindStringSubmatchIndex(body)
	// Read as an expression, a declaration would swallow a statement after it that starts with a bracket.
	if groups != nil && (groups[2] < 0 || strings.HasSuffix(strings.TrimSpace(body), "}")) {
		starts = append(starts, max(groups[2], groups[4]))
	}
	calls := regexp.MustCompile(`[;}\n][ \t]*((?:await )?(?:\(async\b|\w+\(\)))`).FindAllStringSubmatchIndex(body, -1)
	for _, groups := range calls[max(0, len(calls)-maxEndings):] {
		starts = append(starts, groups[2])
	}
	return starts
}

func unfenced(source string) string {
	text := strings.TrimSpace(source)
	opening, rest, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(opening, "```") || !strings.HasSuffix(rest, "```") {
		return source
	}
	before, _, _ := strings.Cut(source, "```")
	return before + "\n" + strings.TrimSuffix(rest, "```")
}
