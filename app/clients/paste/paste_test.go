//go:build unix

package paste

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolfunnel/app/clients/serverlist"
)

const (
	local  = `{"command":"npx","args":["-y","a b>>>"]}`
	named  = `{"name":"notes","command":"npx","args":["-y","a b>>>"]}`
	remote = `{"url":"https://x.test/mcp","type":"http","headers":{"Authorization":"Bearer $PAT"}}`
)

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEveryFormGivesItsServer(t *testing.T) {
	t.Setenv("HOME", "/me")
	for want, texts := range map[string][]string{
		local: {
			`{"mcpServers": {"notes": ` + local + `}}`,
			`{"amp.mcpServers": {"notes": ` + local + `}}`,
			"{\n  ...\n  \"mcp\": {\"servers\": {\n    ...,\n    \"notes\": " + local + ",\n    // ...\n  }}\n}",
			"\ufeffInstall:\r\n```sh\r\nnpm i -g x\r\n```\r\nAdd:\r\n  ```json\r\n{\"servers\": {\"notes\": " + local + "}}\r\n  ```\r\n",
			`"notes": ` + local + ",",
			"# config.toml\n[mcp_servers.notes]\ncommand = 'npx'\nargs = ['-y', 'a b>>>']",
			"claude\u00a0mcp add notes\u00a0-- npx -y 'a b>>>'",
			`claude mcp add notes -- npx -y "a b>>>"`,
			"$ claude mcp add --scope=user \\\n  notes npx -y 'a b>>>' && echo it's done",
			"Run `codex mcp add notes npx -y \"a b>>>\"` and restart.",
			"gemini mcp add notes `\r\n npx -s user -y 'a b>>>'",
			`claude mcp add-json -s user notes '` + local + `'`,
			"cursor://anysphere.cursor-deeplink/mcp/install?name=notes&config=" + encode(local),
			"[![Add](https://x.test/b.svg)](https://cursor.com/en/install-mcp?name=notes&config=" + escape(encode(`{"notes":`+local+`}`)) + ")",
			`<a href="https://lmstudio.ai/install-mcp?name=notes&amp;config=` + escape(encode(local)) + `">Add</a>`,
			"https://insiders.vscode.dev/redirect/mcp/install?name=notes&inputs=%5B%5D&config=" + escape(local) + "&quality=insiders",
			"https://kiro.dev/launch/mcp/add?name=notes&config=" + escape(local),
			"vscode:mcp/install?" + escape(`{"name":"notes","config":`+local+`}`),
		},
		named: {
			`{"experimental": {"servers": [` + named + `]}}`, "[" + named + "]",
			"mcpServers:\n- name: notes\n  command: npx\n  args: [-y, a b>>>]",
			"[[mcp_servers]]\nname = 'notes'\ncommand = 'npx'\nargs = ['-y', 'a b>>>']",
			`code --add-mcp '` + named + `'`,
			`code-insiders --add-mcp "` + strings.ReplaceAll(named, `"`, `\"`) + `"`,
			`code --add-mcp '` + strings.ReplaceAll(named, `"`, `\"`) + `'`,
			"vscode:mcp/install?" + named,
			"https://vscode.dev/redirect?url=" + escape("vscode:mcp/install?"+escape(named)),
			"https://aka.ms/vs/mcp-install?" + escape(named), "vsweb+mcp:/install?" + escape(named),
		},
		remote: {
			`claude mcp add --transport http notes https://x.test/mcp -H "Authorization: Bearer $PAT"`,
			`amp mcp add --header "Authorization=Bearer $PAT" -t http notes https://x.test/mcp`,
		},
		`{"url":"https://x.test/mcp","bearer_token_env_var":"PAT"}`: {"codex mcp add notes --url https://x.test/mcp --bearer-token-env-var PAT"},
		`{"command":"srv","args":["/me/a","-e"],"env":{"A":"b=c","K":"<your key>"}}`: {
			"claude mcp add -e A=b=c K=<your key> notes -- srv ~/a -e", "codex mcp add notes --env A=b=c --env K=<your key> srv ~/a -e",
		},
		`{"command":"srv","args":[],"timeoutMs":5000,"includeTools":["a","b"],"--trust":true}`: {"gemini mcp add notes srv --timeout 5000 --include-tools a,b --trust"},
		`{"command":"docker","args":["run","-e","K","-t","img"]}`:                              {"claude mcp add notes docker run -e K -t img"},
		`{"command":"npx","args":["-y","x"],"description":"","env":{"K":"${input:K}"}}`: {
			"https://block.github.io/goose/extension?cmd=npx&arg=-y&arg=x&id=notes&name=My%20Notes&env=K%3DYour%20key",
		},
		`{"command":"npx","args":["-y","@notes/mcp@latest"],"env":{"K":"v"}}`: {"K=v npx -y @notes/mcp@latest"},
		`{"url":"https://mcp.notes.test/mcp"}`:                                {"https://mcp.notes.test/mcp\n"},
	} {
		for _, text := range texts {
			servers, err := Read(text)
			if err != nil || len(servers) != 1 || servers[0].Name != "notes" || !serverlist.SameValue(servers[0].Entry.Raw, want) {
				t.Errorf("%s\ngave %+v, %v", text, servers, err)
			}
		}
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                                          "holds no server",
		"npm install notes":                         "holds no server",
		"{\n  \"a\": {,}\n}":                        "line 2, column 9",
		"claude mcp add notes":                      "lacks a name, and then a command",
		"claude mcp add --new notes srv":            "the option --new",
		"claude mcp add notes srv -e":               "-e lacks its value",
		"claude mcp add notes -e hunter2 -- srv":    "NAME=VALUE",
		"claude mcp add notes srv 'open":            "quote is left open",
		"claude mcp add n https://x.test?a&b":       "in quotes",
		"claude mcp add-json n '{'":                 "JSON cannot be read",
		"vscode:mcp/by-name/io.example/notes":       "only names io.example/notes",
		"lmstudio://add_mcp?name=n&config=e30":      "holds no server",
		"lmstudio://add_mcp?name=n&config=eyJj!":    "damaged",
		strings.Repeat("x mcp add a b\n", 300):      "more than 200 servers",
		"x mcp add a" + strings.Repeat(" b", 20000): "longer than 32 KiB",
		strings.Repeat(" ", maxBytes+1):             "larger than 1 MiB",
	} {
		if _, err := Read(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestAnyTextGivesServersOrAnError(t *testing.T) {
	pieces := []string{
		"claude mcp add ", "code --add-mcp ", "vscode:mcp/install?", "https://vscode.dev/redirect?url=", "-e ", "--timeout ", "--client-secret ",
		"-- ", "a ", "0 ", "A=b ", "'", `"`, "{", "}", "\n", "```", "\\", "%", "npx ", "https://", "--url=", local,
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "pieces"), "")
		if servers, err := Read(text); (err == nil) == (len(servers) == 0) {
			t.Fatalf("%q gave %v, %v", text, servers, err)
		}
	})
}

func TestNoFieldOfALineOrLinkIsDroppedInSilence(t *testing.T) {
	for text, want := range map[string]string{
		`kiro-cli mcp add --name docs --command x --args 'a\,b,c' --env A=1,B=2`:       `{"name":"docs","command":"x","args":["a,b","c"],"env":{"A":"1","B":"2"}}`,
		`kiro-cli mcp add --name docs --command x --args y,z --args '["a,b"]' --force`: `{"name":"docs","command":"x","args":["y","z","a,b"]}`,
		"claude mcp add docs x --name y":                                               `{"command":"x","args":["--name","y"]}`,
		"gemini mcp add --trust docs x":                                                `{"command":"x","args":[],"--trust":true}`,
		"goose://extension?id=docs&cmd=x&timeout=300&shiny=very":                       `{"command":"x","args":[],"description":"","timeout":"300","shiny":"very"}`,
	} {
		servers, err := Read(text)
		if err != nil || servers[0].Name != "docs" || !serverlist.SameValue(servers[0].Entry.Raw, want) {
			t.Errorf("%s gave %v, %v", text, servers, err)
		}
	}
}
