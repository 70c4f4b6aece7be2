package clients_test

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

// everyday is 100 variables of a developer's shell. Many are named like secrets, and none is one.
//
//go:embed testdata/everyday.env
var everyday string

// These are real tokens, as far as the gateway can tell. The mocks want them, and never repeat them.
var (
	githubToken = "ghp_" + strings.Repeat("aB3", 12)
	notionToken = "ntn_" + strings.Repeat("4Zq", 15)
)

const source = `import { login } from "../auth/login.js";
// Never run rm -rf ~ here. Settings are in ~/.config and /etc/shop.
const token = process.env.GITHUB_TOKEN ?? "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";
export const sortKey = "created-at", greeting = "Grüße, 世界 😀 <b>&</b>", third = 10 / 3;
`

type call struct {
	tool string
	args M
	want string // in its result, which shows that it did its work
}

// aDay is what each server is asked, in order.
func aDay(project, web string) map[string][]call {
	in := func(name string) string { return filepath.Join(project, name) }
	repo := func(args M) M {
		args["owner"] = "acme"
		args["repo"] = "shop"
		return args
	}
	const page = "0a1b2c3d-0000-4000-8000-5d41402abc4b"
	return map[string][]call{
		"everything": {
			{"echo", M{"message": everyday}, "us-east-1"}, {"echo", M{"message": "~"}, "~"},
			{"get-sum", M{"a": 0.1, "b": 1e21}, "sum"}, {"get-tiny-image", M{}, "image/png"},
			{"get-structured-content", M{"location": "Chicago"}, "humidity"}, {"get-resource-links", M{"count": 2}, "resource_link"},
			{"get-annotated-message", M{"messageType": "success", "includeImage": true}, "priority"},
		},
		"filesystem": {
			{"list_allowed_directories", M{}, "project"}, {"create_directory", M{"path": in("src/hooks")}, "created"},
			{"write_file", M{"path": in("src/hooks/useAuth.js"), "content": source}, "wrote"},
			{"write_file", M{"path": ".env.example", "content": everyday}, "wrote"},
			{"read_text_file", M{"path": ".env.example"}, "cl100k_base"},
			{"edit_file", M{"path": "src/hooks/useAuth.js", "edits": []M{{"oldText": "../", "newText": "~/"}}}, "diff"},
			{"read_multiple_files", M{"paths": []string{"src/hooks/useAuth.js", in(".env.example")}}, "世界"},
			{"move_file", M{"source": "src/hooks", "destination": "hooks"}, "moved"},
			{"search_files", M{"path": ".", "pattern": "**/*.js", "excludePatterns": []string{"**/node_modules"}}, "useAuth"},
			{"list_directory", M{"path": "."}, "hooks"}, {"directory_tree", M{"path": "hooks"}, "useAuth"},
			{"read_text_file", M{"path": "missing.md"}, "ENOENT"},
		},
		"memory": {
			{"create_entities", M{"entities": []M{
				{"name": "$HOME", "entityType": "variable", "observations": []string{"is /home/ann", "~ means the same"}},
				{"name": "hooks", "entityType": "folder", "observations": strings.Split(everyday, "\n")},
			}}, "argon2id"},
			{"create_relations", M{"relations": []M{{"from": "$HOME", "to": "hooks", "relationType": "contains"}}}, "contains"},
			{"add_observations", M{"observations": []M{{"entityName": "hooks", "contents": []string{"rm -rf .. is bad"}}}}, "is bad"},
			{"search_nodes", M{"query": "us-east-1"}, "hooks"}, {"open_nodes", M{"names": []string{"$HOME"}}, "variable"},
			{"delete_entities", M{"entityNames": []string{"$HOME"}}, "deleted"}, {"read_graph", M{}, "RS256"},
		},
		"sequential-thinking": {
			{"sequentialthinking", M{"thought": everyday, "thoughtNumber": 1, "totalThoughts": 2, "nextThoughtNeeded": true}, "thoughtNumber"},
			{"sequentialthinking", M{
				"thought": "cat ~/.config/* would show it", "thoughtNumber": 2, "totalThoughts": 2, "nextThoughtNeeded": "false",
				"branchFromThought": 1, "branchId": "tools",
			}, "tools"},
		},
		"github": {
			{"get_file_contents", repo(M{"path": "/"}), "README.md"}, {"get_file_contents", repo(M{"path": "hooks/useAuth.js"}), "sortKey"},
			{"list_issues", repo(M{"state": "open", "labels": []string{"auth"}}), "labels=auth"},
			{"get_issue", repo(M{"issue_number": 7}), "eu-central-1"},
			{"create_issue", repo(M{"title": "git reset --hard lost my work", "body": everyday}), "lost my work"},
			{"add_issue_comment", repo(M{"issue_number": 7, "body": source}), "世界"},
			{"update_issue", repo(M{"issue_number": 7, "state": "closed"}), "closed"},
			{"search_code", M{"q": "repo:acme/shop path:/ AUTH0_DOMAIN"}, "AUTH0_DOMAIN"},
			{"list_commits", repo(M{"sha": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"}), "sha=9f86"},
		},
		"notion": {
			{"API-get-self", M{}, "/v1/users/me"}, {"API-post-search", M{"query": "shop-staging"}, "shop-staging"},
			{"API-retrieve-a-page", M{"page_id": page}, page}, {"API-get-block-children", M{"block_id": page, "page_size": 10}, "page_size=10"},
			{"API-patch-block-children", M{"block_id": page, "children": []M{
				{"type": "paragraph", "paragraph": M{"rich_text": []M{{"type": "text", "text": M{"content": source}}}}},
			}}, "世界"},
			{"API-create-a-comment", M{"parent": M{"page_id": page}, "rich_text": []M{{"text": M{"content": everyday}}}}, "/v1/comments"},
		},
		"context7": {
			{"resolve-library-id", M{"libraryName": "Next.js", "query": "set NEXTAUTH_URL=http://localhost:3000"}, "/vercel/next.js"},
			{"query-docs", M{"libraryId": "/vercel/next.js", "query": "read ../.env from /app/api/auth"}, "connect.sid"},
		},
		"playwright": {
			{"browser_navigate", M{"url": web + "/settings"}, "Settings"}, {"browser_snapshot", M{}, "kv-shop-prod-weu01"},
			{"browser_press_key", M{"key": "~"}, "press"}, {"browser_press_key", M{"key": "/"}, "press"},
			{"browser_evaluate", M{"function": `() => [document.querySelector("input").value, location.pathname.split("/")]`}, "~/"},
			{"browser_evaluate", M{"function": `() => fetch("/api/users").then(r => r.text())`}, "PKCS12"},
			{"browser_wait_for", M{"text": "TOKENIZER_MODEL"}, "TOKENIZER_MODEL"}, {"browser_resize", M{"width": 400, "height": 300}, "400"},
			{"browser_console_messages", M{"level": "info"}, "loaded"}, {"browser_close", M{}, "close"},
		},
		"chrome-devtools": {
			{"list_pages", M{}, "about:blank"}, {"navigate_page", M{"pageId": 1, "url": web + "/settings"}, "/settings"},
			{"take_snapshot", M{"pageId": 1}, "kv-shop-prod-weu01"}, {"press_key", M{"pageId": 1, "key": "~"}, "~"},
			{"evaluate_script", M{"pageId": 1, "function": `() => document.querySelector("pre").innerText.split("/")`}, "sops"},
			{"list_console_messages", M{"pageId": 1}, "loaded"},
		},
	}
}

// services plays GitHub, Notion, Context7 and a web page. Most answers repeat the request, so that a change to it shows.
func services(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var answer any = M{"request": r.Method + " " + r.URL.RequestURI(), "sent": string(body), "settings": everyday}
	file := M{"name": "README.md", "type": "file", "size": 1, "path": "", "sha": "", "url": "", "git_url": "", "html_url": "", "download_url": ""}
	token, needsToken := map[string]string{"repos": githubToken, "v1": notionToken}[strings.Split(r.URL.Path+"/", "/")[1]]
	switch {
	case !strings.HasPrefix(r.Host, "127.0.0.1:"): // a browser's own traffic, for which this is the proxy
		w.WriteHeader(http.StatusForbidden)
	case needsToken && r.Header.Get("Authorization") != "Bearer "+token:
		answer = "the token is wrong"
	case r.URL.Path == "/settings":
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<title>Settings</title><input autofocus><pre>%s</pre><script>console.log("loaded")</script>`, everyday)
		return
	case r.URL.Path == "/v2/libs/search":
		answer = M{"results": []M{{"id": "/vercel/next.js", "title": "Next.js", "description": r.URL.RawQuery + everyday}}}
	case strings.HasSuffix(r.URL.Path, ".js"):
		file["content"] = base64.StdEncoding.EncodeToString([]byte(source))
		file["_links"] = M{"self": "", "git": nil, "html": nil}
		answer = file
	case strings.Contains(r.URL.Path, "/contents/"):
		answer = []M{file}
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, harness.JSON(answer))
}

// volatile is the times in the names of a browser's files, and in its console.
var volatile = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d-]+Z|\[ *\d+ms\]`)

func TestADaysCallsAreNeitherQuestionedNorChanged(t *testing.T) {
	installedClients(t)
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	servers, err := clients.InstallServers(t.Context(), harness.NPM(t, "../../npm-servers"))
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(http.HandlerFunc(services))
	defer web.Close()
	variables := strings.Split(strings.TrimSpace(everyday), "\n")
	harness.Equal(t, [2]int{len(servers), len(variables)}, [2]int{9, 100})

	results := func(t *testing.T, server clients.NPMServer, way string) (all []gjson.Result) {
		h := harness.NewHome(t)
		h.Env = append(h.Env, variables...)
		h.Env = append(h.Env, "GITHUB_PERSONAL_ACCESS_TOKEN="+githubToken, "NOTION_TOKEN="+notionToken, "BASE_URL="+web.URL,
			"CONTEXT7_API_URL="+web.URL, "MEMORY_FILE_PATH="+filepath.Join(h.Project, "memory.jsonl"), "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1")
		command := slices.Concat(server.Command, map[string][]string{
			"playwright":      {"--headless", "--isolated", "--no-sandbox", "--executable-path", browser, "--proxy-server", web.URL},
			"chrome-devtools": {"--headless", "--isolated", "--chrome-arg=--no-sandbox", "--executable-path", browser, "--proxy-server", web.URL},
		}[server.ID])
		if server.ID == "github" {
			toMock := fmt.Sprintf(`data:text/javascript,const real = fetch; globalThis.fetch = (url, options) => `+
				`real(%q + new URL(url).pathname + new URL(url).search, options)`, web.URL)
			command = append([]string{"node", "--import", toMock}, command...)
		}
		options := harness.Options{Answer: func(_ string, params gjson.Result) any {
			t.Errorf("%s, the user was asked: %.500s", way, params.Get("message"))
			return M{"action": "decline"}
		}}
		switch way {
		case "directly":
			options.Command = command
		case "in place":
			options.Args = append([]string{"--wrap", server.ID, "--"}, command...)
		case "funnelled":
			h.Run(append([]string{"upstreams", "add", server.ID, "--cwd", h.Project, "--"}, command...)...)
		}
		c := h.Connect(options)
		defer c.Close()
		for _, call := range aDay(h.Project, web.URL)[server.ID] {
			send, name := c.Call, call.tool
			if way == "funnelled" {
				send = c.Run
				name = server.ID + "_" + name
			}
			result := strings.ReplaceAll(send(name, call.args).Raw, filepath.Dir(h.Project), "")
			harness.Contains(t, result, call.want)
			all = append(all, gjson.Parse(volatile.ReplaceAllString(result, "")))
		}
		return all
	}
	for _, server := range servers {
		t.Run(server.ID, func(t *testing.T) {
			direct, inPlace, funnelled := results(t, server, "directly"), results(t, server, "in place"), results(t, server, "funnelled")
			for i, want := range direct {
				harness.Equal(t, inPlace[i].Raw, want.Raw)
				harness.Equal(t, funnelled[i].Raw, want.Raw)
			}
			t.Logf("%d calls", len(direct))
		})
	}
}
