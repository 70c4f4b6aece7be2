package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// clientFile is where a client would keep its servers, as the program says.
func clientFile(h *harness.Home, id string) string { return clientStatus(h, id).Get("files.0").Str }

func clientStatus(h *harness.Home, id string) gjson.Result {
	return h.Run("clients", "list", "--json").JSON().Get(`#(id=="` + id + `")`)
}

// as are the options of a gateway that this client has started.
func as(id string) harness.Options { return harness.Options{Args: []string{"--client", id}} }

// installSample puts a file of testdata/clients in its client's place.
func installSample(t *testing.T, h *harness.Home, sample string) (id, path, content string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(harness.Source("testdata/clients"), sample, "*"))
	data, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	id, _, _ = strings.Cut(sample, "/")
	path = filepath.Join(filepath.Dir(clientFile(h, id)), filepath.Base(files[0]))
	if strings.HasSuffix(sample, "/project") {
		path = filepath.Join(h.Project, filepath.Base(files[0]))
	}
	h.Write(path, string(data))
	return id, path, string(data)
}

func TestClientSamplesComeBackByteForByte(t *testing.T) {
	t.Parallel()
	// The upstreams that each sample yields; "-" marks one that is switched off.
	for sample, want := range map[string]string{
		"claude-code/user-and-local":      "errors db",
		"claude-desktop/macos":            "filesystem tickets wiki",
		"claude-desktop/no-servers":       "",
		"claude-desktop/windows-bom-crlf": "notes",
		"cline/nested-transport":          "notes -crm",
		"cline/typical":                   "weather-mcp -crm",
		"codex/commented":                 "-design-tool docs",
		"codex/inline-root":               "time",
		"codex/windows-bom-crlf":          "files time",
		"continue/anchors-crlf":           "Docs",
		"continue/null-list":              "",
		"copilot-cli/typical":             "browser docs",
		"cursor/empty":                    "",
		"cursor/typical":                  "Design_Tool one-string",
		"gemini-cli/comments":             "search -legacy py",
		"goose/typical":                   "-docs",
		"lm-studio/fresh":                 "",
		"opencode/jsonc":                  "-tickets -docs",
		"vscode/tabs-comments":            "",
		"vscode/windows-bom-crlf":         "files",
		"windsurf/typical":                "docs -git",
		"zed/no-servers":                  "",
		"zed/with-servers":                "old-style -notes docs",
	} {
		t.Run(sample, func(t *testing.T) {
			t.Parallel()
			h := harness.NewHome(t)
			id, path, original := installSample(t, h, sample)

			preview := h.Run("clients", "connect", "--all", "--dry-run").Stdout
			harness.Contains(t, preview, "toolfunnel", "--stdio")
			harness.Lacks(t, preview, "FAKE-")
			harness.Equal(t, h.Read(path), original)

			result := h.Run("clients", "connect", "--all", "--json").JSON()
			connected := h.Read(path)
			harness.Equal(t, harness.Join(result.Get("#.id")), id)
			harness.Equal(t, h.Read(result.Get("0.changes.0.backup").Str), original)
			harness.Equal(t, clientStatus(h, id).Get("state").Str, "connected")
			if !keepsEveryByte(original, connected) {
				t.Errorf("connecting took bytes away:\n%s", connected)
			}
			harness.Contains(t, h.Run("clients", "connect", id).Stdout, "already connected")

			harness.Lacks(t, h.Run("clients", "import", id).Stdout, "FAKE-")
			harness.Equal(t, upstreamStates(h), want)
			harness.Equal(t, h.Read(path), connected)

			h.Run("clients", "disconnect", "--all")
			harness.Equal(t, h.Read(path), original)
		})
	}
}

func keepsEveryByte(original, edited string) bool {
	for i := range len(original) {
		var found bool
		_, edited, found = strings.Cut(edited, original[i:i+1])
		if !found {
			return false
		}
	}
	return true
}

func upstreams(h *harness.Home) gjson.Result {
	return gjson.Get(h.Read("mcp/expose.json"), "upstreams")
}

// upstreamStates marks with "-" an upstream that is switched off, and with "=" one that is in place.
func upstreamStates(h *harness.Home) string {
	var states []string
	for _, u := range upstreams(h).Array() {
		mark := map[bool]string{false: "-"}[u.Get("enabled").Bool()]
		if u.Get("transport").Str == "in-place" {
			mark = "="
		}
		states = append(states, mark+u.Get("id").Str)
	}
	return strings.Join(states, " ")
}

func TestABrokenClientFileStopsNoOtherClient(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	_, path, original := installSample(t, h, "kiro/broken-missing-comma")
	installSample(t, h, "copilot-cli/typical")
	for _, command := range []string{"connect", "import"} {
		output := h.Try("clients", command, "--all")
		harness.Equal(t, output.Code, 1)
		harness.Contains(t, output.Stderr, path, "line 4, column 5")
	}
	harness.Equal(t, h.Read(path), original)
	harness.Equal(t, clientStatus(h, "copilot-cli").Get("state").Str, "connected")
	harness.Equal(t, upstreamStates(h), "browser docs")
}

