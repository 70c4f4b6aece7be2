package clients

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
)

func TestVariablesFollowEachDialect(t *testing.T) {
	for _, c := range []struct{ id, text, want string }{
		{"claude-code", "${A}/${B:-b}/$C", "${env:A}/${env:B:-b}/$C"},
		{"claude-code", "${CLAUDE_PROJECT_DIR:-.}/x", "${PROJECT_DIR}/x"},
		{"claude-code", "Authorization:${OWN}", "Authorization:value"},
		{"claude-desktop", "${A} $B", "${A} $B"},
		{"claude-desktop", "${secret:bank}", ""},
		{"cursor", "${env:A}${/}${userHome}${workspaceFolder}${B}", `${env:A}\/me${PROJECT_DIR}${B}`},
		{"cursor", "${secret:bank}", ""},
		{"vscode", "${input:token}", ""},
		{"windsurf", "${file:/etc/token}", ""},
		{"gemini-cli", "%A%/$B/${C}/%20", "${env:A}/${env:B}/${env:C}/%20"},
		{"opencode", "{env:A} ${B}", "${env:A} ${B}"},
		{"continue", "${{ secrets.A }}", ""},
		{"codex", "$A ${B}", "$A ${B}"},
	} {
		client, _ := lookUp(c.id)
		translator := translator{
			Manager: &Manager{OS: "windows", UserHome: "/me"}, dialect: client.variables,
			project: home.ProjectDir, ownEnv: map[string]string{"OWN": "value"},
		}
		got := translator.translate(c.text)
		if refused := translator.problem != nil; refused != (c.want == "") || !refused && got != c.want {
			t.Errorf("%s: %s gave %q, %v; want %q", c.id, c.text, got, translator.problem, c.want)
		}
	}
}

func TestOnlyCredentialsGoToTheKeychain(t *testing.T) {
	for entry, want := range map[string]string{
		`{"env":{"API_KEY":"abcdef","KEY_FILE":"/etc/key","AUTH":"true","MAX_TOKENS":"100000","TOKEN":"${env:T}"}}`: `{"env":{"API_KEY":"@API_KEY","AUTH":"true","KEY_FILE":"/etc/key","MAX_TOKENS":"100000","TOKEN":"${env:T}"}}`,
		`{"headers":{"Authorization":"Bearer abcdef"},"url":"https://x.test/?team=4&api_key=ghijkl"}`:               `{"url":"https://x.test/?team=4&api_key=@api_key","headers":{"Authorization":"Bearer @Authorization"}}`,
		`{"args":["--token","abcdef","--author","someone","--key=ghijkl","-e","DB_PASS=mnopqr"]}`:                   `{"args":["--token","@token","--author","someone","--key=@key","-e","DB_PASS=@DB_PASS"]}`,
		`{"args":["postgres://postgres:postgres@db/postgres","ghp_0123456789abcdefghij"]}`:                          `{"args":["postgres://postgres:@password@db/postgres","@token"]}`,
		`{"args":["--header","X-Api-Key: abcdef"],"env":{"TOKEN":"<your token>"}}`:                                  `{"args":["--header","X-Api-Key: @X-Api-Key"],"env":{"TOKEN":"<your token>"}}`,
	} {
		original := &home.Upstream{ID: "id"}
		if err := json.Unmarshal([]byte(entry), original); err != nil {
			t.Fatal(err)
		}
		u, values := withSecrets(original, map[string]bool{})
		resolved := func(lookUp func(name string) string) *home.Upstream {
			return u.MapText(func(_, _, text string) string {
				return home.ReplaceVariables(text, func(variable string) (string, bool) {
					name, isSecret := strings.CutPrefix(variable, "secret:")
					return lookUp(name), isSecret
				})
			})
		}
		var wanted home.Upstream
		_ = json.Unmarshal([]byte(want), &wanted)
		if got := resolved(func(name string) string { return "@" + strings.TrimPrefix(name, "id.") }); !sameServer(got, &wanted) {
			t.Errorf("%s gave %+v", entry, got)
		}
		if back := resolved(func(name string) string { return values[name] }); !sameServer(back, original) {
			t.Errorf("%s would start as %+v", entry, back)
		}
	}
}

func TestPastedSnippetsInEveryForm(t *testing.T) {
	const entry = `{"command": "npx", "args": ["-y", "a b"],}`
	for _, snippet := range []string{
		`{"mcpServers": {"notes": ` + entry + `}}`,
		"\ufeffAdd this:\r\n```json\r\n{\"mcp\": {\"inputs\": [], \"servers\": {\"notes\": " + entry + "}}}\r\n```\r\nThen restart.",
		"// settings.json\n\"context_servers\": {\"notes\": " + entry + "} // end",
		`"notes": ` + entry + ",",
		`{"name": "notes", "command": "npx -y \"a b\""}`,
		`{"mcp": {"notes": {"type": "local", "command": ["npx", "-y", "a b"]}}}`,
		"# config.toml\n[mcp_servers.notes]\ncommand = 'npx'\nargs = ['-y', 'a b']",
		"mcpServers:\n- name: notes\n  command: npx\n  args: [-y, a b]",
	} {
		servers, err := new(Manager).readPasted(snippet, "")
		if err != nil || len(servers) != 1 || servers[0].Name != "notes" || servers[0].upstream.Command != "npx" ||
			!slices.Equal(servers[0].upstream.Args, []string{"-y", "a b"}) {
			t.Errorf("%q gave %+v, %v", snippet, servers, err)
		}
	}
	for snippet, want := range map[string]string{
		"":                   "holds no server",
		"npx -y notes":       "holds no server",
		entry:                "give it an id",
		"{\n  \"a\": {...}}": "line 2, column 9",
	} {
		if _, err := new(Manager).readPasted(snippet, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", snippet, err, want)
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
