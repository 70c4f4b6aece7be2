package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/fakeregistry"
	"toolfunnel/internal/test/harness"
)

// withRegistry gives a home a registry of its own, a secret store, and an npx that starts the fixture.
func withRegistry(t *testing.T) (*harness.Home, *fakeregistry.Registry) {
	if runtime.GOOS == "windows" {
		t.Skip("its npx is a shell script")
	}
	t.Parallel()
	h, r := harness.NewHome(t), fakeregistry.Start()
	t.Cleanup(r.Close)
	h.Run("config", "set", "registryUrl", r.URL)
	h.Run("secrets", "use", "file")
	npx := filepath.Join(h.User, "node", "bin", "npx")
	h.Write(npx, "#!/bin/sh\nspec=$2\nshift 2\nexec \"${0%/*}/fixture\" -tools \"${0%/*}/$spec.json\" \"$@\"\n")
	mustSucceed(t, os.Link(harness.FixtureBinary(t), filepath.Join(h.User, "node", "bin", "fixture")))
	h.Write(filepath.Join(h.User, "node", "lib", "node_modules", ".keep"), "") // a sandbox can read an installation of Node
	mustSucceed(t, os.Chmod(npx, 0o700))
	h.Env = append(h.Env, "PATH="+filepath.Dir(npx)+":"+os.Getenv("PATH"))
	return h, r
}

func publishNotes(h *harness.Home, r *fakeregistry.Registry, version string, tools ...string) {
	var definitions []M
	for _, name := range tools {
		definitions = append(definitions, M{"name": name, "inputSchema": M{"type": "object"}, "annotations": M{"readOnlyHint": true}})
	}
	h.Write(filepath.Join(h.User, "node", "bin", "notes-mcp@"+version+".json"), definitions)
	r.Publish(M{"name": "com.example/notes-mcp", "version": version, "description": "Keeps notebooks", "packages": []M{{
		"registryType": "npm", "identifier": "notes-mcp", "version": version,
		"environmentVariables": []M{{"name": "NOTES_KEY", "isRequired": true, "isSecret": true}},
		"packageArguments":     []M{{"type": "named", "name": "-name", "format": "string"}},
	}}})
}

func listed(name, version, description string) M {
	return M{"name": name, "version": version, "description": description, "remotes": []M{{"type": "sse", "url": "http://127.0.0.1:1"}}}
}

func found(h *harness.Home, args ...string) string {
	return harness.Join(h.Run(append([]string{"upstreams", "search", "--json"}, args...)...).JSON().Get("#.name"))
}

func TestSearchingTheRegistry(t *testing.T) {
	h, r := withRegistry(t)
	for i := range 250 {
		r.Publish(listed(fmt.Sprintf("io.github.user%d/thing", i), "1.0.0", "Does things"))
	}
	r.Publish(listed("io.github.fan/github", "1.0.0", "Issues"))
	r.Publish(listed("io.github.github/github-mcp-server", "1.0.0", "Issues"))
	r.Publish(listed("com.example/boards", "1.0.0", "Plans sprints\x1b[2J\tand\nreleases"))
	r.Publish(listed("com.example/boards", "2.0.0", "Plans sprints"))
	r.Publish(listed("--flag/x y", "1.0.0", "Plans sprints"))
	r.Age()
	h.Run("doctor")
	h.Connect().Search("sprints")
	harness.Equal(t, len(r.Requests()), 0)

	harness.Equal(t, found(h, "planning", "a", "sprint"), "com.example/boards")
	r.Requests()
	harness.Equal(t, found(h, "github"), "io.github.github/github-mcp-server io.github.fan/github")
	harness.Equal(t, len(r.Requests()), 0)

	r.Mark("com.example/boards", "2.0.0", "deleted", "")
	r.Mark("io.github.fan/github", "1.0.0", "deleted", "")
	r.Mark("io.github.github/github-mcp-server", "1.0.0", "deprecated", "Moved")
	shown := h.Run("upstreams", "search", "--update", "sprints").Stdout
	harness.Contains(t, shown, "1.0.0", `sprints\u001b[2J and releases`)
	requests := strings.Join(r.Requests(), " ")
	harness.Contains(t, requests, "updated_since")
	harness.Lacks(t, requests, "cursor")
	harness.Equal(t, harness.Join(h.Run("upstreams", "search", "github", "--json").JSON().Get("#.status")), "deprecated deleted")

	copied := h.Read("cache/registry/servers")
	h.Write("cache/registry/servers", copied[:len(copied)/2])
	harness.Equal(t, found(h, "sprints"), "com.example/boards")

	r.Close()
	harness.Equal(t, found(h, "sprints"), "com.example/boards")
	failed := h.Try("upstreams", "search", "--update", "sprints")
	harness.Equal(t, failed.Code, 1)
	harness.Contains(t, failed.Stdout+failed.Stderr, "com.example/boards", "the registry at")
	harness.Contains(t, h.Try("upstreams", "add", "--registry", "com.example/boards").Stderr, "as it was last copied", "add --yes")
}