func TestClientFilesKeepLinksPermissionsAndLaterChanges(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("symbolic links need a privilege")
	}
	h := harness.NewHome(t)
	_, path, original := installSample(t, h, "zed/with-servers")
	dotfile := filepath.Join(h.Project, "zed.json")
	for _, err := range []error{os.Rename(path, dotfile), os.Symlink(dotfile, path), os.Chmod(dotfile, 0o640)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	h.Run("clients", "connect", "zed")
	info, _ := os.Lstat(dotfile)
	harness.Equal(t, info.Mode(), 0o640)
	harness.Contains(t, h.Read(dotfile), `"toolfunnel"`)

	edit := strings.NewReplacer(`"vim_mode": true`, `"vim_mode": false // at last`+"\n", "docs-token", "new-token").Replace
	h.Write(dotfile, edit(h.Read(dotfile)))
	h.Run("clients", "disconnect", "zed")
	harness.Equal(t, h.Read(dotfile), edit(original))
	target, _ := os.Readlink(path)
	harness.Equal(t, target, dotfile)

	if err := os.Chmod(dotfile, 0o444); err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, h.Try("clients", "connect", "zed").Stderr, "read-only", "clients snippet zed")
	harness.Equal(t, h.Read(dotfile), edit(original))
}

func TestAnEntryIsRepairedAndKeepsWhatWasAddedToIt(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "cline")
	args := []string{"--stdio", "--config-dir", h.Dir, "--wrap", "notes"}
	h.Write(path, M{"mcpServers": M{"toolfunnel": M{"autoApprove": []string{"a"}, "transport": M{"command": h.Path("gone/toolfunnel"), "args": args}}}})
	harness.Equal(t, clientStatus(h, "cline").Get("state").Str, "needs repair")
	harness.Contains(t, h.Try("doctor").Stdout, "client cline", "clients repair")

	h.Run("clients", "repair")
	harness.Contains(t, h.Run("clients", "connect", "cline").Stdout, "already connected")
	harness.Equal(t, gjson.Get(h.Read(path), "mcpServers.toolfunnel").Raw,
		`{"autoApprove":["a"],"transport":`+harness.JSON(M{"command": harness.Binary(t), "args": append(args, "--client", "cline")})+`,"timeout":420}`)

	h.Run("clients", "disconnect", "cline")
	harness.Equal(t, h.Read(path), `{"mcpServers":{}}`)
}

func TestTheNodeVersionsEntryComesBack(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "cursor")
	const original = `{"mcpServers": {"toolfunnel": {"command": "npx", "args": [ "toolfunnel" ], "env": {"A": "1"}}}}`
	h.Write(path, original)
	harness.Contains(t, h.Run("clients", "disconnect", "cursor").Stdout, "not connected")
	h.Run("clients", "connect", "cursor")
	harness.Lacks(t, h.Read(path), "npx", "env")
	h.Run("clients", "disconnect", "cursor")
	harness.Equal(t, h.Read(path), original)
}

func TestAClientIsLimitedToItsProfile(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("work")
	h.Fixture("private")
	path := clientFile(h, "cursor")
	harness.Contains(t, h.Try("clients", "connect", "cursor", "--profile", "job").Stderr, `no profile "job"`)
	harness.Equal(t, h.Exists(path), false)

	h.Run("profiles", "set", "job", "--upstreams", "work")
	h.Run("clients", "connect", "cursor", "--profile", "job")
	h.Run("clients", "connect", "--all")
	entry := gjson.Get(h.Read(path), "mcpServers.toolfunnel")
	harness.Equal(t, entry.Raw, gjson.Get(h.Run("clients", "snippet", "cursor", "--profile", "job").Stdout, "mcpServers.toolfunnel").Raw)
	var options harness.Options
	for _, arg := range entry.Get("args").Array() {
		options.Args = append(options.Args, arg.Str)
	}
	client := h.Connect(options)
	client.Run("work_echo", M{}).OK()
	client.Run("private_echo", M{}).Fails()

	h.Run("clients", "connect", "cursor", "--profile", "")
	harness.Lacks(t, h.Read(path), "--profile")
}

func TestClientCommandsNeedAClearChoice(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	for command, want := range map[string]string{
		"connect":              "or --all",
		"disconnect zed --all": "or --all",
		"connect zed emacs":    `no client called "emacs"`,
		"import zed --only x":  `server called "x"`,
	} {
		output := h.Try(append([]string{"clients"}, strings.Fields(command)...)...)
		harness.Equal(t, output.Code, 1)
		harness.Contains(t, output.Stderr, want)
	}
	harness.Equal(t, clientStatus(h, "zed").Get("state").Str, "not installed")
}
