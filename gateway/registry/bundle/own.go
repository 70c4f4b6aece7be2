package bundle

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// shippedFile, in an unpacked bundle, has the CRC-32 of each file that came with it.
const shippedFile = ".toolfunnel-shipped.json"

// derived are the names of what a runtime makes from the bundle's code, and makes again for other code.
var derived = []string{"__pycache__", ".venv", "node_modules", "uv.lock", shippedFile}

func shipped(dir string) (sums map[string]uint32) {
	data, _ := os.ReadFile(filepath.Join(dir, shippedFile)) // older versions of ToolFunnel wrote none
	if json.Unmarshal(data, &sums) != nil {
		return nil
	}
	return sums
}

func isAsShipped(dir, name string, sums map[string]uint32) bool {
	want, wasShipped := sums[name]
	if !wasShipped {
		return false
	}
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return false
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return err == nil && sum.Sum32() == want
}

// OwnFiles lists the files in an unpacked bundle that its server has made or changed.
// Where there is no record of what was shipped, that is all of them.
func OwnFiles(dir string) (names []string, err error) {
	sums := shipped(dir)
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case slices.Contains(derived, entry.Name()) || strings.HasSuffix(name, ".egg-info"):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink) && !isAsShipped(dir, name, sums):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// CarryOver copies a server's own files from one unpacked version to another. They beat the files that the new one
// ships, such as an empty database, and it returns the names of those. Without a record, the new one's stay.
func CarryOver(from, to string) (replaced []string, err error) {
	names, err := OwnFiles(from)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(to)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	hasRecord, fresh := shipped(from) != nil, shipped(to)
	for _, name := range names {
		if _, isShipped := fresh[name]; isShipped && !hasRecord {
			continue
		} else if isShipped {
			replaced = append(replaced, name)
		}
		if err := copyFile(filepath.Join(from, name), root, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return replaced, nil
}

func copyFile(source string, root *os.Root, name string) error {
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.RemoveAll(name)); err != nil {
		return err
	}
	if target, err := os.Readlink(source); err == nil {
		return root.Symlink(target, name)
	}
	content, err := os.Open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// Strip removes from an unpacked bundle what came with it, and so leaves the server's own files.
func Strip(dir string) {
	sums := shipped(dir)
	for name := range sums {
		if !filepath.IsLocal(name) || !isAsShipped(dir, name, sums) {
			continue
		}
		for name != "." && os.Remove(filepath.Join(dir, name)) == nil { // and each folder that this empties
			name = path.Dir(name)
		}
	}
	_ = os.RemoveAll(filepath.Join(dir, ".venv")) // what stays only takes space
}
