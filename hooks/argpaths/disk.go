package argpaths

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Limits of one call's reading.
const (
	maxLookups   = 200_000
	maxLookTime  = 5 * time.Second
	maxLinkDepth = 40 // as in Linux
	maxNameBytes = 1024
)

// A folder in which this many guesses have missed is listed once, unless it has more entries than maxListed.
const (
	missesBeforeListing = 32
	maxListed           = 20_000
)

// Disk is the file system as one call, or one rehearsal, finds it. Each file is looked up once.
type Disk struct {
	budget
	roots map[string]*file
	home  []route // the config home, and then what belongs to it though it lies elsewhere
}

// budget is what one call has used of its limits.
type budget struct {
	lookups  int
	deadline time.Time
	err      error // the first thing that could not be told
}

// file is something that exists, at a path without links. It may itself be a link.
type file struct {
	parent   *file
	path     string
	info     fs.FileInfo      // nil for a network share, which is never looked at
	target   string           // if it is a link
	children map[string]*file // nil stands for a name that is missing
	misses   int
	listing  map[string][]string // its entries, by their folded names
	unlisted bool                // listing it has been tried, and has failed
}

// location is where a path leads: the deepest file that exists, and the missing names below it.
type location struct {
	file    *file
	missing []string
}

// route is a location, and the links that lead there.
type route struct {
	location
	named   []*file // links that the path's last name stands for: renaming or removing it acts on the first
	crossed []*file // links among its folders
}

func (d *Disk) root(volume string) *file {
	key := strings.ToLower(volume)
	if d.roots[key] == nil {
		root := &file{path: volume + string(filepath.Separator)}
		// Looking at a share would send the user's credentials to whichever host a model names.
		if !strings.HasPrefix(filepath.ToSlash(volume), "//") {
			root.info, _ = os.Stat(root.path) // a missing drive has nothing below it
		}
		if d.roots == nil {
			d.roots = map[string]*file{}
		}
		d.roots[key] = root
	}
	return d.roots[key]
}

func (f *file) isDir() bool { return f.info != nil && f.info.IsDir() && f.target == "" }

// linkModes count a Windows junction, which is irregular.
const linkModes = fs.ModeSymlink | fs.ModeIrregular

// spend counts one system call against the limits, and reports whether it may be made.
func (b *budget) spend() bool {
	b.lookups++
	if b.deadline.IsZero() {
		b.deadline = time.Now().Add(maxLookTime)
	}
	if b.err == nil && (b.lookups > maxLookups || time.Now().After(b.deadline)) {
		b.err = fmt.Errorf("the arguments name more paths than can be checked (%d look-ups, or %v): split the call",
			maxLookups, maxLookTime)
	}
	return b.err == nil
}

// child returns the entry of dir, or nil.
func (d *Disk) child(dir *file, name string) *file {
	if known, looked := dir.children[name]; looked || len(name) > maxNameBytes || !dir.isDir() || !d.spend() {
		return known
	}
	found := d.lookUp(dir, name)
	if found == nil && !isASCII(name) {
		// Some servers take an accent in any of its Unicode spellings, whatever the file system does.
		for _, entry := range d.list(dir)[fold(name)] {
			if found == nil && norm.NFC.String(entry) == norm.NFC.String(name) {
				found = d.lookUp(dir, entry)
			}
		}
	}
	if dir.children == nil {
		dir.children = map[string]*file{}
	}
	dir.children[name] = found
	return found
}

func (d *Disk) lookUp(dir *file, name string) *file {
	path := strings.TrimSuffix(dir.path, string(filepath.Separator)) + string(filepath.Separator) + name
	info, err := os.Lstat(path)
	if err == nil {
		found := &file{parent: dir, path: path, info: info}
		if info.Mode()&linkModes != 0 {
			found.target, _ = os.Readlink(path) // "" if it is no link after all
		}
		return found
	}
	if errors.Is(err, syscall.ENAMETOOLONG) && len(name) <= 255 && d.err == nil {
		d.err = errors.New("a path leads deeper than the system can look up")
	}
	return nil
}

