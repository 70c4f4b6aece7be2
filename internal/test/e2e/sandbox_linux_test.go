package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

func reading(path string) M { return M{"action": "read", "target": path} }

func TestASandboxAppliesAlikeHoweverAServerIsRun(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"funnelled", "shared", "in place"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			home := harness.NewHome(t)
			letter := filepath.Join(home.User, "letters/to mum.txt")
			home.Write(letter, "Dear Mum")
			var options harness.Options
			if way == "in place" {
				options = newOwnServers(home).wrap(t, "up", M{}, harness.FixtureBinary(t), "-tries")
			} else {
				home.Run("upstreams", "add", "up", "--no-test", fmt.Sprint("--share=", way == "shared"), "--", harness.FixtureBinary(t), "-tries")
				options.Args = []string{"--wrap", "up"}
			}
			client := home.Connect(options)
			client.Call("try", reading(letter)).OK()
			harness.Contains(t, home.Run("upstreams", "set", "up", "--sandbox").Stderr, "HOME is now a folder of its own", "none of your files")

			cure := "toolfunnel upstreams set up --read " + filepath.Dir(letter)
			client.Call("try", reading(letter)).Fails("kept up from reading "+letter, "Only the user", cure)
			harness.Contains(t, home.Run("upstreams", "logs", "up").Stdout, "reading "+letter, cure)
			// protect-home has nothing to ask, and no grant is offered.
			harness.Lacks(t, client.Call("try", reading(home.Path("mcp/expose.json"))).Fails("kept up from reading").AllText(), "set up --read "+home.Dir)
			client.Call("try", M{"action": "write", "target": "$HOME/kept"}).OK()

			home.Run(strings.Fields(cure)[1:]...)
			client.Call("try", reading(letter)).OK()
			harness.Lacks(t, home.Run("upstreams", "logs", "up").Stdout, "reading "+letter)
			harness.Equal(t, home.Read(filepath.Join(client.Call("whoami", M{"variable": "HOME"}).Variable(), "kept")), "written")
			home.Run("upstreams", "set", "up", "--revoke", filepath.Dir(letter))
			client.Call("try", reading(letter)).Fails()
		})
	}
}

func TestGrantsThatAreRefused(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Write(filepath.Join(home.User, ".ssh/id_mock"), "")
	home.Write(filepath.Join(home.User, "letters/a"), "")
	for link, target := range map[string]string{"keys": ".ssh", "everything": "", "letters": "letters"} {
		if err := os.Symlink(filepath.Join(home.User, target), filepath.Join(home.Project, link)); err != nil {
			t.Fatal(err)
		}
	}
	home.Run("upstreams", "add", "up", "--no-test", "--", harness.FixtureBinary(t))
	before := home.Read("mcp/expose.json")
	for flags, want := range map[string]string{
		"--read ~": "whole home folder", "--write /": "whole home folder", "--read everything": "whole home folder",
		"--read missing": "does not exist", "--read keys": "through a link", "--write . --read letters": "itself could have made",
		"--read ${TOOLFUNNEL_HOME}": "config home", "--read ${TOOLFUNNEL_HOME}/hooks": "config home", "--read $HOME/x": "not a whole path",
		"--network localhost": "add the port", "--network https://example.com/": "is not a host", "--network off,example.com": "one or the other",
		"--sandbox=false --read .": "nothing to grant",
	} {
		refused := home.Try(append([]string{"upstreams", "set", "up"}, strings.Fields(flags)...)...)
		harness.Contains(t, flags+": "+refused.Stderr, want)
	}
	harness.Equal(t, home.Read("mcp/expose.json"), before)

	home.Run("upstreams", "set", "up", "--write", "${PROJECT_DIR}")
	home.Project = home.User // as for a client that has no project
	home.Connect().Run("up_echo", M{}).Fails("whole home folder", "project's folder")
}

