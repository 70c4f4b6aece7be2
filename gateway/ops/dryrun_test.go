package ops

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/secrets"
)

func (f *fixture) files() map[string]string {
	contents := map[string]string{}
	f.must(filepath.WalkDir(f.Home.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".lock" {
			data, _ := os.ReadFile(path)
			contents[path] = string(data)
		}
		return err
	}))
	return contents
}

// These write outside a transaction, or beside it, and so must each look at DryRun themselves.
func TestADryRunWritesNothing(t *testing.T) {
	t.Setenv(secrets.KeyVariable, "a key that is long enough for a test")
	f := newFixture(t, history.File, "calls", "mcp/data/gone.files/notes.db", "notes",
		home.ServersFile, `{"upstreams": [{"id": "up", "command": "x"}, {"id": "far", "url": "http://127.0.0.1:1"}]}`)
	ctx := t.Context()
	f.must(pins.Observe(ctx, f.Home, "up", nil, pins.Offer{Tools: []rawjson.Object{rawjson.Of("name", "new")}}))
	changes, err := pins.Pending(f.Home, "up")
	f.must(err)
	f.DryRun = true
	f.Home.Snapshot() // which marks the files as seen
	before := f.files()
	failure := func(_ any, err error) error { return err }
	for name, rehearse := range map[string]func() error{
		"AcceptChanges":  func() error { return f.AcceptChanges(ctx, "up", []string{changes[0].Digest}) },
		"AddToken":       func() error { return failure(f.AddToken(ctx, auth.Token{Name: "ann"})) },
		"ClearHistory":   func() error { return f.ClearHistory(ctx) },
		"DeleteFiles":    func() error { return f.DeleteFiles(ctx, "gone") },
		"RemoveSecret":   func() error { return f.RemoveSecret("key") },
		"RemoveUpstream": func() error { return failure(f.RemoveUpstream(ctx, "up")) },
		"RenameUpstream": func() error { return f.RenameUpstream(ctx, "up", "down") },
		"ResetFile":      func() error { return failure(f.ResetFile(ctx, "expose.json")) },
		"SetSecret":      func() error { return f.SetSecret("key", "value") },
		"SignIn":         func() error { return f.SignIn(ctx, "far", "", nil) },
		"SignOut":        func() error { return f.SignOut("far") },
		"UseSecretStore": func() error { return failure(f.UseSecretStore(secrets.File)) },
	} {
		if err := rehearse(); err != nil || !maps.Equal(before, f.files()) {
			t.Fatalf("%s wrote something, or failed: %v", name, err)
		}
	}
}
