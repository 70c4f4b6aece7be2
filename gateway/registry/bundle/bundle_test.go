package bundle

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// write makes a zip with a manifest and the given entries, each of which holds "x" whatever size it declares.
func write(t *testing.T, headers ...zip.FileHeader) string {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	manifest, _ := writer.Create(manifestName)
	_, _ = manifest.Write([]byte("{}"))
	for _, header := range headers {
		create := writer.CreateHeader
		if header.UncompressedSize64 > 0 {
			create = writer.CreateRaw
		}
		entry, err := create(&header)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = entry.Write([]byte("x"))
	}
	file := filepath.Join(t.TempDir(), "test.mcpb")
	if writer.Close() != nil || os.WriteFile(file, archive.Bytes(), 0o600) != nil {
		t.Fatal("the zip cannot be written")
	}
	return file
}

func withMode(name string, mode fs.FileMode) zip.FileHeader {
	header := zip.FileHeader{Name: name}
	header.SetMode(mode)
	return header
}

func TestRefusals(t *testing.T) {
	many := make([]zip.FileHeader, maxFiles)
	for i := range many {
		many[i].Name = fmt.Sprint(i)
	}
	for _, c := range []struct {
		want    string
		headers []zip.FileHeader
	}{
		{"leaves it", []zip.FileHeader{{Name: "../x"}}},
		{"leaves it", []zip.FileHeader{{Name: "a/../../x"}}},
		{"leaves it", []zip.FileHeader{{Name: `a\..\..\x`}}},
		{"leaves it", []zip.FileHeader{{Name: "/x"}}},
		{"leaves it", []zip.FileHeader{{Name: `C:\x`}}},
		{"leaves it", []zip.FileHeader{{Name: "../folder/"}}},
		{"a link", []zip.FileHeader{withMode("link", fs.ModeSymlink|0o777)}},
		{"twice", []zip.FileHeader{{Name: "Manifest.JSON"}}},
		{"twice", []zip.FileHeader{{Name: "a/b"}, {Name: "./a//b"}}},
		{"2 GiB", []zip.FileHeader{{Name: "a", UncompressedSize64: 1 << 30}, {Name: "b", UncompressedSize64: 1 << 30}}},
		{"2 GiB", []zip.FileHeader{{Name: "a", UncompressedSize64: 1<<64 - 1}}},
		{"100000 files", many},
	} {
		if _, err := Open(write(t, c.headers...), ""); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.headers[0].Name, err, c.want)
		}
	}
}

func TestUnpack(t *testing.T) {
	b, err := Open(write(t, zip.FileHeader{Name: "lib/"}, zip.FileHeader{Name: `bin\run`}, withMode("helper", fs.ModeSetuid|0o777), withMode("data", 0o666)), "")
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "bundles", "one")
	if err := b.Unpack(t.Context(), dir, []string{"bin/run"}); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]fs.FileMode{"lib": fs.ModeDir | 0o700, "bin/run": 0o700, "helper": 0o700, "data": 0o600} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode() != want && runtime.GOOS != "windows" {
			t.Errorf("%s: got %v, %v, want %v", name, info, err, want)
		}
	}
}

func TestAFailedUnpackLeavesNothing(t *testing.T) {
	swapped, _ := Open(write(t), "")
	if err := os.Rename(write(t, zip.FileHeader{Name: "other"}), swapped.File); err != nil {
		t.Fatal(err)
	}
	lying, _ := Open(write(t, zip.FileHeader{Name: "short", UncompressedSize64: 9, CompressedSize64: 1}), "")
	clashing, _ := Open(write(t, zip.FileHeader{Name: "a"}, zip.FileHeader{Name: "a/b"}), "")
	for want, b := range map[string]*Bundle{"SHA-256": swapped, `"short"`: lying, `"a/b"`: clashing} {
		top := t.TempDir()
		err := b.Unpack(t.Context(), filepath.Join(top, "bundles", "one"), nil)
		if left, _ := os.ReadDir(top); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("got %v and %v, want %s and no file", err, left, want)
		}
	}
}
