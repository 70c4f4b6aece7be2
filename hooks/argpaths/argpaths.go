// Package argpaths finds what a call's arguments may name on disk. A tool may read
// a path in several ways, and we cannot ask it which, so every reading counts.
package argpaths

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/hooks/cmdline"
	"toolfunnel/internal/lazy"
	"toolfunnel/internal/rawjson"
)

// Tool is what decides how a tool reads a path.
type Tool struct {
	WorkDir string `json:"workDir,omitzero"`
	Project string `json:"project,omitzero"`
	// Arguments and Env are those that it was started with. Folders among them may be where it keeps its files.
	Arguments []string          `json:"arguments,omitzero"`
	Env       map[string]string `json:"-"`
	// Roots gives the client's roots, as URIs. It may be nil.
	Roots func() []string `json:"-"`
	// Declared are the names of its arguments, as its schema has them.
	Declared []string `json:"declared,omitzero"`
	// Elsewhere is set for a tool on another computer, to which only a whole path could mean a file of this one.
	Elsewhere bool `json:"elsewhere,omitzero"`
	// Confined is set for a tool that a sandbox keeps from the config home.
	Confined bool `json:"confined,omitzero"`
	// Browses is set for a tool that, like a shell, looks into the user's home folder without meaning all that is in it.
	Browses bool `json:"browses,omitzero"`
	// Guarded are further files and folders that count as the config home for this tool.
	Guarded []string `json:"guarded,omitzero"`
}

// WithoutSecrets is the tool with only those of its arguments and variables that name a folder now, as Arguments.
func (t Tool) WithoutSecrets() Tool {
	r := Reader{Tool: t, Disk: new(Disk)}
	t.Arguments = r.launchFolders()
	t.Env = nil
	return t
}

// Reader reads the arguments of one call. It looks at the disk only when it is asked something.
type Reader struct {
	Args     rawjson.Value
	Tool     Tool
	ReadOnly bool
	Home     string // the config home
	// Disk may be one that other readers have used, if the home is the same and changes since do not matter.
	Disk *Disk

	collector
	isCollected, isRead bool
	readings            []reading
	bases               bases
	scripts             map[string]cmdline.Script
	mentioned           set[mention]
}

// reading is one place that one argument may mean.
type reading struct {
	route
	// An unlikely one is probably no path. It counts where it lies in a guarded folder, and not for lying elsewhere.
	unlikely bool
	// A shallow one is not taken to touch all that lies below it.
	shallow bool
	// inWorkDir is set if it is relative to the tool's working folder, and the tool has no other tie to that.
	inWorkDir bool
	isBare    bool // it is one word, in an argument that is not named like a path
}

// UsedDisk reports whether an answer so far has depended on the files as they are now.
func (r *Reader) UsedDisk() bool { return len(r.readings) > 0 }

func (r *Reader) begin() {
	if !r.isCollected {
		r.isCollected = true
		r.Disk = cmp.Or(r.Disk, new(Disk))
		r.Disk.budget = budget{err: r.collectAll(r.Args)}
	}
}

func (r *Reader) all() ([]reading, error) {
	r.begin()
	if !r.isRead {
		r.isRead = true
		for _, c := range r.paths {
			r.readCandidate(c, nil)
		}
		for _, c := range r.programs {
			r.readProgram(c)
		}
	}
	return r.readings, r.Disk.err
}

// readCandidate reads a relative path from the given folder or, if that is not known, from all that the tool might use.
func (r *Reader) readCandidate(c candidate, from *base) {
	paths, anchored := r.spellings(c.text)
	for _, text := range paths {
		switch {
		case isAbsolute(text):
			r.readFrom(base{}, text, c, anchored)
		case r.Tool.Elsewhere || c.role == prose || c.key == "path" && r.isOfAPI():
		case from != nil && from.file != nil:
			r.readFrom(*from, text, c, anchored)
		default:
			for _, folder := range r.basesFor(c.key, c.role == path || hasPathSign(text)) {
				r.readFrom(folder, text, c, anchored)
			}
		}
	}
}

func isAbsolute(text string) bool {
	return filepath.VolumeName(text) != "" || isSeparator(rune(text[0]))
}

