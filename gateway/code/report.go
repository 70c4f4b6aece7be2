package code

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// How much of its calls a report spells out.
const (
	maxListedCalls   = 40
	maxListedFailed  = 3
	briefArgsChars   = 100
	briefErrorChars  = 300
	briefSourceChars = 120
)

// Report is how a program ended.
type Report struct {
	Err error
	// Media are the content blocks that it returned, if any of them is more than text.
	Media []rawjson.Value

	source   string
	value    string
	returned bool
	logs     []string
	calls    []callRecord
}

type callRecord struct {
	tool, args string
	ending     string
	err        string
}

// The endings of a call.
const (
	succeeded = "ok"
	failed    = "failed"
	notRun    = "not run"
	cancelled = "cancelled, and may have run"
)

func (r *Report) addCall(tool string, args rawjson.Value) int {
	call := callRecord{tool: visible.Brief(tool, briefArgsChars), args: visible.Brief(string(args), briefArgsChars)}
	r.calls = append(r.calls, call)
	return len(r.calls) - 1
}

func (r *Report) endCall(index int, err error, wasCancelled bool) {
	call := &r.calls[index]
	_, refused := errors.AsType[NotRun](err)
	switch {
	case err == nil:
		call.ending = succeeded
		return
	case refused:
		call.ending = notRun
	case wasCancelled:
		call.ending = cancelled
	default:
		call.ending = failed
	}
	call.err = visible.Brief(err.Error(), briefErrorChars)
}

func (r *Report) setValue(format, value string) {
	if format == "json" {
		r.Media = media(rawjson.Value(value))
	}
	r.returned = format != "" && r.Media == nil
	r.value = value
}

// media returns value as content blocks, if it is one or a list of them and shows or plays something.
func media(value rawjson.Value) []rawjson.Value {
	blocks := rawjson.Items(value)
	if value.Kind() == '{' {
		blocks = []rawjson.Value{value}
	}
	found := false
	for _, raw := range blocks {
		switch block := rawjson.Members(raw); block.Text("type") {
		case "image", "audio":
			if block.Get("data").Kind() != '"' || block.Text("mimeType") == "" {
				return nil
			}
			found = true
		case "text":
			if block.Get("text").Kind() != '"' {
				return nil
			}
		default:
			return nil
		}
	}
	if !found {
		return nil
	}
	return blocks
}

// exception words what the program threw, with the line that threw it.
func (r *Report) exception(text, stack string) error {
	switch text {
	case "null": // the engine throws it when it has no room for an error
		text = fmt.Sprintf("the program passed its limit of %d MiB of memory, or threw null", MaxMemoryBytes>>20)
	case "InternalError: out of memory":
		text = fmt.Sprintf("the program passed its limit of %d MiB of memory", MaxMemoryBytes>>20)
	case "InternalError: stack overflow":
		text = "the program passed its limit of nested calls: look for a recursion without end"
	}
	lines := strings.Split(r.source, "\n")
	place := regexp.MustCompile(`<eval>:(\d+)`).FindStringSubmatch(stack)
	if place == nil {
		return errors.New(text)
	}
	number, _ := strconv.Atoi(place[1])
	number = max(1, min(number, len(lines))) // an unclosed bracket shows only after the last line
	line := visible.Brief(strings.TrimSpace(lines[number-1]), briefSourceChars)
	return fmt.Errorf("%s\nat line %d: %s", text, number, line)
}

// Output is what the program returned, as text, with what it logged aside. If it ended
// well and returned nothing, its logs are the main thing.
func (r *Report) Output() (main, aside string) {
	logs := strings.Join(r.logs, "\n")
	switch {
	case r.returned:
		return r.value, logs
	case r.Err != nil || r.Media != nil:
		return "", logs
	}
	return logs, ""
}

// Calls tells what a reader must know of the calls: after a failure, which had already run,
// and otherwise which failed, since the program may have hidden that. It may be "".
func (r *Report) Calls() string {
	if r.Err != nil {
		return r.allCalls()
	}
	failures := slices.DeleteFunc(slices.Clone(r.calls), func(c callRecord) bool { return c.ending == succeeded })
	if len(failures) == 0 {
		return ""
	}
	lines := []string{fmt.Sprintf("%d of the program's %d calls did not succeed:", len(failures), len(r.calls))}
	for _, call := range failures[:min(len(failures), maxListedFailed)] {
		lines = append(lines, fmt.Sprintf("%s %s: %s", call.tool, call.args, call.err))
	}
	return strings.Join(lines, "\n")
}

// allCalls spells out the last calls, which show where to go on, and counts the earlier ones.
func (r *Report) allCalls() string {
	if len(r.calls) == 0 {
		return "It had called no tool."
	}
	lines := []string{"Its calls so far, in order. Do not repeat those that changed something:"}
	earlier := max(0, len(r.calls)-maxListedCalls)
	var kinds []string
	counts := map[string]int{}
	for _, call := range r.calls[:earlier] {
		kind := call.tool + ": " + call.ending
		if counts[kind] == 0 {
			kinds = append(kinds, kind)
		}
		counts[kind]++
	}
	for _, kind := range kinds {
		lines = append(lines, fmt.Sprintf("%d × %s", counts[kind], kind))
	}
	for _, call := range r.calls[earlier:] {
		lines = append(lines, fmt.Sprintf("%s %s: %s", call.tool, call.args, call.ending))
	}
	return strings.Join(lines, "\n")
}
