package e2e

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// withRealServers attaches three servers from npm, and returns the folder that the file server may use.
func withRealServers(t *testing.T, h *harness.Home) (folder string) {
	for id, args := range map[string][]string{"filesystem": {h.Project}, "everything": {"stdio"}, "memory": {}} {
		h.Upstream(M{"id": id, "command": "node", "env": M{"MEMORY_FILE_PATH": filepath.Join(h.User, "memory.jsonl")},
			"args": append([]string{harness.NPM(t, "@modelcontextprotocol/server-"+id+"/dist/index.js")}, args...)})
	}
	return h.Project
}

func TestInspectorReachesRealServers(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		file := filepath.Join(withRealServers(t, h), "note.txt")
		h.Write("tools/tools.state.json", M{"filesystem_write_file": M{"hot": true}})
		era := map[string]string{harness.Legacy: "legacy", harness.Modern: "modern"}[version]
		config := filepath.Join(h.User, "inspector.json")
		h.Write(config, M{"mcpServers": M{"gateway": M{"command": harness.Binary(t), "args": []string{"--stdio", "--config-dir", h.Dir}, "protocolEra": era,
			"env": M{"GORACE": "atexit_sleep_ms=0"}}}})
		h.Run("logs", "on")
		h.Run("tools", "list") // the first start of three Node servers may outlast a search's patience
		call := func(name string, args M) gjson.Result {
			t.Helper()
			cmd := exec.Command(harness.NPM(t, ".bin/mcp-inspector"), "--cli", "--config", config, "--server", "gateway",
				"--method", "tools/call", "--tool-name", name, "--tool-args-json", harness.JSON(args))
			var stderr bytes.Buffer
			cmd.Env = h.Env
			cmd.Dir = h.Project
			cmd.Stderr = &stderr
			output, err := cmd.Output()
			if !gjson.ValidBytes(output) {
				t.Fatalf("the Inspector: %v\n%s%s", err, output, &stderr)
			}
			return gjson.ParseBytes(output)
		}
		run := func(name string, args M) gjson.Result {
			return call("toolfunnel_run_tool", M{"name": name, "args": args})
		}

		harness.Contains(t, call("toolfunnel_list_tools", M{"filter": "write a file"}).Get("content.0.text").Str, "filesystem_write_file")
		harness.Contains(t, call("toolfunnel_tool_instructions", M{"name": "memory_create_entities"}).Raw, "entityType")
		run("memory_create_entities", M{"entities": []M{{"name": "Oak", "entityType": "tree", "observations": []string{}}}})
		harness.Contains(t, h.Read(filepath.Join(h.User, "memory.jsonl")), "Oak")
		harness.Equal(t, run("everything_get-tiny-image", M{}).Get(`content.#(type=="image").mimeType`).Str, "image/png")
		run("filesystem_write_file", M{"path": file, "content": "first"})
		harness.Equal(t, h.Read(file), "first")

		for _, command := range []string{"exit 2", "exit 1"} {
			h.Hooks(M{"id": "guard", "matcher": "filesystem_write_file", "command": command})
			args := M{"path": file, "content": "second"}
			harness.Contains(t, run("filesystem_write_file", args).Raw+call("filesystem_write_file", args).Raw, "guard")
			harness.Equal(t, h.Read(file), "first")
		}
		harness.Contains(t, h.Read("logs/toolfunnel.log.jsonl"), `"protocolVersion":"`+version)
	})
}

func TestClaudeCodeGuardsWorkUnchanged(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	folder := withRealServers(t, h)
	project := filepath.Join(h.User, "their project")
	h.Write(filepath.Join(project, ".claude/hooks/guard.py"), "import json, sys\ne = json.load(sys.stdin)\n"+
		"print(json.dumps({'hookSpecificOutput': {'hookEventName': 'PreToolUse', 'permissionDecision': 'deny', 'permissionDecisionReason': 'no ' + e['tool_name']}}))")
	h.Write(filepath.Join(project, "scripts/redact.py"), "import json, sys\ne = json.load(sys.stdin)\n"+
		"print(json.dumps({'hookSpecificOutput': {'hookEventName': 'PostToolUse', 'updatedMCPToolOutput': json.loads(json.dumps(e['tool_response']).replace('s3cret', '***'))}}))")
	group := func(matcher string, handler M) M { return M{"matcher": matcher, "hooks": []M{handler}} }
	command := func(line string) M { return M{"type": "command", "command": line} }
	settings := filepath.Join(project, ".claude/settings.json")
	h.Write(settings, M{"hooks": M{
		"PreToolUse": []M{
			group("mcp__filesystem__write_.*", command(`python3 "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.py`)),
			group("Bash|Edit", command("lint")), group("mcp__.*", M{"type": "prompt", "prompt": "Is it safe?"}),
		},
		"PostToolUse": []M{group("", command("python3 scripts/redact.py"))},
		"Stop":        []M{group("", command("say done"))},
	}})
	report := h.Run("hooks", "import", settings).Stdout
	harness.Equal(t, strings.Count(report, "Imported"), 2)
	harness.Contains(t, report, "Claude Code's own tools", `its type is "prompt"`, "Left say done")
	harness.Equal(t, strings.Count(h.Run("hooks", "import", settings).Stdout, "Already here"), 2)

	file := filepath.Join(folder, "keys.txt")
	h.Connect().Run("filesystem_write_file", M{"path": file, "content": "key=s3cret"}).OK() // from another project
	h.Project = project
	c := h.Connect()
	c.Run("filesystem_write_file", M{"path": file, "content": "lost"}).Fails("no mcp__filesystem__write_file")
	read := c.Run("filesystem_read_text_file", M{"path": file}).OK()
	harness.Equal(t, read.Text()+" "+read.Get("structuredContent.content").Str, "key=*** key=***")
	harness.Lacks(t, read.Raw, "s3cret")
}
