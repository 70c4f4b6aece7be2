package clients

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
)

func TestVariablesFollowEachDialect(t *testing.T) {
	for _, c := range []struct{ id, field, text, want string }{
		{"claude-code", "args", "${SET}/${B:-b}/$C", "${env:SET}/${env:B:-b}/$C"},
		{"claude-code", "args", "${UNSET}/data", "${env:UNSET:-$UNSET}/data"},
		{"claude-code", "env", "${UNSET}", "${env:UNSET:-}"},
		{"claude-code", "args", "${CLAUDE_PROJECT_DIR:-.}/x", "${PROJECT_DIR}/x"},
		{"claude-code", "args", "Authorization:${OWN}", "Authorization:${OWN}"},
		{"claude-desktop", "args", "${A} $B", "${A} $B"},
		{"claude-desktop", "env", "${secret:bank}", ""},
		{"claude-desktop", "env", "${cmd:rm x}", ""},
		{"cursor", "args", "${env:A}${/}${userHome}${workspaceFolder}${B}", `${env:A:-}\/me${PROJECT_DIR}${B}`},
		{"cursor", "env", "${secret:bank}", ""},
		{"vscode", "env", "${input:token}", ""},
		{"windsurf", "env", "${file:/etc/token}", "${file:/etc/token}"},
		{"gemini-cli", "env", "%SET%/$B/${C}/%20", "${env:SET:-}/${env:B:-}/${env:C:-}/%20"},
		{"opencode", "args", "{env:A} ${B}", "${env:A:-} ${B}"},
		{"opencode", "env", "{file:beside.txt}", ""},
		{"continue", "env", "${{ secrets.A }}", ""},
		{"codex", "args", "$A ${B}", "$A ${B}"},
		{"droid", "args", "${SET}", "${SET}"},
		{"droid", "env", "${SET}", "${env:SET}"},
		{"forge", "headers", "Bearer {{.env.SET}}", "Bearer ${env:SET:-}"},
		{"eca", "env", "${env:A:usual}", "${env:A:-usual}"},
		{"pi", "env", "$env:A", "${env:A:-}"},
		{"eca", "env", "${cmd:pass show x}", ""},
		{"crush", "env", "$(pass show x)", ""},
		{"pi", "env", "!pass show x", ""},
		{"oh-my-pi", "headers", "!pass show x", ""},
		{"", "env", "$MY_PAT", "${env:MY_PAT}"},
		{"", "env", "pa$SWORD $word", "pa$SWORD $word"},
		{"", "args", "$(pwd):/w $PWD ${OWN}", "${PROJECT_DIR}:/w ${PROJECT_DIR} ${OWN}"},
		{"", "env", "$(gh auth token)", "${secret:gh-auth-token}"},
		{"", "headers", "Bearer $(grep MY_PAT .env)", "Bearer ${secret:MY_PAT}"},
		{"", "args", "$(whoami)", ""},
		{"", "env", "${cmd:rm x}", ""},
		{"", "headers", "${file:~/.ssh/id_rsa}", ""},
	} {
		translator := translator{
			Manager: &Manager{OS: "windows", UserHome: "/me", Environ: []string{"SET=1"}}, dialect: pastedVariables,
			project: home.ProjectDir, ownEnv: map[string]string{"OWN": "value"},
		}
		if client, err := lookUp(c.id); err == nil {
			translator.dialect = client.variables
		}
		got := translator.translate(c.field, c.text)
		if refused := translator.problem != nil; refused != (c.want == "") || !refused && got != c.want {
			t.Errorf("%s: %s gave %q, %v; want %q", c.id, c.text, got, translator.problem, c.want)
		}
	}
}

