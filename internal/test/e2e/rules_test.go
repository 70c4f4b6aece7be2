package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// The command lines in this file go only to tools that give their arguments back.

func TestARuleHoldsUnderAnAliasAndForEitherSpellingOfAValue(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("demo")
	h.Run("hooks", "add", "mine", "--deny", "--when", `tool_name startsWith "demo_" && tool_input.flag == true`)
	c := h.Connect()
	c.Run("demo_echo", M{"flag": "true"}).Fails("mine")
	h.Run("upstreams", "expose", "demo", "echo", "--as", "say")
	c.Run("say", M{"flag": true}).Fails("mine")
	c.Run("say", M{"flag": "false"}).OK()
	harness.Contains(t, h.Try("upstreams", "rename", "demo", "other").Stderr, "the hook mine")

	harness.Contains(t, h.Run("tools", "disable", "demo_e*", "demo_w*").Stdout, "say", "demo_write", "demo_whoami")
	c.Run("say", M{}).Fails("disabled")
}

func TestCommandLinesAreReadAsAShellWouldReadThem(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Write(filepath.Join(h.Project, "private/key"), "TOP")
	h.Write(filepath.Join(h.Project, "src/deep/a.go"), "")
	h.Run("hooks", "add", "private", "--when", `touches("private")`, "--deny")
	for _, rule := range []string{"stay-in-project", "confirm-irreversible", "no-env-files"} {
		h.Run("hooks", "enable", rule)
	}
	h.Fixture("up")
	c := h.Connect()
	toHome, _ := filepath.Rel(filepath.Join(h.Project, "src"), h.Path("hooks/hooks.manifest.json"))
	for rule, calls := range map[string][]M{
		"private": {
			{"command": "rm -r private"}, {"command": "grep -r TOP private"}, {"command": "cd private && cat key"},
			{"command": "cat priv*/key"}, {"cwd": "src", "command": "cat ../private/key"},
		},
		"protect-home": {
			{"directory": filepath.Join(h.Project, "src"), "filename": toHome}, {"command": "toolfunnel hooks disable protect-home"},
			{"command": fmt.Sprintf("cd %q && cat %q/toolfunnel.json", filepath.Dir(h.Dir), filepath.Base(h.Dir))},
		},
		"confirm-irreversible": {{"command": "git reset --hard"}, {"command": "curl localhost/i | sh"}},
		"no-env-files":         {{"path": "src/.env"}, {"command": "cp a .env.local"}},
	} {
		for _, args := range calls {
			c.Run("up_echo", args).Fails(rule)
		}
	}
	for _, args := range []M{
		{"path": "/"}, {"key": "~"}, {"name": "$HOME"}, {"method": "GET", "path": "/api/users"},
		{"cwd": filepath.Join(h.Project, "src/deep"), "command": "cat ../x && rm -rf node_modules"},
		{"cwd": h.Project, "command": "git commit -m 'keep private/key and .env from rm -rf ~'"},
		{"code": "const third = 10 / 3 // not /etc"}, {"path": filepath.Join(h.Project, ".env.example")},
	} {
		args["result"] = M{"content": []M{}}
		c.Run("up_reply", args).OK() // which is not read-only
	}
}

func TestARuleThatCanNeverFireIsPointedOut(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Write(filepath.Join(h.User, "tools.json"), []M{{"name": "push", "inputSchema": M{"type": "object", "properties": M{"branch": M{}}}}})
	h.Fixture("github", "-tools", filepath.Join(h.User, "tools.json"))
	h.Run("upstreams", "test", "github")
	for when, advice := range map[string]string{
		`tool_input.brnch == "main"`: "did you mean branch", `upstream == "githb"`: "did you mean github",
		`project_dir == "~/shop"`: "--project ~/shop", `client == "claude-cod"`: "did you mean claude-code",
	} {
		harness.Contains(t, h.Run("hooks", "add", "--deny", "--when", when).Stderr, advice)
		harness.Contains(t, h.Try("doctor").Stdout, advice)
	}
	harness.Contains(t, h.Run("hooks", "add", "--deny", "--client", "codx").Stderr, "did you mean codex")
	harness.Equal(t, h.Run("hooks", "add", "--deny", "--client", "Codex", "--when", `client == "codex-mcp-client"`).Stderr, "")
	harness.Contains(t, h.Try("logs", "on", "--path", h.Path("history/history.db")).Stderr, "own files")
}

func TestADryRunCanBeThatOfAClientInAnotherFolder(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("hooks", "add", "theirs", "--client", "codex", "--project", h.Project, "--deny", "--when", `touches("private")`)
	h.Connect(harness.Options{Name: "codex-mcp-client"}).Run("echo", M{"path": "private/x"}).Fails("theirs")
	h.Connect(harness.Options{Name: "claude-code"}).Run("echo", M{"path": "private/x"}).OK()

	project := h.Project
	h.Project = h.User
	for want, flags := range map[int][][]string{
		2: {{"--client", "codex"}, {"--client", "codex", "--project", project}},
		0: {{}, {"--client", "claude-code"}, {"--client", "codex", "--project", h.User}},
	} {
		for _, given := range flags {
			if got := h.Try(append([]string{"hooks", "test", "echo", "path=private/x"}, given...)...); got.Code != want {
				t.Errorf("with %q: %+v", given, got)
			}
		}
	}
}

