package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
)

// These tests cover what the built program cannot show on one system: the other
// systems' folders, and a client that writes at just the wrong moment.

func newManager(t *testing.T, system string, files map[string]string) *Manager {
	t.Helper()
	m := &Manager{Machine: catalog.Machine{OS: system, SystemRoot: t.TempDir(), UserHome: filepath.Join(t.TempDir(), "Zoë [work]")}}
	m.Home = t.TempDir()
	m.Executable = filepath.Join(t.TempDir(), "toolfunnel.exe")
	writeFile(t, m.Executable, "")
	for name, content := range files {
		writeFile(t, filepath.Join(m.UserHome, name), content)
	}
	return m
}

func statusOf(m *Manager, c *catalog.Client) Status {
	h, _ := home.Open(m.Home)
	return client{m, c}.status(h.Snapshot())
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestEachSystemsFolders(t *testing.T) {
	const msix = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/"
	const desktopFile = "Claude/claude_desktop_config.json"
	for _, c := range []struct {
		system, id, present, want string
	}{
		{"darwin", "claude-desktop", "Library/Application Support/Claude/x", "Library/Application Support/" + desktopFile},
		{"linux", "claude-desktop", ".config/Claude/x", ".config/" + desktopFile},
		{"windows", "claude-desktop", msix + "x", msix + "LocalCache/Roaming/" + desktopFile},
		{"windows", "claude-desktop", msix + "x|AppData/Roaming/" + desktopFile, "AppData/Roaming/" + desktopFile},
		{"windows", "claude-desktop", msix + "LocalCache/Roaming/" + desktopFile + "|AppData/Roaming/" + desktopFile,
			"AppData/Roaming/" + desktopFile + "|" + msix + "LocalCache/Roaming/" + desktopFile},
		{"darwin", "zed", ".config/zed/x", ".config/zed/settings.json"},
		{"windows", "zed", "AppData/Roaming/Zed/x", "AppData/Roaming/Zed/settings.json"},
		{"windows", "goose", "AppData/Roaming/Block/goose/x", "AppData/Roaming/Block/goose/config/config.yaml"},
		{"windows", "opencode", ".config/opencode/x", ".config/opencode/opencode.json"},
		{"linux", "lm-studio", ".cache/lm-studio/x", ".cache/lm-studio/mcp.json"},
		{"linux", "vscode", ".config/Code/User/profiles/a/mcp.json|.config/Code/User/profiles/b/x",
			".config/Code/User/mcp.json|.config/Code/User/profiles/a/mcp.json"},
	} {
		files := map[string]string{}
		for _, name := range strings.Split(c.present, "|") {
			files[name] = "{}"
		}
		m := newManager(t, c.system, files)
		results, err := m.Connect(t.Context(), nil, Options{})
		if err != nil || len(results) != 1 || results[0].ID != c.id {
			t.Fatalf("%s with %s: got %+v, %v", c.system, c.present, results, err)
		}
		var got []string
		for _, change := range results[0].Changes {
			name, _ := filepath.Rel(m.UserHome, change.Path)
			got = append(got, filepath.ToSlash(name))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s on %s: wrote %q, want %s", c.id, c.system, got, c.want)
		}
	}
}

func TestEveryClientConnectsOnEverySystemAndLeavesNothing(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		m := newManager(t, system, map[string]string{"mine": ""})
		if _, err := m.Connect(t.Context(), IDs(), Options{}); err != nil {
			t.Fatal(err)
		}
		for _, status := range m.List() {
			if len(status.Files) > 0 && (status.State != Connected || status.Problem != "") {
				t.Errorf("%s: %+v", system, status)
			}
		}
		if _, err := m.Disconnect(t.Context(), nil, Options{}); err != nil {
			t.Fatal(err)
		}
		for _, status := range m.List() {
			if status.State != NotInstalled {
				t.Errorf("%s, disconnected: %+v", system, status)
			}
		}
	}
}

