package history

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/hooks/argpaths"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
)

const (
	maxFixedValueBytes = 200
	// An argument that took more values than this has no fixed ones.
	maxFixedValues = 2
)

// likeness is what some calls have in common, as tests of a rule and in words.
type likeness struct {
	tests, words []string
}

func (l *likeness) add(test, words string) {
	l.tests = append(l.tests, test)
	l.words = append(l.words, words)
}

// likeness bounds every argument of the calls. If one cannot be bounded, or only free text is left, there is none.
func (a *approvals) likeness(ctx context.Context, h *home.Home) (lets, inWords string) {
	var names, places, free []string
	values := map[string][]rawjson.Value{}
	for _, call := range a.calls {
		for _, member := range rawjson.Members(call.Arguments) {
			if values[member.Name] == nil {
				names = append(names, member.Name)
			}
			values[member.Name] = append(values[member.Name], member.Value)
		}
	}
	var l likeness
	for _, name := range names {
		isInAll := len(values[name]) == len(a.calls)
		switch {
		case argpaths.IsProse(name) && !l.addFixed(name, values[name], isInAll):
			free = append(free, name)
		case argpaths.IsProse(name):
		case argpaths.IsPath(name) || !slices.ContainsFunc(values[name], isNoWholePath):
			places = append(places, name)
		case !l.addFixed(name, values[name], isInAll) && !l.addRange(name, values[name], isInAll):
			return "", ""
		}
	}
	if places != nil {
		folder := a.commonFolder(places)
		if folder == "" {
			return "", ""
		}
		quoted := strconv.Quote(filepath.ToSlash(folder))
		l.add(fmt.Sprintf("touches(%s) && !outside(%[1]s)", quoted), "every path lies in "+folder)
	}
	if l.tests == nil && names != nil {
		return "", ""
	}
	for _, name := range free {
		l.words = append(l.words, name+" is any text")
	}
	l.add(fmt.Sprintf("all(keys(tool_input), # in %s)", rawjson.Marshal(append([]string{}, names...))),
		"there is no other argument")
	lets = "tool_name == " + strconv.Quote(a.tool) + " && " + strings.Join(l.tests, " && ")
	if !a.allPass(ctx, h, lets) {
		return "", ""
	}
	return lets, fmt.Sprintf("calls of %s in which %s", a.tool, strings.Join(l.words, ", and "))
}

func (l *likeness) addFixed(name string, values []rawjson.Value, isInAll bool) bool {
	var tests, shown []string
	for _, value := range values {
		text := string(rawjson.Compact(value))
		if len(text) > maxFixedValueBytes || strings.Contains(text, "${") || redact.HasMark(value) {
			return false
		}
		if slices.Contains(shown, text) {
			continue
		}
		test := fmt.Sprintf("tool_input[%q] == %s", name, text)
		if value.Kind() == 'n' || strings.ContainsAny(text, `\{`) { // which a rule spells otherwise than JSON does
			test = fmt.Sprintf("toJSON(tool_input[%q]) == toJSON(fromJSON(%q))", name, text)
		}
		shown = append(shown, text)
		tests = append(tests, test)
	}
	if len(shown) > maxFixedValues {
		return false
	}
	if !isInAll {
		tests = append(tests, fmt.Sprintf("tool_input[%q] == nil", name))
		shown = append(shown, "absent")
	}
	test := strings.Join(tests, " || ")
	if len(tests) > 1 {
		test = "(" + test + ")"
	}
	l.add(test, name+" is "+strings.Join(shown, " or "))
	return true
}

func (l *likeness) addRange(name string, values []rawjson.Value, isInAll bool) bool {
	var numbers []float64
	for _, value := range values {
		number, err := strconv.ParseFloat(string(value), 64)
		if err != nil || !isInAll {
			return false
		}
		numbers = append(numbers, number)
	}
	least := strconv.FormatFloat(slices.Min(numbers), 'f', -1, 64)
	most := strconv.FormatFloat(slices.Max(numbers), 'f', -1, 64)
	l.add(fmt.Sprintf(`type(tool_input[%q]) in ["int", "float"] && tool_input[%[1]q] >= %s && tool_input[%[1]q] <= %[3]s`,
		name, least, most), fmt.Sprintf("%s is from %s to %s", name, least, most))
	return true
}

func (a *approvals) allPass(ctx context.Context, h *home.Home, test string) bool {
	p, err := newReplayer(h, hooks.Spec{
		Event: hooks.PreToolUse, Type: "rule", Decision: string(hooks.Ask), When: test,
		Matcher: a.rule.Matcher, Names: a.rule.Names, ClientTools: a.rule.ClientTools,
	})
	return err == nil && !slices.ContainsFunc(a.calls, func(call *Call) bool {
		return p.play(ctx, call).Decision != hooks.Ask
	})
}

func isNoWholePath(value rawjson.Value) bool {
	text := rawjson.Text(value)
	return !filepath.IsAbs(paths.ExpandTilde(text)) || strings.Contains(text, "\n")
}

// commonFolder is the deepest folder, or the one file, that holds each path in the named arguments.
// It is "" if that would be the user's whole home folder, or more.
func (a *approvals) commonFolder(names []string) (folder string) {
	for _, call := range a.calls {
		for _, member := range rawjson.Members(call.Arguments).Only(names...) {
			for text := range rawjson.Strings(member.Value) {
				path := filepath.Clean(paths.ExpandTilde(text))
				if !filepath.IsAbs(path) {
					path = filepath.Join(call.Project, path)
				}
				if folder == "" {
					folder = path
				}
				for !paths.Within(folder, path) && folder != filepath.Dir(folder) {
					folder = filepath.Dir(folder)
				}
			}
		}
	}
	if folder == filepath.Dir(folder) || paths.Within(folder, paths.ExpandTilde("~")) {
		return ""
	}
	return folder
}
