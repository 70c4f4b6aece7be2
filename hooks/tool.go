package hooks

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
)

// Tool is a tool's identity: what it is, and each name that it goes by. The history stores it.
type Tool struct {
	Name     string // tool_name: a local tool's display name, or the surfaced name
	ID       string // a local tool's id; an upstream tool's own name, where the client sees another than Default
	Default  string // <upstream>_<tool>, whatever the alias; a management function's own name
	Upstream string
	Original string // an upstream tool's own name
	// OfClient is set for a client's own tool, such as its shell. Only hooks with ClientTools concern it.
	OfClient bool `json:",omitzero"`
}

// UpstreamTool is the tool that an upstream calls original. An alias may be empty.
func UpstreamTool(upstream, original, alias string) Tool {
	plain := upstream + "_" + original
	tool := Tool{Name: cmp.Or(alias, plain), Default: plain, Upstream: upstream, Original: original}
	if tool.Name != plain {
		tool.ID = original
	}
	return tool
}

// OwnName is the name that no alias changes.
func (t Tool) OwnName() string {
	if t.Upstream != "" {
		return t.Default
	}
	return cmp.Or(t.ID, t.Name)
}

// names are those that mean this tool and no other. Some may be the same.
func (t Tool) names() [3]string { return [3]string{t.Name, t.OwnName(), cmp.Or(t.Default, t.Name)} }

// Is reports whether a glob fits a name that means this tool alone. Whatever grants something goes by it.
func (t Tool) Is(glob string) bool {
	names := t.names()
	return slices.ContainsFunc(names[:], func(name string) bool { return FitsGlob(glob, name) })
}

// Fits is Is for a guard, which also goes by the bare name of an aliased or wrapped tool. Two upstreams may share that.
func (t Tool) Fits(glob string) bool { return t.Is(glob) || FitsGlob(glob, t.ID) }

// FitsGlob reports whether name is glob, in which a * stands for any text.
func FitsGlob(glob, name string) bool {
	// path.Match would stop at the slash in resources/read.
	unslash := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	fits, _ := path.Match(unslash(glob), unslash(name)) // a bad glob fits only itself
	return name != "" && (fits || glob == name)
}

// MayFitToolOf reports whether a glob could fit some tool of an upstream, whichever tools it has.
func MayFitToolOf(glob, upstream string) bool {
	prefix := UpstreamTool(upstream, "", "").Default
	start, _, isWild := strings.Cut(glob, "*")
	return strings.HasPrefix(start, prefix) || isWild && strings.HasPrefix(prefix, start)
}

// ClaudeName is what Claude Code would call the tool if it were attached directly.
func (t Tool) ClaudeName() string {
	plain := func(name string) string { return notInName().ReplaceAllString(name, "_") }
	return "mcp__" + plain(cmp.Or(t.Upstream, "toolfunnel")) + "__" + plain(cmp.Or(t.Original, t.ID))
}

var notInName = lazy.Regexp(`[^\w-]`)