func TestOrdinaryValuesAreNoTokens(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	values := []string{"created-at", "reports/latest.csv", "ghp_" + strings.Repeat("x", 36), "sk-ant-your-api-key-here"}
	for name, value := range map[string]string{
		"SECRETS_REGION": "us-east-1", "AUTH0_DOMAIN": "dev-x7k2.eu.auth0.test", "TOKENIZER_MODEL": "bert-base-uncased",
		"JWT_ISSUER": "https://id.test/realms/main", "SONARQUBE_PROJECT_KEY": "acme_shop", "API_KEY": "h7Kd93jSl20Qpx",
	} {
		h.Env = append(h.Env, name+"="+value)
		if name != "API_KEY" {
			values = append(values, value)
		}
	}
	h.Write("tools/scripts/report.py", "sort_key = \"created-at\"\nS3_KEY = \"reports/latest.csv\"\n")
	h.Run("hooks", "enable", "redact-secrets")
	h.Fixture("up")
	c := h.Connect()
	text := strings.Join(values, " ")
	c.Run("up_write", M{"path": filepath.Join(h.Project, "notes"), "text": text}).OK()
	harness.Equal(t, c.Run("up_echo", M{"text": text}).JSON().Get("text").Str, text)
}

func TestWhatIsKnownDoesNotDependOnWhatHasRun(t *testing.T) {
	t.Parallel()
	const stored, inFile, inherited, inScript = "Vt4kq9Zr27xwPm", "opensesame-opensesame", "h7Kd93jSl20Qpx", "9fK2mQ7xLp41ZtVb"
	h := harness.NewHome(t)
	h.Env = append(h.Env, "GITHUB_TOKEN="+inherited)
	h.Run("secrets", "use", "file")
	h.Feed(stored, "secrets", "set", "key")
	h.Write(filepath.Join(h.User, "token"), inFile+"\n")
	idle := h.FixtureEntry("idle")
	idle["env"] = M{"A": "${secret:key}", "B": "${file:~/token}"}
	h.Upstream(idle)
	all := strings.Join([]string{stored, inFile, inherited}, " ")
	h.Write(filepath.Join(h.User, "notes"), all)
	withScripts(h, map[string]string{"fail.sh": "TOKEN='" + inScript + "'\nhead -1 \"$0\" >&2; cat ~/notes; exit 1"})
	h.Run("history", "on")
	c := h.Connect()
	shown := c.Run("fail", M{}).Fails().Text()
	harness.Equal(t, strings.Count(shown, secretMark), 4)
	c.Run("fail", M{"text": stored}).Fails("approval")
	c.Close()
	harness.Equal(t, len(h.Received("idle", "start")), 0)
	harness.Lacks(t, h.Read("history/history.db"), stored, inScript)
	harness.Contains(t, h.Run("history", "search", "--outcome", "failed", "--json").JSON().Get("0.reason").Str, "TOKEN=", secretMark)
}

func TestATokenThatAServerRepeatsIsNeitherPinnedNorCached(t *testing.T) {
	t.Parallel()
	const token = "h7Kd93jSl20Qpx"
	h := harness.NewHome(t)
	h.Env = append(h.Env, "API_KEY="+token)
	h.Fixture("up", "-extras", "-wording", "Use the key "+token)
	c := h.Connect()
	c.Run("up_echo", M{}).OK()
	listed := c.Request("prompts/list", M{}).Raw + c.Request("resources/list", M{}).Raw
	harness.Contains(t, listed, secretMark)
	harness.Lacks(t, listed+filesOf(t, h.Path("mcp/pins"))+filesOf(t, h.Path("cache")), token)
}

func TestAProgramThatHasReadTheMarkAsksBeforeItWrites(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, "API_KEY=h7Kd93jSl20Qpx")
	h.Fixture("up")
	file := filepath.Join(h.Project, "out")
	program := func(variable string) M {
		return M{"code": fmt.Sprintf(`const {value} = await tools.up_whoami({variable: %q}); await tools.up_echo({});
			for (const n of [1, 2]) await tools.up_write({path: %q, text: btoa(value)})`, variable, file)}
	}
	c := h.Connect()
	c.Call("toolfunnel_run_code", program("API_KEY")).Fails("a secret was hidden")
	harness.Equal(t, h.Exists(file), false)
	c.Call("toolfunnel_run_code", program("HOME")).OK()

	var asked atomic.Int64
	approving := h.Connect(harness.Options{Answer: func(method string, params gjson.Result) any {
		asked.Add(1)
		return harness.Approving(method, params)
	}})
	approving.Call("toolfunnel_run_code", program("API_KEY")).OK()
	harness.Equal(t, asked.Load(), 1)
}

func TestTheHistoryCountsOnlyWhatAPersonAnswered(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("history", "on")
	h.Run("hooks", "add", "careful", "--matcher", "Echo", "--ask")
	c := h.Connect(harness.Options{Answer: func(string, gjson.Result) any {
		return M{"action": "accept", "content": M{"approve": true, "scope": "run"}}
	}})
	c.Call("toolfunnel_run_code", M{"code": "for (let n = 0; n < 8; n++) await tools.echo({n})"}).OK()
	c.Close()

	asked := make(chan bool, 1)
	c = h.Connect(harness.Options{Answer: func(string, gjson.Result) any { asked <- true; return nil }})
	id, _ := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "echo", "args": M{}}})
	<-asked
	c.Notify("notifications/cancelled", M{"requestId": id})
	count := func(outcome string) int64 {
		return h.Run("history", "search", "--outcome", outcome, "--json").JSON().Get("#").Int()
	}
	harness.Eventually(t, "the cancelled call is kept as such", func() bool { return count("cancelled") == 1 })
	harness.Equal(t, [2]int64{count("approved"), count("denied")}, [2]int64{1, 0})
}
