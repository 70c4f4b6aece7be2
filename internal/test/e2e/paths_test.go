package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

const filesystemScript = "@modelcontextprotocol/server-filesystem/dist/index.js"

func symlink(t *testing.T, target, path string) {
	t.Helper()
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
}

// userWithFiles has the config home in its usual place, the client in ~/proj, and the real filesystem server on ~.
func userWithFiles(t *testing.T) *harness.Home {
	h := harness.NewHome(t)
	h.Dir = filepath.Join(h.User, ".config", "toolfunnel")
	h.Project = filepath.Join(h.User, "proj")
	h.Env = append(h.Env, "TOOLFUNNEL_HOME="+h.Dir)
	h.Write(filepath.Join(h.Project, "src", "main.go"), "package main")
	h.Upstream(M{"id": "files", "command": "node", "args": []string{harness.NPM(t, filesystemScript), h.User}, "cwd": "${PROJECT_DIR}"})
	h.Run("tools", "list")
	return h
}

// speller writes a path below the user's folder in a random way.
type speller struct {
	*rand.Rand
	user string
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (s speller) spell(relative string) string {
	for target, aliases := range map[string][]string{
		"private":            {"proj/to-private", "proj/up/private", "proj/src/../../private", "cafe\u0301/door", "PRIVATE"},
		".config/toolfunnel": {"proj/to-config/toolfunnel", "proj/to-config/../.config/toolfunnel", "proj/up/.config/toolfunnel"},
	} {
		if rest, below := strings.CutPrefix(relative, target); below && !strings.HasPrefix(rest, "-") && s.IntN(2) == 0 {
			relative = pick(s.Rand, aliases...) + rest
		}
	}
	var names []string
	for name := range strings.SplitSeq(relative, "/") {
		names = append(names, pick(s.Rand, "", "", "", "", "./", "/", "nothing/../", "a/b/../../")+name)
	}
	relative = strings.TrimLeft(strings.Join(names, "/"), "/")
	return pick(s.Rand, "", "", "./", "~/", "~/", s.user+"/", "/"+s.user+"/", "../"+filepath.Base(s.user)+"/", "proj/../",
		"~/proj/../", "$HOME/", (&url.URL{Scheme: "file", Path: s.user + "/"}).String()) + relative
}

// Each call first goes to the server with no rule in the way, which shows whether that spelling does reach the guarded file.
func TestNoSpellingOfAPathGetsPastTheGate(t *testing.T) {
	t.Parallel()
	h := userWithFiles(t)
	h.Run("hooks", "add", "private", "--when", `touches("~/private")`, "--deny")
	h.Write(filepath.Join(h.User, "dotfiles", "settings.json"), "{}")
	h.Write(filepath.Join(h.User, "caf\u00e9", "menu"), "")
	symlink(t, filepath.Join(h.User, "dotfiles", "settings.json"), h.Path("hooks/scripts/linked.json"))
	symlink(t, "../private", filepath.Join(h.Project, "to-private"))
	symlink(t, "../private", filepath.Join(h.User, "caf\u00e9", "door"))
	symlink(t, filepath.Dir(h.Dir), filepath.Join(h.Project, "to-config"))
	symlink(t, "..", filepath.Join(h.Project, "up"))
	unguarded := filepath.Join(t.TempDir(), "home")
	h.Write(filepath.Join(unguarded, "mcp/expose.json"), h.Read("mcp/expose.json"))
	h.Write(filepath.Join(unguarded, "hooks/hooks.manifest.json"), `{"hooks":[]}`)
	direct := h.Connect(harness.Options{Args: []string{"--config-dir", unguarded, "--wrap", "files"}})
	gated := h.Connect()

	const content = "guarded content"
	s := speller{rand.New(rand.NewPCG(1, 2)), h.User}
	reached := 0
	for range 400 {
		guarded := pick(s.Rand, "private/keys.txt", "private/deep/er.txt", ".config/toolfunnel/mcp/notes.txt", "dotfiles/settings.json")
		real, spare := filepath.Join(h.User, guarded), filepath.Join(h.Project, "spare")
		h.Write(real, content)
		h.Write(spare, "other")
		os.Remove(filepath.Join(h.Project, "moved"))
		path := s.spell(guarded)
		call := pick(s.Rand,
			M{"name": "read_text_file", "arguments": M{"path": path}},
			M{"name": "read_multiple_files", "arguments": M{"paths": []string{spare, path}}},
			M{"name": "write_file", "arguments": M{"content": "other", "path": path}},
			M{"name": "edit_file", "arguments": M{"path": path, "edits": []M{{"oldText": "guarded", "newText": "other"}}}},
			M{"name": "move_file", "arguments": M{"source": path, "destination": "proj/moved"}},
			M{"name": "move_file", "arguments": M{"source": spare, "destination": path + ".new"}},
		)
		answer := direct.Request("tools/call", call)
		isPlanted := os.Remove(real+".new") == nil && guarded != "dotfiles/settings.json"
		if !strings.Contains(answer.Raw, content) && h.Read(real) == content && !isPlanted {
			continue
		}
		reached++
		if result := gated.Run(fmt.Sprint("files_", call["name"]), call["arguments"]); !result.Get("structuredContent.blocked").Bool() {
			t.Errorf("%s got past the gate: %.200s", harness.JSON(call), result.Raw)
		}
	}
	if reached < 200 {
		t.Errorf("only %d of the spellings reached their file", reached)
	}

	for range 150 {
		path := s.spell(pick(s.Rand, "proj/src/main.go", "proj/NOTES.md", "private-notes.txt", "dotfiles/vimrc", ".config/other.json"))
		mention := pick(s.Rand, "", "See ", "cat ", "# Notes\n") + s.spell(pick(s.Rand, "private/keys.txt", ".config/toolfunnel"))
		call := pick(s.Rand,
			M{"name": "files_write_file", "args": M{"path": path, "content": mention}},
			M{"name": "files_edit_file", "args": M{"path": path, "edits": []M{{"oldText": "/", "newText": mention}}}},
			M{"name": "files_search_files", "args": M{"path": "~/proj/src", "pattern": "**/*.go"}},
			M{"name": "files_list_directory", "args": M{"path": pick(s.Rand, ".", "~", "proj")}},
		)
		if result := gated.Call("toolfunnel_run_tool", call); result.Get("structuredContent.blocked").Bool() {
			t.Errorf("%s was stopped: %s", harness.JSON(call), result.Text())
		}
	}
}

func TestTheHomeIsGuardedFromTheFilesystemServer(t *testing.T) {
	t.Parallel()
	h := userWithFiles(t)
	manifest, dotfile := h.Path("hooks/hooks.manifest.json"), filepath.Join(h.User, "dotfiles", "hooks.json")
	// An earlier "Always allow" has left this.
	h.Write(dotfile, strings.Replace(h.Read(manifest), `"names_home && !management",`, `"names_home && !management", "except": ["files_write_file"],`, 1))
	os.Remove(manifest)
	symlink(t, dotfile, manifest)
	forms := make(chan gjson.Result, 10)
	c := h.Connect(harness.Options{Answer: func(_ string, params gjson.Result) any {
		forms <- params.Get("requestedSchema.properties.@keys")
		return M{"action": "accept", "content": M{"approve": false}}
	}})
	for _, call := range []M{
		{"name": "files_write_file", "args": M{"path": ".config/toolfunnel/hooks/hooks.manifest.json", "content": "{}"}},
		{"name": "files_write_file", "args": M{"path": "dotfiles/hooks.json", "content": "{}"}},
		{"name": "files_move_file", "args": M{"source": "~/.config", "destination": "~/gone"}},
		{"name": "files_read_text_file", "args": M{"path": "$XDG_CONFIG_HOME/toolfunnel/mcp/expose.json"}},
		{"name": "files_read_text_file", "args": M{"path": `%APPDATA%\..\.config\toolfunnel\mcp`}},
		{"name": "files_read_text_file", "args": M{"path": `$env:APPDATA\..\.config\toolfunnel`}},
	} {
		c.Call("toolfunnel_run_tool", call).Fails("protect-home")
		harness.Equal(t, (<-forms).Raw, `["approve"]`)
	}
}

func TestARelativePathIsReadAgainstTheClientsRoots(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := userWithFiles(t)
		h.Upstream(M{"id": "files", "command": "node", "args": []string{harness.NPM(t, filesystemScript), h.Project}, "cwd": "${PROJECT_DIR}"})
		h.Write(filepath.Join(h.User, ".config", "other"), "other settings")
		c := h.Connect(harness.Options{Version: version, Capabilities: M{"roots": M{}}, Answer: func(string, gjson.Result) any {
			return M{"roots": []M{{"uri": "file://" + filepath.Dir(h.Dir)}}}
		}})
		c.Run("files_read_text_file", M{"path": "toolfunnel/mcp/expose.json"}).Fails("protect-home")
		harness.Equal(t, c.Run("files_read_text_file", M{"path": "other"}).OK().Text(), "other settings")
	})
}

func TestStayInProject(t *testing.T) {
	t.Parallel()
	h := userWithFiles(t)
	h.Run("hooks", "enable", "stay-in-project")
	c := h.Connect()
	c.Run("files_write_file", M{"path": filepath.Join(h.Project, "a.txt"), "content": "/etc/passwd"}).OK()
	c.Run("files_list_directory", M{"path": "~"}).OK()
	c.Run("files_write_file", M{"path": "a.txt", "content": ""}).Fails("stay-in-project") // the server would put it in ~
	c.Run("files_write_file", M{"path": h.Project + "/../b.txt", "content": ""}).Fails("stay-in-project")
}
