package argpaths

import (
	"os"
	"path/filepath"
	"slices"

	"toolfunnel/hooks/cmdline"
	"toolfunnel/internal/layout"
)

// Links are looked for this many folders down, and not in these, which hold no policy and may be huge.
const linkDepth = 3

var unsearched = append(layout.Names(layout.Bulky), "servers", "node_modules", ".git", ".venv", "__pycache__")

// TouchesHome is Touches for the config home, for the further folders given, and for whatever their files link to.
// It is also true if the call runs a `toolfunnel` command that may change the home.
func (r *Reader) TouchesHome(further ...string) (bool, error) {
	if r.Tool.Confined {
		return false, nil
	}
	readings, err := r.all()
	manages := slices.ContainsFunc(r.commandsIn(r.programs), (*cmdline.Command).ManagesHome)
	if err != nil || manages || len(readings) == 0 {
		return manages, r.Disk.err
	}
	if r.Disk.home == nil {
		for _, folder := range slices.Concat([]string{r.Home}, further, r.Tool.Guarded) {
			r.Disk.home = r.appendLinks(append(r.Disk.home, r.Disk.find(folder)), folder, linkDepth)
		}
	}
	home, linked := r.Disk.home[0], r.Disk.home[1:]

	// An upstream without a cwd runs in the home, and may well keep files of its own there.
	var config []route
	if r.Tool.WorkDir != "" && r.Disk.find(r.Tool.WorkDir).within(home.location) {
		for _, entry := range layout.Names(layout.Guarded) {
			config = append(config, r.Disk.walk(home.location, entry))
		}
	}
	return slices.ContainsFunc(readings, func(found reading) bool {
		touches := func(folder route) bool { return r.touches(found, folder) }
		if found.inWorkDir && config != nil {
			return !found.isBare && (slices.ContainsFunc(config, touches) || slices.ContainsFunc(linked, touches))
		}
		return touches(home) || slices.ContainsFunc(linked, touches)
	}), r.Disk.err
}

// appendLinks adds where each link in dir leads.
func (r *Reader) appendLinks(routes []route, dir string, depth int) []route {
	if depth == 0 || !r.Disk.spend() {
		return routes
	}
	entries, _ := os.ReadDir(dir) // what we cannot read holds no policy
	for _, entry := range entries {
		isLink := entry.Type()&linkModes != 0
		if !isLink && !entry.IsDir() || slices.Contains(unsearched, entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if isLink {
			routes = append(routes, r.Disk.find(path))
		}
		routes = r.appendLinks(routes, path, depth-1)
	}
	return routes
}
