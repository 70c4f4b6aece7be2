// Package argpaths finds what a call's arguments may name on disk. A tool may read
// a path in several ways, and we cannot ask it which, so every reading counts.
package argpaths

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
	// Elsewhere is set for a tool on another computer, to which only a whole path could mean a file of this one.
	Elsewhere bool `json:"elsewhere,omitzero"`
}

// WithoutSecrets is the tool with only those of its arguments and variables that name a folder now, as Arguments.
func (t Tool) WithoutSecrets() Tool {
	r := Reader{Tool: t, Disk: new(Disk)}
	t.Arguments = nil
	t.Env = nil
	for _, text := range r.launchWords() {
		t.Arguments = append(t.Arguments, r.foldersIn(text)...)
	}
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

	read     bool
	readings []reading
	bases    []base
	hasRoots bool
}

// reading is one place that one argument may mean.
type reading struct {
	route
	// A faint one is probably no path. It counts where it lies in a guarded folder, and not for lying elsewhere.
	faint bool
	// A command that names the user's home folder, or one above it, is not taken to touch all that lies below.
	shallow bool
	// inWorkDir is set if it is relative to the tool's working folder, and the tool has no other tie to that.
	inWorkDir bool
	isBare    bool // it is one word, in an argument that is not named like a path
}

// base is a folder from which a relative path may start.
type base struct {
	spot
	path      string
	isWorkDir bool
}

// UsedDisk reports whether an answer so far has depended on the files as they are now.
func (r *Reader) UsedDisk() bool { return len(r.readings) > 0 }

func (r *Reader) all() ([]reading, error) {
	if !r.read {
		r.read = true
		r.Disk = cmp.Or(r.Disk, new(Disk))
		candidates, err := candidatesIn(r.Args)
		r.Disk.begin(err)
		for _, c := range candidates {
			r.readCandidate(c)
		}
	}
	return r.readings, r.Disk.err
}

func (r *Reader) readCandidate(c candidate) {
	paths, anchored := r.spellings(c.text)
	for _, text := range paths {
		if isAbsolute(text) {
			r.readFrom(base{}, text, c, anchored)
			continue
		}
		if r.Tool.Elsewhere || c.role == prose {
			continue
		}
		for _, from := range r.basesFor(c.role == path || hasPathSign(text)) {
			r.readFrom(from, text, c, anchored)
		}
	}
}

func isAbsolute(text string) bool {
	return filepath.VolumeName(text) != "" || isSeparator(rune(text[0]))
}

// readFrom reads one spelling from one folder. Unless the argument is known to
// be a path, the disk must bear that out: its first name exists.
func (r *Reader) readFrom(from base, text string, c candidate, anchored bool) {
	found := reading{
		faint: r.Tool.Elsewhere || c.role == prose, inWorkDir: from.isWorkDir, isBare: c.role != path && !hasPathSign(text),
	}
	if c.role != path && !anchored && !r.startsOnDisk(from.spot, text) {
		if c.role != unknown || !fileName().MatchString(text) {
			return
		}
		found.faint = true
	}
	for _, found.route = range r.routes(from, text, c.role == path || anchored) {
		if c.role == prose && len(found.missing) > 0 && strings.Contains(found.missing[0], " ") {
			continue // a sentence that starts with a path
		}
		found.shallow = c.role == word && r.Disk.walk(spot{}, r.getenv("HOME")+"/").within(found.spot)
		r.readings = append(r.readings, found)
	}
}

var fileName = lazy(`^[\w./-]*[\w-]\.[[:alpha:]]\w{0,7}$`)

func (r *Reader) startsOnDisk(from spot, text string) bool {
	from, rest := r.Disk.start(from, text)
	rest = strings.TrimLeftFunc(rest, isSeparator)
	if end := strings.IndexFunc(rest, isSeparator); end >= 0 {
		rest = rest[:end]
	}
	return rest == "" || rest == "." || strings.Contains(text, "..") && slices.Contains(splitNames(text), "..") ||
		from.file.info == nil || len(from.missing) == 0 && r.Disk.has(from.file, rest)
}

func splitNames(text string) []string { return strings.FieldsFunc(text, isSeparator) }

// routes has the system's reading of .., which follows links first, and that of
// Node and Python, which strike out names first. A pattern also leads to what it matches.
func (r *Reader) routes(from base, text string, mayBePattern bool) []route {
	routes := []route{r.Disk.walk(from.spot, text)}
	if strings.Contains(text, "..") {
		whole := filepath.Clean(text)
		if !isAbsolute(text) {
			whole = filepath.Join(from.path, text)
		}
		routes = append(routes, r.Disk.walk(from.spot, whole))
	}
	if mayBePattern && strings.ContainsAny(text, "*?[") {
		routes = append(routes, r.matches(routes[0].spot, 0)...)
	}
	return routes
}

const maxWildcards = 4

