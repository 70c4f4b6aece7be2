package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"toolfunnel/internal/test/harness"
)

func TestPackRefusesToLeakOrToWeakenTheGate(t *testing.T) {
	t.Parallel()
	script := func(text string) func(*harness.Home) {
		return func(h *harness.Home) { h.Write("tools/scripts/a.py", "# one\n"+text) }
	}
	hook := func(command string) func(*harness.Home) {
		return func(h *harness.Home) {
			h.Write(filepath.Join(h.User, "guard.sh"), "exit 2")
			h.Hooks(M{"id": "g", "event": "PostToolUse", "command": command})
		}
	}
	for name, test := range map[string]struct {
		prepare func(*harness.Home)
		want    string
	}{
		"a token in a script": {script(`API_TOKEN = "` + planted + `-value"`), "tools/scripts/a.py:2 seems to hold a secret"},
		"an upstream's secret in a script": {func(h *harness.Home) {
			h.Upstream(M{"id": "a", "command": "a", "env": M{"A_KEY": planted + "-value"}})
			script(`connect("` + planted + `-value")`)(h)
		}, "a.py:2"},
		"a variable's secret in a script": {func(h *harness.Home) {
			h.Env = append(h.Env, "MY_TOKEN="+planted+"-value")
			script("# " + planted + "-value")(h)
		}, "a.py:2"},
		"a token in a hook": {hook(`curl -H "Authorization: Bearer ` + planted + `-value" localhost`), `the entry "g" of hooks/hooks.manifest.json`},
		"a token in a shell tool": {func(h *harness.Home) {
			h.Write("tools/tools.register.json", M{"tools": []M{{"id": "t", "name": "t", "invoke": M{"type": "shell", "command": "deploy --token " + planted + "-value"}}}})
		}, `the entry "t" of tools/tools.register.json`},
		"a hook outside the home": {hook("sh ~/guard.sh"), "the hook g needs ~/guard.sh"},
		"a hook through a link": {func(h *harness.Home) {
			hook(`sh "${HOOKS_DIR}/guard.sh"`)(h)
			_ = os.Symlink(filepath.Join(h.User, "guard.sh"), h.Path("hooks/guard.sh"))
		}, "the hook g needs ${HOOKS_DIR}/guard.sh"},
		"a hook's hidden list": {func(h *harness.Home) {
			hook("sh hooks/guard.sh")(h)
			h.Write("hooks/guard.sh", `grep -qf "$HOOKS_DIR/.banned" && exit 2; exit 0`)
			h.Write("hooks/.banned", "rm")
		}, "uses hooks/.banned"},
		"a faulty hook":     {func(h *harness.Home) { h.Hooks(M{"id": "g", "matcher": "(", "command": "true"}) }, "the hook g is faulty"},
		"broken hook state": {func(h *harness.Home) { h.Write("hooks/hooks.state.json", "{") }, "hooks.state.json"},
		"broken tool state": {func(h *harness.Home) { h.Write("tools/tools.state.json", "{") }, "tools.state.json"},
		"broken upstreams":  {func(h *harness.Home) { h.Write("mcp/expose.json", "{") }, "expose.json"},
		"the home as a hooksDir": {func(h *harness.Home) {
			h.Write("hooks/hooks.manifest.json", M{"hooksDir": h.User + "/..", "hooks": []M{}})
		}, "holds the whole config home"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.NewHome(t)
			test.prepare(h)
			output := h.Try("pack")
			harness.Equal(t, output.Code, 1)
			harness.Contains(t, output.Stderr, test.want)
			harness.Lacks(t, output.Stderr, planted)
			harness.Equal(t, h.Exists("dist"), false)
		})
	}
}

func TestPackOptions(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Write("tools/scripts/old.sh", `TOKEN="s4mple-value" # not-a-secret`)
	h.Upstream(M{"id": "wiki", "command": "wiki", "env": M{"SPACE": "handbook"}})
	h.Run("pause")
	harness.Contains(t, h.Run("pack", "--out", "../../up").Stdout, h.Path("dist/up"), "WIKI_SPACE", "paused")
	harness.Lacks(t, h.Read("dist/up/toolfunnel.json"), "paused")
	harness.Equal(t, h.Read("dist/up/hooks/hooks.manifest.json") == "", false)

	for want, args := range map[string][]string{
		"use force":                    {"--out", "up"},
		"no folder name":               {"--out", ".."},
		"use one of home, npm, mcpb":   {"--format", "zip"},
		"such as 1.0.0":                {"--format", "npm", "--version", "next"},
		"not the small toolfunnel":     {"--format", "npm", "--executable", harness.FixtureBinary(t)},
		"--keep WIKI_SPICE names no v": {"--keep", "WIKI_SPICE"},
	} {
		harness.Contains(t, h.Try(append([]string{"pack"}, args...)...).Stderr, want)
	}

	h.Write("dist/up/LICENSE", "mine")
	mustSucceed(t, os.Remove(h.Path("tools/scripts/old.sh")))
	harness.Lacks(t, h.Run("pack", "--out", "up", "--force", "--keep", "WIKI_SPACE").Stdout, "WIKI_SPACE")
	harness.Contains(t, h.Read("dist/up/mcp/expose.json"), "handbook")
	harness.Equal(t, h.Exists("dist/up/tools/scripts/old.sh"), false)
	harness.Equal(t, h.Read("dist/up/LICENSE"), "mine")
}
