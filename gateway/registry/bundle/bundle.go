// Package bundle reads and unpacks an .mcpb file: a stranger's zip, with a manifest.json at its root.
package bundle

import (
	"archive/zip"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// The limits of a bundle.
const (
	MaxPacked   = 512 << 20
	maxUnpacked = 2 << 30
	maxFiles    = 100_000
	maxManifest = 1 << 20
)

const manifestName = "manifest.json"

// Bundle is a file that has passed every check.
type Bundle struct {
	File     string
	SHA256   string
	Manifest []byte

	files map[string]bool
}

// Has reports whether the bundle holds a file of that name.
func (b *Bundle) Has(name string) bool { return b.files[name] }

func refusal(format string, args ...any) *problem.Error {
	return problem.InField("bundle", "the bundle is refused: "+format, args...).WithCure("tell its publisher")
}

// Open checks a file. An empty hash accepts any.
func Open(file, hash string) (*Bundle, error) {
	b := &Bundle{File: file, SHA256: hash, files: map[string]bool{}}
	err := b.read(func(entries []*zip.File) error {
		for _, entry := range entries {
			b.files[nameOf(entry)] = !isFolder(entry)
		}
		at := slices.IndexFunc(entries, func(entry *zip.File) bool { return nameOf(entry) == manifestName })
		if at < 0 {
			return refusal("it has no %s at its root", manifestName).WithCure("make it with `mcpb pack`")
		}
		if entries[at].UncompressedSize64 > maxManifest {
			return refusal("its manifest is larger than the limit of %d MiB", maxManifest>>20)
		}
		manifest, err := entries[at].Open()
		if err == nil {
			defer manifest.Close()
			b.Manifest, err = io.ReadAll(manifest)
		}
		return damaged(err)
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return refusal("it is not a whole zip file (%w)", err).WithCure("download it again")
}

// read checks the hash and the entries through one open file, so that use gets what was checked.
func (b *Bundle) read(use func([]*zip.File) error) error {
	file, err := os.Open(b.File)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxPacked {
		return TooLarge()
	}
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(file, MaxPacked))
	if err != nil {
		return err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	if b.SHA256 != "" && !strings.EqualFold(b.SHA256, sum) {
		return refusal("its SHA-256 is %s, not %.64s", sum, b.SHA256).
			WithCure("get it again, and if that changes nothing, tell its publisher")
	}
	b.SHA256 = sum
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // check names the path
		return damaged(err)
	}
	if err := check(archive.File); err != nil {
		return err
	}
	return use(archive.File)
}

// TooLarge is the refusal of a file past MaxPacked.
func TooLarge() error { return refusal("it is larger than the limit of %d MiB", MaxPacked>>20) }

// slashed takes a backslash for a separator, as some of Windows' packers write it.
func slashed(entry *zip.File) string { return strings.ReplaceAll(entry.Name, `\`, "/") }

func nameOf(entry *zip.File) string { return path.Clean(slashed(entry)) }

func isFolder(entry *zip.File) bool {
	return entry.Mode().IsDir() || strings.HasSuffix(slashed(entry), "/")
}

// check goes by the sizes that the entries declare, past which package zip reads nothing.
func check(entries []*zip.File) error {
	if len(entries) > maxFiles {
		return refusal("it holds more than the limit of %d files", maxFiles)
	}
	var total uint64
	seen := map[string]bool{}
	for _, entry := range entries {
		name := nameOf(entry)
		total += min(entry.UncompressedSize64, maxUnpacked+1)
		switch {
		case !isInside(slashed(entry)):
			return refusal("the path %.200q leaves it", entry.Name)
		case total > maxUnpacked:
			return refusal("it unpacks to more than the limit of %d GiB", maxUnpacked>>30)
		case isFolder(entry):
			continue
		case entry.Mode().Type() != 0:
			return refusal("%.200q is a link or a device, not a file", entry.Name)
		case seen[strings.ToLower(name)]:
			return refusal("it holds %.200q twice, perhaps in different case", entry.Name)
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

// isInside reports whether a slashed path stays in its folder, here and on Windows.
func isInside(name string) bool {
	hasDrive := len(name) > 1 && name[1] == ':'
	return filepath.IsLocal(name) && !hasDrive && !strings.ContainsFunc(name, unicode.IsControl) &&
		!slices.Contains(strings.Split(name, "/"), "..")
}

// Unpack makes dir, whole or not at all. The files named in programs become executable, whatever the packer did.
func (b *Bundle) Unpack(ctx context.Context, dir string, programs []string) error {
	parent := filepath.Dir(dir)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	defer os.Remove(parent) // only if it is empty
	staging, err := os.MkdirTemp(parent, ".unpacking-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	checked := *b
	err = checked.read(func(entries []*zip.File) error {
		root, err := os.OpenRoot(staging)
		if err != nil {
			return err
		}
		defer root.Close()
		sums := map[string]uint32{}
		for _, entry := range entries {
			if !isFolder(entry) {
				sums[nameOf(entry)] = entry.CRC32
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := extract(root, entry, slices.Contains(programs, nameOf(entry))); err != nil {
				return fmt.Errorf("unpacking %.200q from the bundle: %w", entry.Name, err)
			}
		}
		return root.WriteFile(shippedFile, rawjson.Marshal(sums), 0o600)
	})
	if err != nil {
		return err
	}
	return jsonfile.Rename(staging, dir)
}

func extract(root *os.Root, entry *zip.File, isProgram bool) error {
	name := nameOf(entry)
	if isFolder(entry) {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	packed, err := entry.Open()
	if err != nil {
		return err
	}
	defer packed.Close()
	content := bufio.NewReader(packed)
	mode := fs.FileMode(0o600)
	if isProgram || entry.Mode()&0o111 != 0 || startsLikeAProgram(content) {
		mode = 0o700
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// startsLikeAProgram knows scripts, ELF and Mach-O, for a zip that was made without file modes.
func startsLikeAProgram(content *bufio.Reader) bool {
	start, _ := content.Peek(4) // a shorter file is none
	return slices.ContainsFunc([]string{"#!", "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"},
		func(magic string) bool { return strings.HasPrefix(string(start), magic) })
}
