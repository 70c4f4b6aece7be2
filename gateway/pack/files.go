package pack

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
)

// A pack is built in memory.
const (
	maxBytes = 512 << 20
	maxFiles = 100_000
)

const hookStateFile = "hooks/hooks.state.json"

// These are not copied, but written anew from what the gateway reads in them.
var rewritten = []string{
	home.RegisterFile, home.ToolStateFile, home.ServersFile, home.ManifestFile, hookStateFile, "mcp/pins",
}

// What stays behind, by patterns of its lower-case name.
var (
	clutter = []string{
		".git", ".gitignore", ".gitkeep", ".keep", ".ds_store", ".idea", ".vscode", "__pycache__", "thumbs.db",
	}
	private = []struct {
		why      string
		patterns []string
	}{
		{"hidden", []string{".*"}},
		{"a backup", []string{"*.bak", "*.bak.*", "*.orig", "*.old", "*.backup", "*.tmp", "*.swp", "*~"}},
		{"a log", []string{"logs", "*.log", "*.log.*", "*.jsonl", "*.jsonl.*"}},
		{"a cache", []string{"cache"}},
		{"credentials", []string{
			"*.env", "*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx", "*.token",
			"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "client_secret*.json", "service?account*.json", "*.keys.json",
			"kubeconfig",
		}},
	}
	credentialStems = []string{
		"auth", "cookies", "credentials", "password", "passwords", "secret", "secrets", "token", "tokens",
	}
	dataExtensions = []string{"", ".json", ".yaml", ".yml", ".toml", ".ini", ".txt", ".pickle"}
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are ours
		return matched
	})
}

// vendored reports whether a file is somebody else's published code, whose names and sample keys mean nothing.
func vendored(name string) bool {
	return strings.Contains(name, "/node_modules/") || strings.Contains(name, "/site-packages/")
}

// whyPrivate says why a file or folder stays behind, or is "".
func whyPrivate(name string, isDir bool) string {
	base := strings.ToLower(path.Base(name))
	if vendored(name) && base[0] != '.' {
		return ""
	}
	for _, kind := range private {
		if matchesAny(kind.patterns, base) {
			return kind.why
		}
	}
	// Deeper down, a folder called auth is a server's source code.
	extension := path.Ext(base)
	if (!isDir || strings.Count(name, "/") == 1) && slices.Contains(dataExtensions, extension) &&
		slices.Contains(credentialStems, strings.TrimSuffix(base, extension)) {
		return "credentials"
	}
	return ""
}

func (p *packer) copyFolders() error {
	hooksDir := p.snapshot.Hooks.Dir
	if paths.Within(paths.Real(hooksDir), paths.Real(p.home.Dir)) {
		return fmt.Errorf("hooksDir in %s holds the whole config home, which cannot travel: "+
			"give the hooks a folder of their own", home.ManifestFile)
	}
	p.sources[paths.Real(p.home.Dir)] = true
	folders := [][2]string{
		{"tools", p.home.Path("tools")}, {"mcp", p.home.Path("mcp")}, {"hooks", p.home.Path("hooks")}, {"hooks", hooksDir},
	}
	for _, folder := range slices.Compact(folders) {
		name, root := folder[0], paths.Real(folder[1])
		if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := p.copyFolder(root, name, []string{root}); err != nil {
			return err
		}
	}
	return nil
}

// copyFolder follows links that stay within the first of ancestors, which are real paths.
func (p *packer) copyFolder(dir, name string, ancestors []string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	p.sources[dir] = true
	for _, entry := range entries {
		name := name + "/" + entry.Name()
		source := paths.Real(filepath.Join(dir, entry.Name()))
		info, err := os.Stat(source)
		switch {
		case slices.Contains(rewritten, name) || matchesAny(clutter, strings.ToLower(entry.Name())):
		case err != nil || !info.IsDir() && !info.Mode().IsRegular() || slices.Contains(ancestors, source):
			p.leave(name, "not a readable file")
		case whyPrivate(name, info.IsDir()) != "":
			p.leave(name, whyPrivate(name, info.IsDir()))
		case strings.HasPrefix(source, paths.Real(p.snapshot.LogPath())):
			p.leave(name, "a log")
		case !paths.Within(ancestors[0], source):
			p.leave(name, "a link that leads out")
		case entry.Type()&fs.ModeSymlink != 0 && leadsToPrivate(ancestors[0], source, name):
			p.leave(name, "a link to a file that stays")
		case info.IsDir():
			if err := p.copyFolder(source, name, append(slices.Clip(ancestors), source)); err != nil {
				return err
			}
		default:
			if err := p.copyFile(source, name, info); err != nil {
				return err
			}
		}
	}
	return nil
}

func leadsToPrivate(root, target, linkName string) bool {
	top, _, _ := strings.Cut(linkName, "/")
	for name := top + filepath.ToSlash(strings.TrimPrefix(target, root)); name != top; name = path.Dir(name) {
		if whyPrivate(name, false) != "" || slices.Contains(rewritten, name) ||
			matchesAny(clutter, strings.ToLower(path.Base(name))) {
			return true
		}
	}
	return false
}

func (p *packer) leave(name, why string) {
	if !vendored(name) {
		p.leftOut = append(p.leftOut, name+" ("+why+")")
	}
}

func (p *packer) copyFile(source, name string, info fs.FileInfo) error {
	p.size += info.Size()
	if p.size > maxBytes || len(p.files) >= maxFiles {
		return fmt.Errorf("with %s the pack would pass %d MiB or %d files: "+
			"move what the tools do not need out of the home", name, maxBytes>>20, maxFiles)
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return fmt.Errorf("cannot pack %s: %w", name, err)
	}
	if other, taken := p.files[name]; taken && !bytes.Equal(other.data, data) {
		p.refuse("%s is in both the home and hooksDir, with different content: remove one", name)
	}
	// Windows has no execute bit for the recipient's system to inherit.
	p.files[name] = file{
		data: data, executable: info.Mode()&0o100 != 0 || bytes.HasPrefix(data, []byte("#!")) && !vendored(name),
	}
	p.sources[source] = true
	return nil
}

func checkDestination(out string, force bool) error {
	info, err := os.Lstat(out)
	if err != nil {
		return nil // creating it will say what is wrong, if anything is
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is a file or a link: remove it, or choose another out", out)
	}
	if entries, _ := os.ReadDir(out); len(entries) > 0 && !force {
		return fmt.Errorf("%s is not empty: use force to replace the pack in it, or choose another out", out)
	}
	return nil
}

// save replaces each of the tree's top-level entries in out as a whole, so that
// nothing of an earlier pack lingers in them. It returns the other entries, such as a licence.
func (t tree) save(out string) (kept []string, err error) {
	if err := os.MkdirAll(filepath.Dir(out), 0o700); err != nil {
		return nil, err
	}
	staging, err := os.MkdirTemp(filepath.Dir(out), ".packing-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(staging)
	ours := map[string]bool{}
	for name, f := range t {
		target := filepath.Join(staging, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, f.data, f.mode())); err != nil {
			return nil, err
		}
		top, _, _ := strings.Cut(name, "/")
		ours[top] = true
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return nil, err
	}
	for top := range ours {
		target := filepath.Join(out, top)
		if err := errors.Join(os.RemoveAll(target), jsonfile.Rename(filepath.Join(staging, top), target)); err != nil {
			return nil, err
		}
	}
	entries, err := os.ReadDir(out)
	for _, entry := range entries {
		if !ours[entry.Name()] && entry.Name() != ".git" {
			kept = append(kept, entry.Name())
		}
	}
	return kept, err
}
