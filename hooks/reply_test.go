package hooks

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
)

// No output lets a call through unless the hook either succeeded or said so in valid JSON.
func FuzzReadReply(f *testing.F) {
	for _, seed := range []string{
		``, `text`, `{}`, `{"decision":"block"}`, `{"continue":false}`, `{"continue":"no"}`, "\uFEFF{\"decision\":\"approve\"}",
		`{"hookSpecificOutput":{"permissionDecision":"deny"},"decision":"approve"}`, `{"decision":"block","hookSpecificOutput":{"permissionDecision":"allow"}}`,
		`{"hookSpecificOutput":{"updatedInput":{"a":1,"a":2}}}`, `{"hookSpecificOutput":{"updatedInput":[]}}`, `{"permissionDecision":"deny"}`, `{}{}`,
	} {
		for code := range 3 {
			f.Add([]byte(seed), code)
		}
	}
	f.Fuzz(func(t *testing.T, stdout []byte, code int) {
		r := readReply(proc.Output{Code: code, Stdout: stdout})
		step := New(Spec{Event: PreToolUse, Command: "x"}).step(r)
		text := string(bytes.TrimSpace(bytes.TrimPrefix(stdout, []byte("\uFEFF"))))
		isJSON := strings.HasPrefix(text, "{") && json.Valid([]byte(text))
		objects := isJSON && (gjson.Get(text, "decision").Str == "block" || gjson.Get(text, "continue").Raw == "false" ||
			gjson.Get(text, "hookSpecificOutput.permissionDecision").Str == "deny")
		mustDeny := code == 2 || objects || !isJSON && (code != 0 || strings.HasPrefix(text, "{"))
		if mustDeny && step.Decision != Deny {
			t.Fatalf("%q with code %d gave %+v", stdout, code, step)
		}
		if r.input != nil && (rawjson.Check(r.input) != nil || r.input.Kind() != '{') && step.Decision != Deny {
			t.Fatalf("%q gave the input %q", stdout, r.input)
		}
	})
}
