package catalog

import (
	"bytes"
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

// Machine is the computer and the user whose clients are looked for.
type Machine struct {
	OS         string
	UserHome   string
	Environ    []string
	SystemRoot string // where the folders of the whole system are; "" outside tests
}

func (m Machine) locate(places install) (found []location) {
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
		for _, folder := range Glob(base, rest) {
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

// Glob treats only pattern as a pattern, since base may hold brackets.
func Glob(base, pattern string) []string {
	if !strings.Contains(pattern, "*") {
		return []string{filepath.Join(base, pattern)}
	}
	matches, _ := filepath.Glob(filepath.Join(strings.ReplaceAll(base, "[", "[[]"), pattern))
	return matches
}

func (m Machine) baseFolder(name string) string {
	inHome := func(path string) string { return filepath.Join(m.UserHome, path) }
	switch name {
	case "~":
		return m.UserHome
	case "<xdg>":
		return cmp.Or(m.Getenv("XDG_CONFIG_HOME"), inHome(".config"))
	case "<local>":
		return cmp.Or(m.Getenv("LOCALAPPDATA"), inHome("AppData/Local"))
	case "<app>":
		switch m.OS {
		case "windows":
			return cmp.Or(m.Getenv("APPDATA"), inHome("AppData/Roaming"))
		case "darwin":
			return inHome("Library/Application Support")
		}
		return m.baseFolder("<xdg>")
	case "<lmstudio>":
		pointer, _ := os.ReadFile(inHome(".lmstudio-home-pointer"))
		if folder := strings.TrimSpace(string(pointer)); folder != "" {
			return folder
		}
		if paths.Exists(inHome(".cache/lm-studio")) {
			return inHome(".cache/lm-studio")
		}
		return inHome(".lmstudio")
	}
	folder := m.Getenv(name[1:])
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
	settings, _ := serverlist.Read(serverlist.SyntaxOf(file), data) // nor can the client read a broken one
	return paths.ExpandTilde(settings.Get(key).Str)
}

// UserFiles returns the files that c reads its servers from: for each
// installation those that exist, or else the one that it would create. For a
// client that is not installed, it returns where the file would be, if this system can have one.
func (m Machine) UserFiles(c *Client) (files []string, installed bool) {
	var wouldBe []string
	for _, places := range c.installs {
		locations := m.locate(places)
		before := len(files)
		for _, l := range locations {
			isShared := strings.HasPrefix(places[0].file, "~/") // so that it alone proves nothing
			isItsFile := paths.Exists(l.file) && (!isShared || paths.Exists(l.folder) || namesUs(l.file))
			if isItsFile && !slices.Contains(files, l.file) {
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

// namesUs reports whether a file has anything of ours in it.
func namesUs(path string) bool {
	data, _ := os.ReadFile(path) // one that cannot be read shows nothing
	return bytes.Contains(data, []byte("toolfunnel"))
}

// isInstalledIn reports whether folder exists, and is not there only for another program.
func (c *Client) isInstalledIn(folder string) bool {
	if c.neighbours == nil {
		return paths.Exists(folder)
	}
	entries, err := os.ReadDir(folder)
	isOwn := func(entry os.DirEntry) bool { return !slices.Contains(c.neighbours, entry.Name()) }
	return err == nil && (len(entries) == 0 || slices.ContainsFunc(entries, isOwn))
}

// ServerFiles is UserFiles, and the other files in which c has servers.
func (m Machine) ServerFiles(c *Client) []string {
	files, _ := m.UserFiles(c)
	for _, l := range m.locate(c.otherFiles) {
		if paths.Exists(l.file) {
			files = append(files, l.file)
		}
	}
	return files
}

// Getenv is the value of one of the user's variables.
func (m Machine) Getenv(name string) string {
	for _, pair := range slices.Backward(m.Environ) {
		if key, value, _ := strings.Cut(pair, "="); key == name || m.OS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// ClaudeFolder holds Claude Code's settings.
func (m Machine) ClaudeFolder() string {
	return cmp.Or(m.baseFolder("$CLAUDE_CONFIG_DIR"), filepath.Join(m.UserHome, ".claude"))
}