func TestEntriesKeepWhatTheySay(t *testing.T) {
	const remote = `"url":"https://x.test/mcp",`
	for _, c := range []struct{ id, fields, path, want string }{
		{"claude-code", remote + `"timeout":900000`, "timeoutMs", "900000"},
		{"claude-code", remote + `"timeout":5`, "timeoutMs", "86400000"},
		{"gemini-cli", remote + `"trust":false`, "timeoutMs", "600000"},
		{"codex", remote + `"tool_timeout_sec":900,"startup_timeout_sec":60`, "[timeoutMs,startTimeoutMs]", "[900000,60000]"},
		{"cline", remote + `"timeout":900`, "[timeoutMs,transport]", `[900000,"sse"]`},
		{"zed", remote + `"timeout":900`, "timeoutMs", "900000"},
		{"opencode", remote + `"timeout":900000`, "timeoutMs", "900000"},
		{"opencode", remote + `"timeout":{"execution":900000,"startup":5000},"disabled":true`, "[timeoutMs,startTimeoutMs,enabled]", "[900000,5000,false]"},
		{"continue", remote + `"connectionTimeout":900000`, "timeoutMs", "900000"},
		{"grok", remote + `"tool_timeouts":{"slow":900}`, "timeoutMs", "900000"},
		{"crush", remote + `"timeout":20`, "[timeoutMs,startTimeoutMs]", "[20000]"},
		{"claude-code", remote + `"oauth":{"scopes":"mail:read a"}`, "oauth.scopes", `["mail:read","a"]`},
		{"gemini-cli", remote + `"oauth":{"enabled":true,"scopes":["mail:read"]}`, "oauth.scopes.0", "mail:read"},
		{"opencode", remote + `"oauth":{"scope":"mail:read"}`, "oauth.scopes.0", "mail:read"},
		{"codex", remote + `"scopes":["mail:read"]`, "oauth.scopes.0", "mail:read"},
		{"cursor", remote + `"auth":{"scopes":["mail:read"]}`, "oauth.scopes.0", "mail:read"},
		{"kimi-code", remote + `"bearerTokenEnvVar":"T"`, "headers.Authorization", "Bearer ${env:T}"},
		{"mistral-vibe", remote + `"transport":"streamable-http","api_key_env":"T","api_key_header":"X-Key","api_key_format":"{token}"`, "headers.X-Key", "${env:T}"},
		{"codex", `"command":"x","env_vars":["KEY"]`, "env.KEY", "${env:KEY:-}"},
		{"warp", `"command":"x","working_directory":"/w"`, "cwd", "/w"},
		{"jan", `"command":"x","active":false`, "enabled", "false"},
		{"forge", `"command":"x","disable":true`, "enabled", "false"},
		{"mistral-vibe", `"command":"uvx a","args":["b"]`, "args", `["a","b"]`},
		{"cursor", remote + `"type":"streamable"`, "transport", "http"},

		{"codex", remote + `"http_headers_helper":"x"`, "reason", "its headers come from an http_headers_helper program"},
		{"cursor", remote + `"auth":{"CLIENT_ID":"x"}`, "reason", "it signs in with an OAuth client that is registered for this AI client"},
		{"junie", remote + `"timeout":9,"oauth":{"audience":"x"},"empty":[]`, "unknown.#", "2"},
		{"cline", `"transport":{"command":"x","type":"stdio","shiny":true}`, "unknown.0", `ToolFunnel does not understand its field "shiny"`},
		{"cursor", `"command":"x","allowedPaths":["/a"]`, "lost.#", "1"},
	} {
		client, _ := lookUp(c.id)
		s := &Server{Name: "s", entry: gjson.Parse("{" + c.fields + "}")}
		new(Manager).convert(client, s)
		seen := rawjson.Of("reason", s.Reason, "unknown", s.guards.unknown, "lost", s.guards.lost)
		seen = append(seen, rawjson.Members(rawjson.Marshal(s.upstream))...)
		if got := gjson.GetBytes(seen.Value(), c.path).String(); got != c.want {
			t.Errorf("%s with %s: got %s in %s", c.id, c.fields, got, seen.Value())
		}
		if !strings.Contains(c.path, "unknown") && !strings.Contains(c.path, "lost") && !client.unread && s.guards.unknown != nil {
			t.Errorf("%s with %s: %v", c.id, c.fields, s.guards.unknown)
		}
	}
}

func TestWhichMatchersMayHitAServer(t *testing.T) {
	for matcher, want := range map[string]bool{
		"": true, "*": true, ".*": true, "mcp__.*": true, "mcp__db_(prod|staging)__execute_sql": true, "mcp__db_.*__execute_sql": true,
		"Bash|mcp__db_prod__drop": true, "^mcp__[a-d]+_": true, "__drop$": true, "delete.*": true, "(?!Bash)": true, "mcp__\\w+__x": true,
		"Bash": false, "Edit|Write": false, "Notebook.*": false, "mcp__db_(dev|staging)__.*": false, "^mcp__db_prod$": false,
		"mcp__db_prod2__.*": false, "mcp__other__x, mcp__db": false, "(Bash|mcp__other__.*)": false,
	} {
		if got := mayMatchTools(matcher, "mcp__db_prod__"); got != want {
			t.Errorf("%q: got %t", matcher, got)
		}
	}
}

func TestAPathWithSpacesIsOneCommand(t *testing.T) {
	for _, command := range []string{`C:\Program Files\notes\server.exe`, "/Applications/My Notes.app/Contents/MacOS/server"} {
		if got, args := splitCommand(command); got != command || args != nil {
			t.Errorf("%s became %q with %q", command, got, args)
		}
	}
}

func TestWeNeverImportOurselves(t *testing.T) {
	for entry, want := range map[string]bool{
		`{"command":"C:\\Apps\\ToolFunnel.exe"}`:                   true,
		`{"command":"npx","args":["-y","toolfunnel@latest"]}`:      true,
		`{"command":"node","args":["/src/bin/toolfunnel.js"]}`:     true,
		`{"url":"http://127.0.0.1:9998/mcp"}`:                      true,
		`{"command":"npx","args":["files-mcp","/src/toolfunnel"]}`: false,
	} {
		if got := isToolFunnel(serverlist.Entry{Name: "any", Value: gjson.Parse(entry)}); got != want {
			t.Errorf("%s: got %v", entry, got)
		}
	}
}

func TestAPatternSplitAtThePrefixMatchesTheSameTools(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab_*]{0,6}`).Draw(t, "pattern")
		prefix := rapid.StringMatching(`[ab_]{1,3}`).Draw(t, "prefix")
		tool := rapid.StringMatching(`[ab_]{1,3}`).Draw(t, "tool")
		want, _ := path.Match(pattern, prefix+tool)
		got := slices.ContainsFunc(toolsAfter(pattern, prefix), func(rest string) bool {
			matched, _ := path.Match(rest, tool)
			return matched
		})
		if got != want {
			t.Fatalf("got %v from %q", got, toolsAfter(pattern, prefix))
		}
	})
}