func TestAFaultySandboxNeverSetsAServerFree(t *testing.T) {
	t.Parallel()
	for _, sandbox := range []string{`null`, `"on"`, `[]`, `{"net":"off"}`, `{"read":5}`, `{"network":{}}`} {
		home := harness.NewHome(t)
		entry := home.FixtureEntry("up")
		entry["sandbox"] = harness.Raw(sandbox)
		home.Upstream(entry)
		harness.Contains(t, sandbox+home.Try("upstreams", "test", "up").Stderr, "sandbox")
		if sandbox != "null" {
			home.Try("upstreams", "set", "up", "--description", "edited")
		}
		harness.Equal(t, len(home.Received("up", "start")), 0)
	}
}

func TestAModelCannotShedASandbox(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Hooks()
	home.Run("upstreams", "add", "up", "--sandbox", "--", harness.FixtureBinary(t))
	client := home.Connect()
	client.Run("tf_mcp_set", M{"action": "remove", "id": "up"}).Fails("lose its sandbox", "approval")
	client.Run("tf_mcp_add", M{"id": "up", "command": harness.FixtureBinary(t)}).Fails("already exists")
	harness.Contains(t, home.Read("mcp/expose.json"), `"sandbox"`)
}

// mockSite answers any request with JSON, and returns its address under a name that only a lookup resolves.
func mockSite(t *testing.T, body string) (hostAndPort string) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", map[bool]string{true: "text/html", false: "application/json"}[body[0] == '<'])
		fmt.Fprint(w, body)
	}))
	t.Cleanup(site.Close)
	return fmt.Sprint("mock.localhost:", site.Listener.Addr().(*net.TCPAddr).Port)
}

func TestRealServersWorkInASandbox(t *testing.T) {
	t.Parallel()
	run := func(name string, test func(*testing.T, *harness.Home, func(flags ...string) *harness.Client)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := harness.NewHome(t)
			test(t, home, func(flags ...string) *harness.Client {
				home.Run(append([]string{"upstreams", "add", "up", "--sandbox", "--no-test"}, flags...)...)
				return home.Connect(harness.Options{Args: []string{"--wrap", "up"}})
			})
			harness.Lacks(t, home.Run("upstreams", "logs", "up").Stdout, "reading /", "writing /")
		})
	}
	run("filesystem, through its own command", func(t *testing.T, home *harness.Home, start func(...string) *harness.Client) {
		client := start("--", harness.NPM(t, ".bin/mcp-server-filesystem"), home.Project)
		client.Call("write_file", M{"path": "a.txt", "content": "inside"}).OK()
		harness.Equal(t, client.Call("read_text_file", M{"path": "a.txt"}).OK().Text(), "inside")
	})
	run("memory", func(t *testing.T, home *harness.Home, start func(...string) *harness.Client) {
		file := filepath.Join(home.Project, "graph.jsonl")
		client := start("--env", "MEMORY_FILE_PATH="+file, "--", "node", harness.NPM(t, "@modelcontextprotocol/server-memory/dist/index.js"))
		client.Call("create_entities", M{"entities": []M{{"name": "bee", "entityType": "insect", "observations": []string{}}}}).OK()
		harness.Contains(t, home.Read(file), "bee")
	})
	run("everything, whose fetch is held to a list", func(t *testing.T, _ *harness.Home, start func(...string) *harness.Client) {
		listed, other := mockSite(t, "{}"), mockSite(t, "{}")
		client := start("--network", listed, "--", "node", harness.NPM(t, everythingScript))
		client.Call("gzip-file-as-resource", M{"data": "http://" + listed}).OK()
		client.Call("gzip-file-as-resource", M{"data": "http://" + other}).Fails("connecting to localhost:")
		client.Call("gzip-file-as-resource", M{"data": "http://unlisted.invalid"}).Fails("connecting to unlisted.invalid")
	})
	run("Playwright", func(t *testing.T, home *harness.Home, start func(...string) *harness.Client) {
		browser, err := exec.LookPath("chromium")
		if err != nil {
			t.Skip("needs chromium")
		}
		site := mockSite(t, "<h1>Served inside</h1>")
		client := start("--network", site, "--write", home.Project, "--", "node", harness.NPM(t, "@playwright/mcp/cli.js"),
			"--headless", "--isolated", "--no-sandbox", "--executable-path", browser)
		client.Call("browser_navigate", M{"url": "http://" + site}).OK()
		harness.Contains(t, client.Call("browser_snapshot", M{}).OK().AllText(), "Served inside")
	})
}