// readFrom reads one spelling from one folder. Unless the argument is known to
// be a path, the disk must bear that out: its first name exists.
func (r *Reader) readFrom(from base, text string, c candidate, anchored bool) {
	if from.key != "" && !r.Disk.spend() { // a call may name very many folders, and as many files
		return
	}
	// Such as the key ~, or the name $HOME.
	isLoneSign := c.role == unknown && anchored && !strings.ContainsAny(strings.TrimRight(c.text, `/\`), `/\`)
	found := reading{
		unlikely:  r.Tool.Elsewhere || c.role == prose || c.role == guess || from.unlikely || isLoneSign || r.isAddress(c),
		inWorkDir: from.isWorkDir, isBare: c.role != path && !hasPathSign(text),
	}
	if c.role != path && !anchored && !r.startsOnDisk(from.location, text) {
		if c.role != unknown || !fileName().MatchString(text) {
			return
		}
		found.unlikely = true
	}
	for _, found.route = range r.routes(from, text, c.role == path || anchored) {
		if c.role == prose && len(found.missing) > 0 && strings.Contains(found.missing[0], " ") {
			continue // a sentence that starts with a path
		}
		found.shallow = c.role == path && r.isWorkDirKey(c.key) ||
			(c.role == word || r.Tool.Browses) && r.Disk.find(r.getenv("HOME")+"/").within(found.location)
		r.readings = append(r.readings, found)
	}
}

// isAddress reports whether a "path" is more likely one within an API or a repository, such as / or /api/users.
func (r *Reader) isAddress(c candidate) bool {
	if c.key != "path" || !strings.HasPrefix(c.text, "/") {
		return false
	}
	if c.text != "/" && (r.startsOnDisk(location{}, c.text) || fileName().MatchString(c.text)) {
		return false
	}
	return r.isOfAPI() || len(r.launchFolders()) == 0
}

// isOfAPI reports whether the tool's own arguments say that its "path" lies on another computer.
func (r *Reader) isOfAPI() bool {
	declares := func(name string) bool { return slices.Contains(r.Tool.Declared, name) }
	return declares("owner") && declares("repo") || declares("method") && !declares("url")
}

var fileName = lazy.Regexp(`^[\w./-]*[\w-]\.[[:alpha:]]\w{0,7}$`)

func (r *Reader) startsOnDisk(from location, text string) bool {
	from, rest := r.Disk.start(from, text)
	names := splitNames(rest)
	return len(names) == 0 || names[0] == "." || slices.Contains(names, "..") ||
		from.file.info == nil || len(from.missing) == 0 && r.Disk.has(from.file, names[0])
}

func splitNames(text string) []string { return strings.FieldsFunc(text, isSeparator) }

// routes has the system's reading of .., which follows links first, and that of
// Node and Python, which strike out names first. A pattern also leads to what it matches.
func (r *Reader) routes(from base, text string, mayBePattern bool) []route {
	routes := []route{r.Disk.walk(from.location, text)}
	if strings.Contains(text, "..") {
		whole := filepath.Clean(text)
		if !isAbsolute(text) {
			whole = filepath.Join(from.path, text)
		}
		routes = append(routes, r.Disk.walk(from.location, whole))
	}
	if mayBePattern && strings.ContainsAny(text, "*?[") {
		routes = append(routes, r.matches(routes[0].location, 0)...)
	}
	return routes
}

const maxWildcards = 4

// matches expands the first missing name of a location as a shell would, and goes on from each match.
func (r *Reader) matches(from location, depth int) (routes []route) {
	if len(from.missing) == 0 || depth == maxWildcards || !strings.ContainsAny(from.missing[0], "*?[") {
		return nil
	}
	pattern, rest := from.missing[0], strings.Join(from.missing[1:], "/")
	if pattern == "**" && rest != "" { // it may stand for no folder at all
		here := r.Disk.walk(location{file: from.file}, "./"+rest)
		routes = append(r.matches(here.location, depth+1), here)
	}
	for _, names := range r.Disk.list(from.file) {
		for _, name := range names {
			matched, _ := filepath.Match(pattern, name) // a bad pattern matches nothing
			if matched && (name[0] != '.' || pattern[0] == '.') {
				match := r.Disk.walk(location{file: from.file}, "./"+name+"/"+rest)
				routes = append(append(routes, match), r.matches(match.location, depth+1)...)
			}
		}
	}
	return routes
}