// matches expands the first missing name of a spot as a shell would, and goes on from each match.
func (r *Reader) matches(from spot, depth int) (routes []route) {
	if len(from.missing) == 0 || depth == maxWildcards || !strings.ContainsAny(from.missing[0], "*?[") {
		return nil
	}
	pattern, rest := from.missing[0], strings.Join(from.missing[1:], "/")
	for _, names := range r.Disk.list(from.file) {
		for _, name := range names {
			matched, _ := filepath.Match(pattern, name) // a bad pattern matches nothing
			if matched && (name[0] != '.' || pattern[0] == '.') {
				match := r.Disk.walk(spot{file: from.file}, "./"+name+"/"+rest)
				routes = append(append(routes, match), r.matches(match.spot, depth+1)...)
			}
		}
	}
	return routes
}

// basesFor leaves the client's roots out until a text looks like a path, since the client may have to be asked for
// them.
func (r *Reader) basesFor(looksLikePath bool) []base {
	if r.bases == nil {
		r.addBase(r.Tool.Project, false)
		for _, text := range r.launchWords() {
			r.addFolder(text)
		}
		r.addBase(r.Tool.WorkDir, true)
	}
	if looksLikePath && !r.hasRoots && r.Tool.Roots != nil {
		r.hasRoots = true
		for _, uri := range r.Tool.Roots() {
			r.addFolder(uri)
		}
	}
	return r.bases
}

func (r *Reader) launchWords() (words []string) {
	for _, argument := range r.Tool.Arguments {
		words = append(words, argument)
		if strings.ContainsAny(argument, "=, ") { // as in --root=/srv
			words = slices.AppendSeq(words, strings.FieldsFuncSeq(argument, endsWord))
		}
	}
	for name, value := range r.Tool.Env {
		if roleOf(name) == path {
			words = append(words, value)
		}
	}
	return words
}

// addFolder adds text as a base, if it names a folder.
func (r *Reader) addFolder(text string) {
	for _, folder := range r.foldersIn(text) {
		r.addBase(folder, false)
	}
}

func (r *Reader) foldersIn(text string) (folders []string) {
	paths, _ := r.spellings(text)
	for _, folder := range paths {
		if !isAbsolute(folder) {
			folder = filepath.Join(r.Tool.WorkDir, folder)
		}
		if at := r.Disk.walk(spot{}, folder); len(at.missing) == 0 && at.file.isDir() {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (r *Reader) addBase(folder string, isWorkDir bool) {
	if folder == "" {
		return
	}
	at := r.Disk.walk(spot{}, folder).spot
	// A tool may know a folder as it was written, or by its real path.
	for _, spelled := range []string{filepath.Clean(folder), filepath.Join(at.file.path, filepath.Join(at.missing...))} {
		known := slices.IndexFunc(r.bases, func(other base) bool { return other.path == spelled })
		if known < 0 {
			r.bases = append(r.bases, base{spot: at, path: spelled, isWorkDir: isWorkDir})
		} else if !isWorkDir {
			r.bases[known].isWorkDir = false
		}
	}
}

// folder finds a folder that a rule names. A relative one lies in the project.
func (r *Reader) folder(text string) (route, error) {
	expanded := local(r.expand(text))
	if expanded == "" || strings.ContainsAny(expanded[:1], "$%~") {
		return route{}, fmt.Errorf("the folder %q is empty, or starts with a variable that is not set", text)
	}
	if !isAbsolute(expanded) {
		expanded = filepath.Join(r.Tool.Project, expanded)
	}
	return r.Disk.walk(spot{}, expanded), r.Disk.err
}

// Touches reports whether some reading lies in the folder or, unless the tool is read-only, above it.
func (r *Reader) Touches(folder string) (bool, error) {
	return r.any(folder, r.touches)
}

// Outside reports whether some reading lies outside the folder.
func (r *Reader) Outside(folder string) (bool, error) {
	return r.any(folder, func(found reading, folder route) bool {
		leaves := func(link *file) bool {
			return !spot{file: link}.within(folder.spot) && !slices.ContainsFunc(folder.named, link.isSame)
		}
		return !found.faint && (!found.within(folder.spot) || !r.ReadOnly && slices.ContainsFunc(found.named, leaves))
	})
}

func (r *Reader) any(text string, holds func(reading, route) bool) (bool, error) {
	readings, err := r.all()
	if err != nil || len(readings) == 0 {
		return false, err
	}
	folder, err := r.folder(text)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(readings, func(found reading) bool { return holds(found, folder) }), nil
}

// touches counts the links on both sides: one in the folder is part of it, and
// whoever replaces one that leads to the folder has replaced the folder.
func (r *Reader) touches(found reading, folder route) bool {
	linkInFolder := func(link *file) bool { return spot{file: link}.within(folder.spot) }
	if found.within(folder.spot) || slices.ContainsFunc(found.named, linkInFolder) ||
		slices.ContainsFunc(found.crossed, linkInFolder) {
		return true
	}
	if r.ReadOnly || found.faint || found.shallow {
		return false
	}
	linkBelow := func(link *file) bool { return spot{file: link}.within(found.spot) }
	return folder.within(found.spot) || slices.ContainsFunc(folder.named, linkBelow) ||
		slices.ContainsFunc(folder.crossed, linkBelow)
}
