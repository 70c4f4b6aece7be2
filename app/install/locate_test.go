package install

import (
	"path/filepath"
	"testing"

	"toolfunnel/internal/jsonfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAHomeInAppDataIsUsedUntilItHasBeenMoved(t *testing.T) {
	for _, c := range []struct {
		files       []string
		named, want string
	}{
		{nil, "", "usual"},
		{[]string{"old/a"}, "", "old"},
		{[]string{"old/a"}, "other", "other"},
		{[]string{"old/a", "usual/a"}, "", "old"},
		{[]string{"old/a", "usual/a"}, "old", "old"},
		{[]string{"old/a", "usual/a"}, "usual", "usual"},
		{[]string{"usual/a"}, "old", "usual"},
		// An earlier version moved the home, and left a notice in its place.
		{[]string{"old", "usual/" + movedMark}, "old", "usual"},
		{[]string{"old/a", "usual/" + movedMark}, "", "usual"},
	} {
		root := t.TempDir()
		for _, file := range c.files {
			must(t, jsonfile.WriteAtomic(filepath.Join(root, file), nil))
		}
		homes := windowsHomes{filepath.Join(root, "old"), filepath.Join(root, "usual")}
		dir := homes.usual
		if c.named != "" {
			dir = filepath.Join(root, c.named)
		}
		if got := filepath.Base(homes.choose(dir, c.named != "")); got != c.want {
			t.Errorf("with %q and the name %q: got %s, want %s", c.files, c.named, got, c.want)
		}
	}
}
