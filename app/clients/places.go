package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// install lists the places where one installation of a client may keep its
// servers, in order of preference.
type install []place

// place is a file below a folder whose presence shows that the client is
// installed. With no file, the folder's path is the file's.
//
// The path starts with ~, <app> (the system's folder for settings), <xdg>,
// <local> or <lmstudio>, and may hold a *. One that starts with $NAME is the
// only place when that variable is set, and no place otherwise.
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
	for _, p := range places {
		if p.os != "" && p.os != m.OS {
			continue
		}
		start, rest, _ := strings.Cut(p.folder, "/")
		base := m.baseFolder(start)
		if base == "" {
			continue
		}
		for _, folder := range glob(base, rest) {
			found = append(found, location{folder, filepath.Join(folder, p.file)})
		}
		if start[0] == '$' {
			break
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
	if absolute, err := filepath.Abs(folder); err == nil && folder != "" {
		return absolute
	}
	return ""
}

// userFiles returns the files that c reads its servers from: for each
// installation those that exist, or else the one that it would create. For a
// client that is not installed, it returns where the file would be.
func (m *Manager) userFiles(c *client) (files []string, installed bool) {
	for _, places := range c.installs {
		locations := m.locate(places)
		before := len(files)
		for _, l := range locations {
			if exists(l.file) {
				files = append(files, l.file)
			}
		}
		i := slices.IndexFunc(locations, func(l location) bool { return exists(l.folder) })
		if len(files) == before && i >= 0 {
			files = append(files, locations[i].file)
		}
	}
	if len(files) > 0 {
		return files, true
	}
	locations := m.locate(c.installs[0])
	i := slices.IndexFunc(locations, func(l location) bool { return l.folder != l.file })
	return []string{locations[max(i, 0)].file}, false
}

func (m *Manager) getenv(name string) string {
	for _, pair := range slices.Backward(m.Environ) {
		if key, value, _ := strings.Cut(pair, "="); key == name || m.OS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
