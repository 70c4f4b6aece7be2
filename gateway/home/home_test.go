package home

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"toolfunnel/internal/problem"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Home {
	h, err := Open(dir)
	must(t, err)
	return h
}

func TestALostFileNeverReadsAsTheDefault(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"removed": os.Remove,
		"emptied": func(path string) error { return os.WriteFile(path, []byte(" \n"), 0o600) },
		"dangling": func(path string) error {
			must(t, os.Remove(path))
			return os.Symlink("nowhere", path)
		},
	} {
		running := open(t, t.TempDir())
		must(t, os.WriteFile(running.Path(SettingsFile), []byte(`{"paused":true}`), 0o600))
		running.Snapshot()
		must(t, lose(running.Path(SettingsFile)))

		if s := running.Snapshot(); !s.Settings.Paused || len(s.Broken) != 1 || s.PolicyUnknown() != nil {
			t.Errorf("%s: a running gateway has %+v, %v", name, s.Settings, s.Broken)
		}
		later := open(t, running.Dir)
		if err := later.Snapshot().PolicyUnknown(); !problem.Is(err, Missing) {
			t.Errorf("%s: a new gateway has %v", name, err)
		}
		must(t, later.Reset(t.Context(), SettingsFile, later.Path("old")))
		if s := running.Snapshot(); s.Settings.Paused || len(s.Broken) > 0 {
			t.Errorf("%s: after a reset it has %+v, %v", name, s.Settings, s.Broken)
		}
	}
}

func TestOnlyANewHomeIsSeeded(t *testing.T) {
	for name, forget := range map[string]string{"this version's": "none", "one without markers": seenDir} {
		h := open(t, t.TempDir())
		if s := h.Snapshot(); len(s.Broken) > 0 || len(s.Hooks.Hooks) == 0 {
			t.Fatalf("a new home has %v", s.Broken)
		}
		must(t, os.RemoveAll(h.Path(forget)))
		must(t, os.RemoveAll(filepath.Dir(h.Path(ManifestFile))))
		if err := open(t, h.Dir).Snapshot().PolicyUnknown(); !problem.Is(err, Missing) || exists(h.Path(ManifestFile)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWrongTypesBreakTheFileOrItsEntry(t *testing.T) {
	for _, example := range [][2]string{
		{SettingsFile, `null`}, {SettingsFile, `{"paused":null}`}, {SettingsFile, `{"serveLegacy":"false"}`},
		{SettingsFile, `{"profiles":{"p":null}}`}, {SettingsFile, `{"profiles":{"p":{"tools":null}}}`},
		{ToolStateFile, `{"danger":null}`}, {ToolStateFile, `{"danger":{"enabled":null}}`}, {ToolStateFile, `[]`},
		{"hooks/" + hookStateName, `{"enabled":[]}`}, {LogFile, `{"enabled":"true"}`},
		{ServersFile, `{"expose":null}`}, {ServersFile, `{"upstreams":[{"id":"a","command":"a","enabled":null}]}`},
	} {
		h := open(t, t.TempDir())
		must(t, os.MkdirAll(filepath.Dir(h.Path(example[0])), 0o700))
		must(t, os.WriteFile(h.Path(example[0]), []byte(example[1]), 0o600))
		s := h.Snapshot()
		if len(s.Broken) == 0 && (len(s.Servers.Upstreams) == 0 || s.Servers.Upstreams[0].Problem == nil) {
			t.Errorf("%s is taken", example)
		}
	}
}

func TestAWrongFieldCostsAnEntryNoOther(t *testing.T) {
	servers, err := parseServers([]byte(`{"upstreams":[{"timeoutMs":"5000","id":"a","command":"x","enabled":false}]}`))
	must(t, err)
	if u := servers.Upstreams[0]; u.Problem == nil || u.ID != "a" || u.Command != "x" || u.IsEnabled() {
		t.Errorf("got %+v", u)
	}
}

func TestASecretIsReadAsItWasPasted(t *testing.T) {
	for _, saved := range []string{"a b", "a b\n", "\uFEFFa b\r\n", "a b \n", "a b\n  \n"} {
		if got := SecretText([]byte(saved)); got != "a b" {
			t.Errorf("%q gave %q", saved, got)
		}
	}
}

func TestEntriesFollowTheFolder(t *testing.T) {
	h, dir := open(t, t.TempDir()), t.TempDir()
	for count := range 3 {
		time.Sleep(30 * time.Millisecond) // so that the listing is kept
		if first, again := len(h.Entries(dir)), len(h.Entries(dir)); first != count || again != count {
			t.Fatalf("%d files are listed as %d, and then %d", count, first, again)
		}
		must(t, os.WriteFile(filepath.Join(dir, strconv.Itoa(count)), nil, 0o600))
	}
}

func TestTheOldVersionCannotStartDuringAnUpgrade(t *testing.T) {
	h := open(t, t.TempDir())
	install := func(folder string) *Upstream {
		entry := `{"upstreams":[{"id":"notes","command":"x","installed":{"folder":"` + folder + `"}}]}`
		must(t, os.WriteFile(h.Path(ServersFile), []byte(entry), 0o600))
		return h.Snapshot().Servers.Upstreams[0]
	}
	old, started := install("one"), make(chan error)
	must(t, h.AwaitUpgrade(t.Context(), old))
	var next *Upstream
	must(t, h.Upgrading(t.Context(), "notes", func() error {
		go func() { started <- h.AwaitUpgrade(t.Context(), old) }()
		time.Sleep(30 * time.Millisecond)
		next = install("two")
		return nil
	}))
	if err := <-started; !errors.Is(err, ErrUpgraded) {
		t.Errorf("the old version's start gave %v", err)
	}
	must(t, h.AwaitUpgrade(t.Context(), next))
}

func TestALookServesOnlyTheRequestsThatCameBeforeIt(t *testing.T) {
	h := open(t, t.TempDir())
	early := time.Now().Add(-time.Second)
	h.Snapshot()
	must(t, os.WriteFile(h.Path(SettingsFile), []byte(`{"paused":true}`), 0o600))
	late := time.Now()
	if h.SnapshotAsOf(early).Settings.Paused {
		t.Error("it looked again for a request that the last look covers")
	}
	if !h.SnapshotAsOf(late).Settings.Paused {
		t.Error("a change does not govern a request that came after it")
	}
}