func TestASlowOrBrokenRegistry(t *testing.T) {
	h, r := withRegistry(t)
	for i := range 250 {
		r.Publish(listed(fmt.Sprintf("com.example/n%d", i), "1.0.0", "Does things"))
	}
	for want, answer := range map[string]string{"not JSON": "<html>", "no list of servers": "{}", "does not end": `{"servers":[],"metadata":{"nextCursor":"0"}}`} {
		r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			fmt.Fprint(w, answer)
			return true
		})
		output := h.Try("upstreams", "search", "things")
		harness.Equal(t, output.Code, 1)
		harness.Contains(t, output.Stderr, want, "registryUrl")
	}

	var busy atomic.Bool
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		switch {
		case !busy.Swap(true):
			w.WriteHeader(http.StatusTooManyRequests)
		case request.URL.Query().Get("cursor") == "200":
			w.WriteHeader(http.StatusForbidden)
		default:
			return false
		}
		return true
	})
	harness.Contains(t, h.Run("upstreams", "search", "things").Stderr, "403", "only 200 servers so far")
	r.Intercept(nil)
	r.Requests()
	harness.Equal(t, found(h, "n249"), "com.example/n249")
	harness.Equal(t, len(r.Requests()), 2) // the word, and the page that was left

	r.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		<-request.Context().Done()
		return true
	})
	mustSucceed(t, os.Chtimes(h.Path("cache/registry/servers"), time.Time{}, time.Now().AddDate(0, 0, -2)))
	harness.Contains(t, h.Run("upstreams", "search", "n249").Stderr, "had not finished")
	harness.Lacks(t, h.Run("upstreams", "search", "n249").Stderr, "had not finished")

	harness.Contains(t, h.Try("config", "set", "registryUrl", "example").Stderr, "must be an http")
}

func TestInstallingAndUpgrading(t *testing.T) {
	h, r := withRegistry(t)
	publishNotes(h, r, "1.0.0", "whoami")
	add := []string{"upstreams", "add", "--registry", "com.example/notes-mcp", "--set", "name=my notes"}
	harness.Contains(t, h.Try(append(add, "--yes")...).Stderr, "Published by com.example", "needs a value for NOTES_KEY")
	add = append(add, "--set", "NOTES_KEY=planted-key-123")
	unagreed := h.Try(add...)
	harness.Contains(t, unagreed.Stderr, "${secret:notes.NOTES_KEY}", "npx -y notes-mcp@1.0.0 -name 'my notes'", "add --yes")
	harness.Lacks(t, unagreed.Stderr+h.Read("mcp/expose.json")+h.Run("secrets", "list").Stdout, "planted", "NOTES_KEY\n")

	harness.Contains(t, h.Run(append(add, "--yes")...).Stdout, "with 1 tool: whoami")
	harness.Lacks(t, h.Read("mcp/expose.json"), "planted")
	harness.Contains(t, h.Try(append(add, "--yes", "notes")...).Stderr, "already exists")
	harness.Contains(t, h.Run("upstreams", "search", "notebooks").Stdout, "installed")
	harness.Equal(t, h.Run("upstreams", "outdated", "--json").JSON().Get("#").Int(), 0)
	harness.Contains(t, h.Run("upstreams", "upgrade", "notes").Stdout, "already")

	h.Run("upstreams", "set", "notes", "--env", "MINE=1", "--hold-changed")
	h.Run("upstreams", "rename", "notes", "jot")
	publishNotes(h, r, "1.1.0", "whoami", "echo")
	r.Mark("com.example/notes-mcp", "1.0.0", "deprecated", "It loses notes")
	harness.Contains(t, h.Run("upstreams", "outdated").Stdout, "jot", "1.0.0", "1.1.0", "deprecated")
	harness.Contains(t, h.Try("doctor").Stdout, "It loses notes", "upstreams upgrade jot")
	harness.Contains(t, h.Run("upstreams", "upgrade", "jot", "--yes").Stderr, "MINE=1", "notes-mcp@1.1.0", "await review (1)")
	c := h.Connect()
	answer := c.Run("jot_whoami", M{"variable": "NOTES_KEY"}).OK()
	harness.Equal(t, answer.Variable()+", "+answer.ServerName(), "planted-key-123, my notes")
	c.Run("jot_echo", M{}).Fails("review")

	r.Mark("com.example/notes-mcp", "1.1.0", "deleted", "")
	harness.Contains(t, h.Run("upstreams", "outdated").Stdout, "deleted")
	doctor := h.Try("doctor")
	harness.Equal(t, doctor.Code, 1)
	harness.Contains(t, doctor.Stdout, "1.1.0 as deleted")
	harness.Contains(t, h.Try("upstreams", "add", "--registry", "com.example/notes-mcp@1.1.0").Stderr, "has deleted it")

	h.Run("config", "set", "registryUrl", r.URL+"/other")
	harness.Contains(t, h.Try("upstreams", "upgrade", "jot").Stderr, "may be a stranger's")
	h.Run("upstreams", "remove", "jot")
	harness.Equal(t, h.Run("secrets", "list").Stdout, "")
}

