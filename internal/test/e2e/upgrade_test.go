package e2e

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolfunnel/internal/test/harness"
)

// notesBundle is zipped without file modes. Its launcher starts a second program, after the given line of shell.
func notesBundle(t *testing.T, h *harness.Home, version, before string) string {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range map[string]string{
		"launch":         "#!/bin/sh\n" + before + "\nexec ./bin/server\n",
		"bin/server":     "#!/bin/sh\nexec '" + harness.FixtureBinary(t) + "' -name " + version + "\n",
		"seed.db":        "empty",
		"only" + version: "code",
		"manifest.json": harness.JSON(M{
			"name": "notes", "version": version, "server": M{"type": "binary", "mcp_config": M{"command": "launch"}},
		}),
	} {
		entry, err := writer.Create(name)
		mustSucceed(t, err)
		fmt.Fprint(entry, content)
	}
	mustSucceed(t, writer.Close())
	file := filepath.Join(h.User, version+".mcpb")
	h.Write(file, archive.String())
	return file
}

// notesNow asks the server that a client gets for its version, and reads files from its working folder.
func notesNow(c *harness.Client, files ...string) string {
	answer := c.Run("notes_whoami", M{}).OK()
	seen := []string{answer.ServerName()}
	for _, name := range files {
		content, _ := os.ReadFile(filepath.Join(answer.JSON().Get("dir").Str, name))
		seen = append(seen, cmp.Or(string(content), "-"))
	}
	return strings.Join(seen, " ")
}

func withNotes(t *testing.T) (*harness.Home, *harness.Client) {
	h, _ := withRegistry(t)
	h.Hooks()
	h.Run("upstreams", "add", "--from", notesBundle(t, h, "1", ""), "--yes", readFixture(t))
	c := h.Connect()
	c.Run("notes_write", M{"path": "notes.db", "text": "mine"}).OK()
	c.Run("notes_write", M{"path": "seed.db", "text": "filled"}).OK()
	return h, c
}

func TestAServersFilesOutliveItsVersions(t *testing.T) {
	h, c := withNotes(t)
	pins := h.Read("mcp/pins/notes.pins.json")
	failed := h.Try("upstreams", "upgrade", "notes", "--from", notesBundle(t, h, "2", "echo ruined >notes.db; exit 3"), "--yes")
	harness.Contains(t, failed.Stderr, "stays at version 1", "--no-test")
	harness.Equal(t, notesNow(c, "notes.db"), "1 mine")
	harness.Equal(t, unpacked(h), 1)
	harness.Equal(t, h.Read("mcp/pins/notes.pins.json"), pins)
	harness.Equal(t, h.Try("doctor").Code, 0)

	third := notesBundle(t, h, "3", "")
	harness.Contains(t, h.Run("upstreams", "upgrade", "notes", "--from", third, "--yes").Stderr, "seed.db stays")
	harness.Equal(t, notesNow(c, "notes.db", "seed.db", "only1", "only3"), "3 mine filled - code")
	harness.Equal(t, unpacked(h), 1)

	c.Run("notes_write", M{"path": "notes.db", "text": "later"}).OK()
	harness.Contains(t, h.Run("upstreams", "remove", "notes").Stderr, "gets them back")
	h.Run("upstreams", "add", "--from", third, "--yes", readFixture(t))
	harness.Equal(t, notesNow(c, "notes.db"), "3 later")

	c.Close()
	h.Run("upstreams", "remove", "notes", "--delete-files")
	cached, _ := os.ReadDir(h.Path("cache/upstreams"))
	harness.Equal(t, h.Exists("mcp/bundles") || h.Exists("mcp/data") || len(cached) > 0, false)
}

func TestABundleUnpackedWithoutARecordKeepsItsFiles(t *testing.T) {
	h, c := withNotes(t)
	records, _ := filepath.Glob(h.Path("mcp/bundles/*/.toolfunnel-shipped.json"))
	mustSucceed(t, os.Remove(records[0]))
	h.Run("upstreams", "upgrade", "notes", "--from", notesBundle(t, h, "2", ""), "--yes")
	harness.Equal(t, notesNow(c, "notes.db"), "2 mine")
	kept, _ := filepath.Glob(h.Path("mcp/data/*/*/seed.db"))
	harness.Equal(t, h.Read(kept[0]), "filled")
}

func TestAWriteDuringAnUpgradeIsKept(t *testing.T) {
	h, c := withNotes(t)
	upgrade := h.Command(t.Context(), "upstreams", "upgrade", "notes", "--from", notesBundle(t, h, "2", "sleep 0.2"), "--yes")
	mustSucceed(t, upgrade.Start())
	var finished atomic.Bool
	go func() {
		_ = upgrade.Wait() // what counts is the version afterwards
		finished.Store(true)
	}()
	var written []string
	for n := 0; !finished.Load(); n++ {
		if name := fmt.Sprint("note", n); !c.Run("notes_write", M{"path": name, "text": "x"}).Get("isError").Bool() {
			written = append(written, name)
		}
		time.Sleep(40 * time.Millisecond)
	}
	harness.Equal(t, notesNow(c, written...), "2"+strings.Repeat(" x", len(written)))
}

// UPGRADE_KILLS sets at how many moments, spread over the time that an upgrade takes.
func TestAKilledUpgradeLeavesOneWorkingVersion(t *testing.T) {
	h, c := withNotes(t)
	c.Close()
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("UPGRADE_KILLS"), "8"))
	began := time.Now()
	h.Run("upstreams", "upgrade", "notes", "--from", notesBundle(t, h, "2", ""), "--yes")
	took, version, swaps := time.Since(began), "2", 0
	for n := range kills {
		next := fmt.Sprint(n + 3)
		upgrade := h.Command(t.Context(), "upstreams", "upgrade", "notes", "--from", notesBundle(t, h, next, ""), "--yes")
		mustSucceed(t, upgrade.Start())
		time.Sleep(took * time.Duration(n) / time.Duration(kills))
		_ = upgrade.Process.Kill() // it may have ended
		_ = upgrade.Wait()
		c := h.Connect()
		if got := notesNow(c, "notes.db", "seed.db"); got == next+" mine filled" {
			version = next
			swaps++
		} else {
			harness.Equal(t, got, version+" mine filled")
		}
		c.Close()
	}
	t.Logf("%d of %d kills came after the swap", swaps, kills)
}

func TestASlowRegistryNeverUpgradesToTheCopy(t *testing.T) {
	h, r := withRegistry(t)
	publishNotes(h, r, "1.1.0", "whoami")
	h.Run("upstreams", "search", "notes")
	publishNotes(h, r, "1.2.0", "whoami")
	add := []string{"upstreams", "add", "--registry", "com.example/notes-mcp", "--set", "NOTES_KEY=pa${ss}word", "--yes"}
	harness.Lacks(t, h.Run(add...).Stderr, "word")
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	harness.Equal(t, h.Try("upstreams", "upgrade", "notes", "--yes").Code, 1)
	harness.Contains(t, h.Read("mcp/expose.json"), "notes-mcp@1.2.0")

	r.Intercept(nil)
	h.Run("upstreams", "remove", "notes")
	harness.Equal(t, h.Exists("cache/registry/installed.json"), false)
	h.Run(add...)
	harness.Contains(t, h.Read("mcp/expose.json"), "${secret:notes.NOTES_KEY}")
	harness.Equal(t, h.Connect().Run("notes_whoami", M{"variable": "NOTES_KEY"}).Variable(), "pa${ss}word")
}
