package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/paths"
)

// install lists the places where one installation of a client may keep its
// servers, in order of preference.
type install []place

// place is a file below a folder whose presence shows that the client is
// installed. With no file, the folder's path is the file's.
//
// The path starts with ~, <app> (the system's folder for settings), <xdg>,
// <local> or <lmstudio>, and may hold a *. One that starts with $NAME is the
// only place when that variable or setting has a value, and no place otherwise.
type place struct {
	os           string // empty for every system
	folder, file string
}

// location is a place on this machine.
type location struct{ folder, file string }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (m *Manager) locate(places install) (found []location) {
	override := ""
	for _, p := range places {
		start, rest, _ := strings.Cut(p.folder, "/")
		if p.os != "" && p.os != m.OS || override != "" && start != override {
			continue
		}
		base := m.baseFolder(start)
		if base == "" {
			continue
		}
		for _, folder := range glob(base, rest) {
			file := filepath.Join(folder, p.file)
			if inHome, elsewhere := strings.CutPrefix(p.file, "~/"); elsewhere {
				file = filepath.Join(m.UserHome, inHome)
			}
			found = append(found, location{folder, file})
		}
		if start[0] == '$' {
			override = start
		}
	}
	return found
}

// glob treats only pattern as a pattern, since base may hold brackets.
func glob(base, pattern string) []string {
	if !strings.Contains(pattern, "*") {
		return []string{filepath.Join(base, pattern)}
	}
	matches, _ := filepath.Glob(filepath.Join(strings.ReplaceAll(base, "[", "[[]"), pattern))
	return matches
}

func (m *Manager) baseFolder(name string) string {
	inHome := func(path string) string { return filepath.Join(m.UserHome, path) }
	switch name {
	case "~":
		return m.UserHome
	case "<xdg>":
		return cmp.Or(m.getenv("XDG_CONFIG_HOME"), inHome(".config"))
	case "<local>":
		return cmp.Or(m.getenv("LOCALAPPDATA"), inHome("AppData/Local"))
	case "<app>":
		switch m.OS {
		case "windows":
			return cmp.Or(m.getenv("APPDATA"), inHome("AppData/Roaming"))
		case "darwin":
			return inHome("Library/Application Support")
		}
		return m.baseFolder("<xdg>")
	case "<lmstudio>":
		pointer, _ := os.ReadFile(inHome(".lmstudio-home-pointer"))
		if folder := strings.TrimSpace(string(pointer)); folder != "" {
			return folder
		}
		if exists(inHome(".cache/lm-studio")) {
			return inHome(".cache/lm-studio")
		}
		return inHome(".lmstudio")
	}
	folder := m.getenv(name[1:])
	switch name {
	case "$roo-cline.customStoragePath":
		folder = settingIn(filepath.Join(m.baseFolder("<app>"), "Code/User/settings.json"), gjson.Escape(name[1:]))
	case "$mcp.mcpConfigPath":
		folder = settingIn(inHome(".rovodev/config.yml"), name[1:])
	}
	if absolute, err := filepath.Abs(folder); err == nil && folder != "" {
		return absolute
	}
	return ""
}

// settingIn reads a path from a client's settings.
func settingIn(file, key string) string {
	data, _ := os.ReadFile(file)
	settings, _ := serverlist.Read(syntaxOf(file), data) // the client cannot read a broken one either
	return paths.ExpandTilde(settings.Get(key).Str)
}

// userFiles returns the files that c reads its servers from: for each
// installation those that exist, or else the one that it would create. For a
// client that is not installed, it returns where the file would be, if this system can have one.
func (m *Manager) userFiles(c *client) (files []string, installed bool) {
	var wouldBe []string
	for _, places := range c.installs {
		locations := m.locate(places)
		before := len(files)
		for _, l := range locations {
			isShared := strings.HasPrefix(places[0].file, "~/") // so that it alone proves nothing
			if exists(l.file) && !slices.Contains(files, l.file) && (!isShared || exists(l.folder) || holdsEntry(c, l.file)) {
				files = append(files, l.file)
			}
		}
		i := slices.IndexFunc(locations, func(l location) bool { return c.isInstalledIn(l.folder) })
		if len(files) == before && i >= 0 && !slices.Contains(files, locations[i].file) {
			files = append(files, locations[i].file)
		}
		if wouldBe == nil && len(locations) > 0 {
			i := slices.IndexFunc(locations, func(l location) bool { return l.folder != l.file })
			wouldBe = []string{locations[max(i, 0)].file}
		}
	}
	if len(files) > 0 {
		return files, true
	}
	return wouldBe, false
}

func holdsEntry(c *client, path string) bool {
	file, err := readConfig(c, path)
	return err == nil && file.Get(entryName).Exists()
}

// isInstalledIn reports whether folder exists, and is not there only for another program.
func (c *client) isInstalledIn(folder string) bool {
	if c.neighbours == nil {
		return exists(folder)
	}
	entries, err := os.ReadDir(folder)
	isOwn := func(entry os.DirEntry) bool { return !slices.Contains(c.neighbours, entry.Name()) }
	return err == nil && (len(entries) == 0 || slices.ContainsFunc(entries, isOwn))
}

// serverFiles is userFiles, and the other files in which c has servers.
func (m *Manager) serverFiles(c *client) []string {
	files, _ := m.userFiles(c)
	for _, l := range m.locate(c.otherFiles) {
		if exists(l.file) {
			files = append(files, l.file)
		}
	}
	return files
}

func (m *Manager) getenv(name string) string {
	for _, pair := range slices.Backward(m.Environ) {
		if key, value, _ := strings.Cut(pair, "="); key == name || m.OS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
