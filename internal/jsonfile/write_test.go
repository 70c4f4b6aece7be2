//go:build unix

package jsonfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestWriteAtomicKeepsLinksAndPermissions(t *testing.T) {
	folder := t.TempDir()
	link := filepath.Join(folder, "link.json")
	target := filepath.Join(folder, "dotfiles", "real.json")
	if err := os.Symlink("dotfiles/real.json", link); err != nil {
		t.Fatal(err)
	}
	write := func(content string, wantMode fs.FileMode) {
		t.Helper()
		if err := WriteAtomic(link, []byte(content)); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(target)
		info, _ := os.Stat(target)
		entries, _ := os.ReadDir(filepath.Dir(target))
		if string(got) != content || info.Mode() != wantMode || len(entries) != 1 {
			t.Errorf("got %q with mode %v among %v, want %q with mode %v alone", got, info.Mode(), entries, content, wantMode)
		}
		if _, err := os.Readlink(link); err != nil {
			t.Errorf("the link was replaced: %v", err)
		}
	}
	write("new", 0o600)
	if err := os.Chmod(target, 0o664); err != nil {
		t.Fatal(err)
	}
	write("again", 0o664)
}

func TestWriteAtomicRefusesALoopOfLinks(t *testing.T) {
	link := filepath.Join(t.TempDir(), "loop")
	if err := os.Symlink("loop", link); err != nil {
		t.Fatal(err)
	}
	if err := WriteAtomic(link, nil); err == nil {
		t.Error("the write was accepted")
	}
}
