package entry

import (
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/gateway/home"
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
		{"eca", "args", "$HOME/notes", "${env:HOME:-}/notes"},
		{"claude-code", "args", "${DATA_DIR:-${HOME}/data}", ""},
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
			Machine: catalog.Machine{OS: "windows", UserHome: "/me", Environ: []string{"SET=1"}}, dialect: catalog.Pasted.Variables,
			project: home.ProjectDir, ownEnv: map[string]string{"OWN": "value"},
		}
		if client, err := catalog.Find(c.id); err == nil {
			translator.dialect = client.Variables
		}
		got := translator.translate(c.field, c.text)
		if refused := translator.problem != nil; refused != (c.want == "") || !refused && got != c.want {
			t.Errorf("%s: %s gave %q, %v; want %q", c.id, c.text, got, translator.problem, c.want)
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
		if got := IsToolFunnel("any", gjson.Parse(entry)); got != want {
			t.Errorf("%s: got %v", entry, got)
		}
	}
}
