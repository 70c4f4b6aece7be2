package install

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/secrets"
	"toolfunnel/internal/secrets/keychaintest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// oldHome has a secret, a sign-in, and a hook with no id that names its script in full and is switched on from outside.
func oldHome(t *testing.T) (m HomeMove, followed *bool) {
	root := t.TempDir()
	followed = new(false)
	m = HomeMove{
		From: filepath.Join(root, "AppData", "toolfunnel"), To: filepath.Join(root, ".toolfunnel"),
		InUse:  func() bool { return false },
		Follow: func(context.Context) error { *followed = true; return nil },
	}
	command := rawjson.Quote("sh " + filepath.Join(m.From, "hooks/scripts/a.sh") + " " + m.From + "-other")
	must(t, jsonfile.WriteAtomic(filepath.Join(m.From, home.ManifestFile),
		[]byte(`{"hooks":[{"event":"PreToolUse","command":`+string(command)+`}]}`)))
	h, err := home.Open(m.From)
	must(t, err)
	must(t, jsonfile.WriteAtomic(h.Snapshot().HookStateFile(), rawjson.Of(h.Snapshot().Hooks.Hooks[0].ID, true).Value()))
	must(t, h.Secrets().Set("token", strings.Repeat("long", 1000)))
	must(t, secrets.Store{Home: m.From, Shelf: secrets.SignInShelf}.Set("far", "tokens"))
	return m, followed
}

func checkWhole(t *testing.T, dir string) *home.Snapshot {
	t.Helper()
	h, err := home.Open(dir)
	must(t, err)
	token, _ := h.Secrets().Get("token")
	signIn, _ := secrets.Store{Home: dir, Shelf: secrets.SignInShelf}.Get("far")
	hooks := h.Snapshot().Hooks.Hooks
	if len(hooks) != 1 || !hooks[0].Enabled || len(token) != 4000 || signIn != "tokens" {
		t.Fatalf("%s has %d hooks, a token of %d bytes and the sign-in %q", dir, len(hooks), len(token), signIn)
	}
	return h.Snapshot()
}

func TestAMoveThatIsCutShortAnywhereLosesNothing(t *testing.T) {
	keychaintest.Start(t)
	for cut := 0; ; cut++ {
		m, followed := oldHome(t)
		steps := m.steps(t.Context())
		for _, step := range steps[:cut] {
			must(t, step())
		}
		checkWhole(t, m.Current())
		must(t, m.Run(t.Context()))
		must(t, m.Run(t.Context()))
		command := checkWhole(t, m.To).Hooks.Hooks[0].Command
		left, _ := secrets.Store{Home: m.From}.List()
		if command != "sh "+m.To+"/hooks/scripts/a.sh "+m.From+"-other" || m.Pending() || !*followed || len(left) > 0 {
			t.Fatalf("cut after %d steps: the hook runs %s, and the old shelf has %q", cut, command, left)
		}
		if _, err := home.Open(m.From); err == nil {
			t.Fatal("an older version could make a fresh home in the old place")
		}
		if cut == len(steps) {
			return
		}
	}
}

func TestAHomeStaysWhileAMoveCouldLoseSomething(t *testing.T) {
	keychaintest.Start(t)
	for want, hinder := range map[string]func(*HomeMove){
		"another ToolFunnel is running": func(m *HomeMove) { m.InUse = func() bool { return true } },
		"exists already":                func(m *HomeMove) { must(t, os.Mkdir(m.To, 0o700)) },
		"names that folder": func(m *HomeMove) {
			must(t, jsonfile.WriteAtomic(filepath.Join(m.From, "hooks/scripts/a.cmd"),
				[]byte(`type "%appdata%\toolfunnel\list.txt"`)))
		},
	} {
		m, _ := oldHome(t)
		hinder(&m)
		if err := m.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) || m.Current() != m.From {
			t.Errorf("got %v, want %s", err, want)
		}
		checkWhole(t, m.From)
	}
}

func TestASecretThatWasRemovedAfterAFailedAttemptDoesNotComeBack(t *testing.T) {
	keychaintest.Start(t)
	m, _ := oldHome(t)
	must(t, secrets.Store{Home: m.From}.Set("gone", "value"))
	must(t, m.copyKeychain())
	must(t, secrets.Store{Home: m.From}.Remove("gone"))
	must(t, m.Run(t.Context()))
	if names, _ := (secrets.Store{Home: m.To}).List(); strings.Join(names, " ") != "token" {
		t.Errorf("got %q", names)
	}
}