func TestInstallingFromAServerJSON(t *testing.T) {
	h, r := withRegistry(t)
	publishNotes(h, r, "1.0.0", "whoami")
	harness.Contains(t, h.Try("upstreams", "add", "--from", "vscode:mcp/by-name/com.example%2Fnotes-mcp").Stderr, "notes-mcp@1.0.0")
	remote := M{"name": "com.example/far", "version": "1.0.0", "remotes": []M{{"type": "sse", "url": "http://127.0.0.1:1/sse"}}}
	h.Feed("Our entry:\n```json\n"+harness.JSON(remote)+"\n```\n", "upstreams", "add", "--from", "-", "--yes", "--no-test")
	harness.Contains(t, h.Read("mcp/expose.json"), `"com.example/far"`)
	for want, entry := range map[string]M{
		"not the name of a package": {"registryType": "npm", "identifier": "--call=x"},
		"only you may write":        {"registryType": "npm", "identifier": "a", "environmentVariables": []M{{"name": "A", "value": "${cmd:touch ran}"}}},
		"install the .NET 10 SDK":   {"registryType": "nuget", "identifier": "Acme.Notes"},
	} {
		h.Env = append(h.Env, "PATH="+filepath.Join(h.User, "node", "bin"))
		before := filesOf(t, h.Dir)
		output := h.Feed(harness.JSON(M{"name": "com.example/a", "version": "1.0.0", "packages": []M{entry}}), "upstreams", "add", "--from", "-", "--yes")
		harness.Equal(t, output.Code, 1)
		harness.Contains(t, output.Stderr, want)
		harness.Equal(t, filesOf(t, h.Dir), before)
	}
}

func TestAModelFindsAServerAndAPersonAddsIt(t *testing.T) {
	h, r := withRegistry(t)
	publishNotes(h, r, "1.0.0", "whoami")
	h.Hooks()
	c := h.Connect()
	c.Run("tf_list", M{"kind": "registry", "query": "notebooks"}).Fails("no copy")
	h.Run("upstreams", "search", "notes")
	h.Feed("planted-key-123", "secrets", "set", "mine")
	r.Requests()

	told := c.Search("my notes").AllText()
	harness.Contains(t, told, "com.example/notes-mcp@1.0.0", "tf_mcp_add")
	harness.Lacks(t, told+c.Search("my notes").AllText()+c.Search("uuid").AllText(), "Keeps notebooks")
	harness.Lacks(t, c.Search("my notes").AllText(), "com.example")
	harness.Contains(t, c.Run("tf_list", M{"kind": "registry", "query": "notebooks"}).OK().Text(), "com.example/notes-mcp@1.0.0")

	c.Run("tf_mcp_add", M{"id": "notes", "registry": "com.example/notes-mcp"}).Fails("write com.example/notes-mcp@1.0.0")
	args := M{"id": "notes", "registry": "com.example/notes-mcp@1.0.0"}
	c.Run("tf_mcp_add", args).Fails("needs a value for NOTES_KEY")
	args["values"] = M{"NOTES_KEY": "${secret:mine}"}
	c.Run("tf_mcp_add", args).Fails("anyone can publish")
	harness.Lacks(t, h.Read("mcp/expose.json"), "notes")

	asked := make(chan string, 1)
	c = h.Connect(harness.Options{Answer: func(method string, params gjson.Result) any {
		asked <- params.Get("message").Str
		return harness.Approving(method, params)
	}})
	harness.Contains(t, c.Run("tf_mcp_add", args).OK().Text(), "notes_whoami")
	harness.Contains(t, <-asked, "npx -y notes-mcp@1.0.0", "${secret:mine}")
	harness.Equal(t, c.Run("notes_whoami", M{"variable": "NOTES_KEY"}).Variable(), "planted-key-123")
	harness.Equal(t, len(r.Requests()), 0)
}
