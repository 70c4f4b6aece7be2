package argpaths

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"toolfunnel/internal/layout"
)

// Links are looked for this many folders down, and not in these, which hold no policy and may be huge.
const linkDepth = 3

var unsearched = append(layout.Names(layout.Bulky), "servers", "node_modules", ".git", ".venv", "__pycache__")

// TouchesHome is Touches for the config home, for the further folders given, and for whatever their files link to.
func (r *Reader) TouchesHome(further ...string) (bool, error) {
	readings, err := r.all()
	if err != nil || len(readings) == 0 {
		return false, err
	}
	if r.Disk.home == nil {
		r.Disk.home = r.findHome(further)
	}
	home, linked := r.Disk.home.route, r.Disk.home.linked

	// An upstream without a cwd runs in the home, and may well keep files of its own there.
	var config []route
	if r.Tool.WorkDir != "" && r.Disk.walk(location{}, r.Tool.WorkDir).within(home.location) {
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

// guardedHome is the config home, and what belongs to it though it lies elsewhere.
type guardedHome struct {
	route
	linked []route
}

func (r *Reader) findHome(further []string) *guardedHome {
	home := &guardedHome{route: r.Disk.walk(location{}, r.Home), linked: r.appendLinks(nil, r.Home, linkDepth)}
	for _, folder := range further {
		home.linked = r.appendLinks(append(home.linked, r.Disk.walk(location{}, folder)), folder, linkDepth)
	}
	return home
}

// appendLinks adds where each link in dir leads.
func (r *Reader) appendLinks(routes []route, dir string, depth int) []route {
	if depth == 0 || !r.Disk.spend() {
		return routes
	}
	entries, _ := os.ReadDir(dir) // what we cannot read holds no policy
	for _, entry := range entries {
		isLink := entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0
		if !isLink && !entry.IsDir() || slices.Contains(unsearched, entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if isLink {
			routes = append(routes, r.Disk.walk(location{}, path))
		}
		routes = r.appendLinks(routes, path, depth-1)
	}
	return routes
}