// has is child for a text that is probably no file at all. A call may hold very many of those.
func (d *Disk) has(dir *file, name string) bool {
	if dir.children != nil && dir.misses >= missesBeforeListing && d.list(dir) != nil && dir.listing[fold(name)] == nil {
		dir.children[name] = nil
		return false
	}
	found := d.child(dir, name) != nil
	if !found {
		dir.misses++
	}
	return found
}

// list is nil for a folder that cannot be read, or is too large.
func (d *Disk) list(dir *file) map[string][]string {
	if dir.listing != nil || dir.unlisted || !dir.isDir() || !d.spend() {
		return dir.listing
	}
	dir.unlisted = true
	folder, err := os.Open(dir.path)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(maxListed) // an empty folder gives io.EOF
	d.lookups += len(names) / 16
	if len(names) < maxListed {
		dir.listing = map[string][]string{}
		for _, name := range names {
			dir.listing[fold(name)] = append(dir.listing[fold(name)], name)
		}
	}
	return dir.listing
}

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }

func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// start gives the location at which a path begins, and the rest of it.
func (d *Disk) start(from location, path string) (location, string) {
	volume := filepath.VolumeName(path)
	rest := path[len(volume):]
	switch {
	case volume != "":
		return location{file: d.root(volume)}, rest
	case rest == "" || !os.IsPathSeparator(rest[0]):
		return from, rest
	case from.file != nil:
		volume = filepath.VolumeName(from.file.path)
	}
	return location{file: d.root(volume)}, rest
}

func isSeparator(char rune) bool { return char < utf8.RuneSelf && os.IsPathSeparator(uint8(char)) }

// walk follows a path as the system does: name by name, through every link, dangling or not.
func (d *Disk) walk(from location, path string) route {
	w := walker{Disk: d}
	w.follow(from, path, true)
	return w.route
}

// find is walk for a whole path.
func (d *Disk) find(path string) route { return d.walk(location{}, path) }

func (l location) isDir() bool { return len(l.missing) == 0 && l.file.isDir() }

type walker struct {
	*Disk
	route
}

func (w *walker) follow(from location, path string, endsWalk bool) {
	from, path = w.start(from, path)
	w.location = location{from.file, slices.Clone(from.missing)}
	names := splitNames(path)
	for i, name := range names {
		switch {
		case name == ".":
		case name == ".." && len(w.missing) > 0:
			w.missing = w.missing[:len(w.missing)-1]
		case name == ".." && w.file.parent != nil:
			w.file = w.file.parent
		case name != "..":
			w.enter(name, endsWalk && i == len(names)-1)
		}
	}
}

func (w *walker) enter(name string, isLast bool) {
	var next *file
	if len(w.missing) == 0 {
		next = w.child(w.file, name)
	}
	switch {
	case next == nil:
		w.missing = append(w.missing, name)
	case next.target == "" || len(w.named)+len(w.crossed) == maxLinkDepth || !w.spend():
		w.file = next // a tool would get no further either
	case isLast:
		w.named = append(w.named, next)
		w.follow(w.location, next.target, true)
	default:
		w.crossed = append(w.crossed, next)
		w.follow(w.location, next.target, false)
	}
}

// isSame goes by identity, so that case, short names and bind mounts make no difference.
func (f *file) isSame(other *file) bool {
	return f == other || f.info != nil && other.info != nil && os.SameFile(f.info, other.info)
}

// within reports whether l is folder or lies below it.
func (l location) within(folder location) bool {
	if depth := len(folder.missing); depth > 0 {
		return len(l.missing) >= depth && l.file.isSame(folder.file) &&
			slices.EqualFunc(l.missing[:depth], folder.missing, sameName)
	}
	for f := l.file; f != nil; f = f.parent {
		if f.isSame(folder.file) {
			return true
		}
	}
	return false
}

// sameName compares names that do not exist yet, by the rules of the system's usual file system.
func sameName(a, b string) bool {
	if runtime.GOOS == "linux" {
		return norm.NFC.String(a) == norm.NFC.String(b)
	}
	return fold(strings.TrimRight(a, ". ")) == fold(strings.TrimRight(b, ". "))
}
