package cmdline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/internal/paths"
)

// The kinds of harm.
const (
	Delete   = "delete"   // the home folder, the project, its .git, or a folder outside it that is not temporary
	Device   = "device"   // overwrite a disk, or set off a fork bomb
	Download = "download" // run what it fetches
	Git      = "git"      // discard work, or force a push
)

// Harms lists them, the gravest first.
var Harms = []string{Delete, Device, Download, Git}

// Harm is the gravest thing that the commands would do and that cannot be undone, or "".
// It is a short list against accidents, and no defence against a line that hides what it does.
func Harm(commands []*Command, start Start) string {
	p := placesOf(start)
	removed := removals{places: p}
	fetched := downloads{}
	switch {
	case slices.ContainsFunc(commands, removed.loseDataBy):
		return Delete
	case slices.ContainsFunc(commands, overwritesDevice):
		return Device
	case slices.ContainsFunc(commands, fetched.areRunBy), evaluatesDownload(commands):
		return Download
	case slices.ContainsFunc(commands, p.discardsWork):
		return Git
	}
	return ""
}

// places are the folders by which a loss is judged, with forward slashes and no links.
type places struct {
	home, project string
	temporary     []string
}

func realPath(dir string) string { return filepath.ToSlash(paths.Real(dir)) }

func placesOf(start Start) places {
	p := places{home: realPath(start.Getenv("HOME")), project: realPath(start.Project)}
	if start.Project == "" || within(p.project, p.home) { // as for a client that has no project
		p.project = Unknown
	}
	for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm", "/var/folders", "/var/lib/apt/lists"} {
		p.temporary = append(p.temporary, realPath(dir))
	}
	return p
}

func within(dir, target string) bool {
	return target == dir || strings.HasPrefix(target, strings.TrimSuffix(dir, "/")+"/")
}

// regenerated are the names of folders whose content is made again when it is needed.
const regenerated = "tmp temp .cache cache caches _cacache _npx node_modules __pycache__ deriveddata .trash"

func (p places) isTemporary(target string) bool {
	rest := target
	if within(p.home, target) {
		rest = target[len(p.home):]
	} else if slices.ContainsFunc(p.temporary, func(dir string) bool { return within(dir, target) }) {
		return true
	}
	return slices.ContainsFunc(strings.Split(strings.ToLower(rest), "/"), func(name string) bool {
		return among(name, regenerated)
	})
}
