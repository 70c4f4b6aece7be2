package hooks

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

const maxPathBytes = 4096

// A relative argument is often no path at all, so it names the home only if it leads into one of these.
var configEntries = []string{"hooks", "tools", "mcp", "auth", "logs", "cache", "clients", "toolfunnel.json"}

// Encoded arguments with none of these hold no path worth following, and are not decoded.
var pathSigns = [][]byte{[]byte("/"), []byte(`\\`), []byte(`\u`), []byte("_HOME"), []byte("_home"), []byte(".json")}

// namesHome reports whether a string among the arguments mentions the home, or
// is a path that leads into it. It catches mistakes and plain attempts; a shell
// can always spell a path in a way that it does not see.
func (s *Set) namesHome(call *Call) bool {
	if !slices.ContainsFunc(pathSigns, func(sign []byte) bool { return bytes.Contains(call.Input, sign) }) {
		return false
	}
	spellings := s.homeSpellings()
	for text := range rawjson.Strings(call.Input) {
		folded := foldPath(text)
		if slices.ContainsFunc(spellings, func(home string) bool { return mentions(folded, home) }) {
			return true
		}
		if len(text) < maxPathBytes && strings.ContainsAny(text, `/\.`) && !strings.Contains(text, "\n") &&
			leadsInto(spellings, text, call.WorkDir) {
			return true
		}
	}
	return false
}

func spellingsOf(home, hooksDir string) []string {
	spellings := []string{"$TOOLFUNNEL_HOME", "${TOOLFUNNEL_HOME}", "%TOOLFUNNEL_HOME%"}
	userHome, _ := os.UserHomeDir()
	dirs := []string{home, paths.Real(home)}
	if !strings.HasPrefix(hooksDir, home) {
		dirs = append(dirs, hooksDir)
	}
	for _, dir := range dirs {
		forms := []string{dir}
		if rest, below := strings.CutPrefix(dir, userHome+string(filepath.Separator)); below && userHome != "" {
			forms = append(forms, "~/"+rest, "$HOME/"+rest, "${HOME}/"+rest, "%USERPROFILE%/"+rest)
		}
		for _, form := range forms {
			spellings = append(spellings, form, strings.ReplaceAll(form, " ", `\ `), strings.ReplaceAll(form, " ", "%20"))
		}
	}
	for i := range spellings {
		spellings[i] = foldPath(spellings[i])
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

func foldPath(path string) string {
	if runtime.GOOS == "linux" {
		return path
	}
	return strings.ToLower(filepath.ToSlash(path))
}

// mentions does not count a neighbour whose name merely begins the same way.
func mentions(text, home string) bool {
	for {
		_, rest, found := strings.Cut(text, home)
		if !found {
			return false
		}
		if after := strings.TrimPrefix(rest, "."); after == "" || !isNameChar(rune(after[0])) {
			return true
		}
		text = rest
	}
}

func leadsInto(spellings []string, path, workDir string) bool {
	if strings.HasPrefix(path, "file:") {
		if link, err := url.Parse(path); err == nil {
			path = link.Path
		}
	}
	path = paths.ExpandTilde(path)
	relative := !filepath.IsAbs(path)
	if relative {
		first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
		if !exists(filepath.Join(workDir, first)) && first != "toolfunnel.json" {
			return false
		}
		path = filepath.Join(workDir, path)
	}
	target := foldPath(paths.Real(path)) + "/"
	return slices.ContainsFunc(spellings, func(home string) bool {
		rest, inside := strings.CutPrefix(target, home+"/")
		entry, _, _ := strings.Cut(rest, "/")
		return inside && (!relative || slices.Contains(configEntries, entry))
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
