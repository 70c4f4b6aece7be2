package argpaths

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// target is the folder, file or pattern that a rule names.
type target struct {
	route          // of the folder; for a pattern, of its part before the first wildcard
	names []string // the rest of a pattern
}

// targetOf reads a rule's folder. A relative one lies in the project, unless it starts with **.
func (r *Reader) targetOf(text string) (target, error) {
	expanded := local(r.expand(strings.TrimSpace(text)))
	switch {
	case expanded == "" || strings.ContainsAny(expanded[:1], "$%~"):
		return target{}, fmt.Errorf("the folder %q is empty, or starts with a variable that is not set", text)
	case strings.HasPrefix(expanded, "**"):
		return target{names: splitNames(expanded)}, nil
	case !isAbsolute(expanded):
		expanded = filepath.Join(r.Tool.Project, expanded)
	}
	wild := strings.IndexByte(expanded, '*')
	if wild < 0 {
		return target{route: r.Disk.find(expanded)}, r.Disk.err
	}
	end := strings.LastIndexFunc(expanded[:wild], isSeparator) + 1
	return target{r.Disk.find(expanded[:end]), splitNames(expanded[end:])}, r.Disk.err
}

// holds reports whether a location is the target, or lies in it.
func (t target) holds(at location) bool {
	if t.file != nil && !at.within(t.location) {
		return false
	}
	if t.names == nil {
		return true
	}
	var names []string
	for f := at.file; f.parent != nil && (t.file == nil || !f.isSame(t.file)); f = f.parent {
		names = append(names, filepath.Base(f.path))
	}
	slices.Reverse(names)
	return startsWith(append(names, at.missing...)[len(t.missing):], t.names)
}

// startsWith reports whether the first of names match a pattern, in which ** stands for any number of them.
func startsWith(names, pattern []string) bool {
	starts := []int{0} // the places in names at which the rest of the pattern may begin, in order
	for _, part := range pattern {
		var next []int
		if part == "**" {
			for at := starts[0]; at <= len(names); at++ {
				next = append(next, at)
			}
		}
		for _, at := range starts {
			if part != "**" && at < len(names) && matchesName(part, names[at]) {
				next = append(next, at+1)
			}
		}
		starts = next
		if starts == nil {
			return false
		}
	}
	return true
}

func matchesName(pattern, name string) bool {
	if runtime.GOOS != "linux" {
		pattern = fold(pattern)
		name = fold(name)
	}
	matched, _ := filepath.Match(pattern, name) // a bad pattern matches only itself
	return matched || sameName(pattern, name)
}

// Touches reports whether some reading lies in the folder or, unless the tool is read-only, above it.
func (r *Reader) Touches(pattern string) (bool, error) {
	readings, t, err := r.against(pattern)
	// These are the files of the target that can be named without a search, and so be touched from above.
	parts := []route{t.route}
	if t.file == nil {
		parts = nil
	} else if t.names != nil {
		parts = r.matches(location{t.file, slices.Concat(t.missing, t.names)}, 0)
	}
	touches := slices.ContainsFunc(readings, func(found reading) bool {
		return found.liesIn(t) || slices.ContainsFunc(parts, func(part route) bool { return r.touches(found, part) })
	})
	return touches, cmp.Or(err, r.Disk.err)
}

// Outside reports whether some reading lies outside the folder.
func (r *Reader) Outside(pattern string) (bool, error) {
	readings, t, err := r.against(pattern)
	leaves := func(link *file) bool {
		return !t.holds(location{file: link}) && !slices.ContainsFunc(t.named, link.isSame)
	}
	return slices.ContainsFunc(readings, func(found reading) bool {
		return !found.unlikely && (!t.holds(found.location) || !r.ReadOnly && slices.ContainsFunc(found.named, leaves))
	}), err
}

// against gives the readings to hold against a rule's folder, which it looks up only if there are any.
func (r *Reader) against(pattern string) (readings []reading, t target, err error) {
	readings, err = r.all()
	if err == nil && len(readings) > 0 {
		t, err = r.targetOf(pattern)
	}
	if err != nil {
		return nil, target{}, err
	}
	return readings, t, nil
}

// liesIn counts a link in the target as part of it.
func (found reading) liesIn(t target) bool {
	isInside := func(link *file) bool { return t.holds(location{file: link}) }
	return t.holds(found.location) || slices.ContainsFunc(found.named, isInside) ||
		slices.ContainsFunc(found.crossed, isInside)
}

// touches also counts a link that leads to the folder: whoever replaces it has replaced the folder.
func (r *Reader) touches(found reading, folder route) bool {
	if found.liesIn(target{route: folder}) {
		return true
	}
	if r.ReadOnly || found.unlikely || found.shallow {
		return false
	}
	linkBelow := func(link *file) bool { return location{file: link}.within(found.location) }
	return folder.within(found.location) || slices.ContainsFunc(folder.named, linkBelow) ||
		slices.ContainsFunc(folder.crossed, linkBelow)
}
