// Package layout is the one table of what ToolFunnel keeps at the top of its config home.
package layout

import (
	"slices"
	"strings"
)

// Trait is something that holds for an entry of the home.
type Trait int

const (
	// Guarded entries are ours alone, even to an upstream that keeps files of its own in the home.
	Guarded Trait = 1 << iota
	// Bulky ones hold no policy, and may be huge.
	Bulky
	// Local ones are private, or of this computer alone, and so stay out of git.
	Local
)

type entry struct {
	name   string // a folder's ends in a slash
	traits Trait
	// unlike are the parts of a folder that are Local if it is not, or the reverse.
	unlike []string
}

var entries = []entry{
	{"toolfunnel.json", Guarded, nil},
	{"tools/", Guarded, nil},
	{"hooks/", Guarded, nil},
	{"mcp/", Guarded, []string{"bundles/"}},
	{"auth/", Guarded | Local, []string{"auth.config.json", "tokens.json"}},
	{"logs/", Guarded | Local, []string{"log.config.json"}},
	{"cache/", Guarded | Bulky | Local, nil},
	{"clients/", Guarded | Bulky | Local, nil},
	{"history/", Guarded | Bulky | Local, nil},
	{"run/", Guarded | Bulky | Local, nil},
	{"dist/", Bulky | Local, nil},
	{".seen/", Guarded | Bulky | Local, nil},
	{".tokens.lock", Guarded | Local, nil},
	{".lock", Guarded | Local, nil},
}

// Names lists the entries that have a trait.
func Names(trait Trait) (names []string) {
	for _, e := range entries {
		if e.traits&trait != 0 {
			names = append(names, strings.TrimSuffix(e.name, "/"))
		}
	}
	return names
}

// IsTaken reports whether a path within the home, with forward slashes, is one that we may write
// something other than the audit log to.
func IsTaken(path string) bool {
	first, rest, _ := strings.Cut(strings.ToLower(path), "/")
	return slices.ContainsFunc(entries, func(e entry) bool {
		return strings.TrimSuffix(e.name, "/") == first && (first != "logs" || slices.Contains(e.unlike, rest))
	})
}

// Ignored are the lines of a .gitignore that leave out what is Local.
func Ignored() (lines []string) {
	for _, e := range entries {
		prefix := "/"
		switch {
		case e.traits&Local == 0:
		case e.unlike == nil:
			lines = append(lines, "/"+e.name)
		default:
			lines = append(lines, "/"+e.name+"*")
			prefix = "!/"
		}
		for _, part := range e.unlike {
			lines = append(lines, prefix+e.name+part)
		}
	}
	return lines
}