func TestAWriteByTheClientInBetweenIsKept(t *testing.T) {
	for clientWrites, wantConnected := range map[int]bool{1: true, 100: false} {
		m := newManager(t, "linux", map[string]string{".claude.json": `{"starts":0}`})
		path, writes := filepath.Join(m.UserHome, ".claude.json"), 0
		c, _ := catalog.Find("claude-code")
		b, _ := m.begin(t.Context(), []string{c.ID}, Options{})
		j := b.jobs[0]
		j.rewrite(j.client, path, func(file *edit.File) error {
			if writes < clientWrites {
				writes++
				writeFile(t, path, fmt.Sprintf(`{"starts":%d}`, writes))
			}
			return j.newRegistration().apply(file)
		})
		result := j.result
		if connected := statusOf(m, c).State == Connected; connected != wantConnected || connected != (result.Error == "") {
			t.Errorf("after %d writes: connected is %v, with %+v", writes, connected, result)
		}
		if _, err := m.Disconnect(t.Context(), nil, Options{}); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(path); string(got) != fmt.Sprintf(`{"starts":%d}`, writes) {
			t.Errorf("after %d writes the file is %s", writes, got)
		}
	}
}

func TestAnEntryOutlivesTheAppBundle(t *testing.T) {
	m := newManager(t, "darwin", map[string]string{".cursor/mcp.json": "", "ToolFunnel.app/Contents/MacOS/toolfunnel.exe": "one"})
	bundle := filepath.Join(m.UserHome, "ToolFunnel.app")
	m.Executable = filepath.Join(bundle, "Contents/MacOS/toolfunnel.exe")
	if _, err := m.Connect(t.Context(), nil, Options{}); err != nil {
		t.Fatal(err)
	}
	writeFile(t, m.Executable, "upgraded")
	if _, err := m.Repair(t.Context(), nil, Options{}); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(bundle); err != nil {
		t.Fatal(err)
	}
	c, _ := catalog.Find("cursor")
	if copied, _ := os.ReadFile(m.stablePath()); string(copied) != "upgraded" || statusOf(m, c).State != Connected {
		t.Errorf("the copy holds %q, and the status is %+v", copied, statusOf(m, c))
	}
}

func TestClaudeCodesLockIsWaitedFor(t *testing.T) {
	m := newManager(t, "linux", map[string]string{".claude.json": `{"starts":0}`})
	path := filepath.Join(m.UserHome, ".claude.json")
	if err := os.Mkdir(path+".lock", 0o700); err != nil {
		t.Fatal(err)
	}
	done := make(chan []Result)
	go func() {
		results, _ := m.Connect(t.Context(), nil, Options{})
		done <- results
	}()
	for !paths.Exists(filepath.Join(m.Home, "clients/backups")) { // the last step before the lock
		time.Sleep(time.Millisecond)
	}
	writeFile(t, path, `{"starts":1}`)
	_ = os.Remove(path + ".lock")
	results := <-done
	if got, _ := os.ReadFile(path); !strings.HasPrefix(string(got), `{"starts":1,"mcpServers":{"toolfunnel"`) || paths.Exists(path+".lock") {
		t.Errorf("got %s from %+v", got, results)
	}
}

func TestAFileThatHadNoSettingsComesBackAsItWas(t *testing.T) {
	for _, text := range []string{"", "\n", "\ufeff", "// mine", "// mine\r\n", "{}", "{ }\n", "{\n}\n"} {
		for id, name := range map[string]string{"claude-code": ".claude/settings.json", "gemini-cli": ".gemini/settings.json"} {
			m, ids := newManager(t, "linux", map[string]string{name: text}), []string{id}
			succeeds(t)(m.Guard(t.Context(), ids, Options{}))
			succeeds(t)(m.Connect(t.Context(), ids, Options{}))
			succeeds(t)(m.Disconnect(t.Context(), ids, Options{}))
			if got := readFile(t, filepath.Join(m.UserHome, name)); got != text {
				t.Errorf("%s: %q came back as %q", id, text, got)
			}
		}
	}
}

func TestJanIsFoundInTheUsersDataFolder(t *testing.T) {
	m := newManager(t, "linux", map[string]string{"data/Jan/data/mcp_config.json": "{}"})
	m.Environ = []string{"XDG_DATA_HOME=" + filepath.Join(m.UserHome, "data")}
	if s := m.List()[0]; s.ID != "jan" || s.State != Found {
		t.Errorf("got %+v", s)
	}
}
