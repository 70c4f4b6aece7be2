package quirks_test

import (
	"strings"
	"testing"

	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/rawjson"
)

func TestAClientIsKnownByTheNameThatItGives(t *testing.T) {
	for name, id := range map[string]string{
		"claude-code": "claude-code", "codex-mcp-client": "codex", "gemini-cli-mcp-client": "gemini-cli",
		"OpenCode": "opencode", "claude-ai": "", "": "",
	} {
		if got := quirks.ByName(name); got != quirks.ByID(id) || got.ID != id {
			t.Errorf("%q is taken for %q, want %q", name, got.ID, id)
		}
	}
}

func TestCostCountsOnlyWhatTheModelIsSent(t *testing.T) {
	tool := rawjson.Of("name", "tool", "description", strings.Repeat("x", 4000))
	loaded := tool.With("_meta", rawjson.Of(quirks.AlwaysLoad, true).Value())
	for id, want := range map[string]int{"codex": 62, "claude-code": 1117, "opencode": 2125} {
		got := quirks.ByID(id).Cost([]rawjson.Value{tool.Value(), loaded.Value()}, strings.Repeat("y", 400))
		if got != want {
			t.Errorf("in %s it costs %d tokens, want %d", id, got, want)
		}
	}
}
