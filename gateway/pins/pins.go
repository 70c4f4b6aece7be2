// Package pins remembers each upstream's tools as they were first seen or last
// accepted, so that a server cannot quietly change what it tells the model.
package pins

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// file is the pins of one upstream.
type file struct {
	Version int `json:"version"`
	// Capabilities are those that clients have declared to the upstream so far.
	Capabilities []string       `json:"capabilities"`
	Tools        map[string]pin `json:"tools"`
	// Pending is what awaits review, by the capabilities of the client that saw it.
	Pending map[string][]rawjson.Object `json:"pending,omitempty"`
}

type pin struct {
	Definition rawjson.Object `json:"definition"`
	// Accepted has a digest for each accepted definition: different clients may be shown different ones.
	Accepted []string `json:"accepted"`
}

// Change is a tool that awaits review.
type Change struct {
	Tool    string         `json:"tool"`
	Pinned  rawjson.Object `json:"pinned,omitzero"` // nil for a new tool
	Current rawjson.Object `json:"current"`
	Digest  string         `json:"digest"` // of Current
}

// Path is the file that holds an upstream's pins.
func Path(h *home.Home, upstream string) string {
	return h.Path("mcp/pins/" + url.QueryEscape(upstream) + ".pins.json")
}

// read gives a file with no tools at all (nil) if the upstream has never been seen.
func read(path string) (*file, error) {
	f := &file{Version: 1, Pending: map[string][]rawjson.Object{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err == nil {
		data, err = jsonfile.Standard(data)
	}
	if err == nil {
		f.Tools = map[string]pin{}
		err = rawjson.Unmarshal(data, f)
	}
	if err != nil {
		return &file{}, fmt.Errorf("%s: %w. Correct it, or delete it to trust the tools as they are now", path, err)
	}
	return f, nil
}

// update writes the file back if change has changed it.
func update(ctx context.Context, h *home.Home, upstream string, change func(*file)) error {
	path := Path(h, upstream)
	return h.Locked(ctx, func() error {
		f, err := read(path)
		if err != nil {
			return err
		}
		before := rawjson.Marshal(f)
		change(f)
		if after := rawjson.Marshal(f); !slices.Equal(before, after) {
			return jsonfile.WriteAtomic(path, []byte(rawjson.Indent(after)+"\n"))
		}
		return nil
	})
}

func (f *file) accept(tool rawjson.Object) {
	name := tool.Text("name")
	f.Tools[name] = pin{Definition: tool, Accepted: append(f.Tools[name].Accepted, Digest(tool))}
}

func (f *file) changes(tools []rawjson.Object) (changes []Change) {
	for _, tool := range tools {
		name := tool.Text("name")
		digest := Digest(tool)
		if !slices.Contains(f.Tools[name].Accepted, digest) {
			changes = append(changes, Change{Tool: name, Pinned: f.Tools[name].Definition, Current: tool, Digest: digest})
		}
	}
	return changes
}

func (f *file) pending() (changes []Change) {
	for _, shape := range slices.Sorted(maps.Keys(f.Pending)) {
		for _, change := range f.changes(f.Pending[shape]) {
			if !slices.ContainsFunc(changes, func(other Change) bool { return other.Digest == change.Digest }) {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// Observe takes the tools that an upstream has just listed to a client with the
// given capabilities. The first list is trusted. So are the extra tools that
// the first client with a new capability is shown, since servers do hold some back.
func Observe(ctx context.Context, h *home.Home, upstream string, capabilities []string, tools []rawjson.Object) error {
	return update(ctx, h, upstream, func(f *file) {
		trustNew := f.Tools == nil
		if trustNew {
			f.Tools = map[string]pin{}
		}
		for _, capability := range capabilities {
			if !slices.Contains(f.Capabilities, capability) {
				trustNew = true
				f.Capabilities = append(f.Capabilities, capability)
			}
		}
		alreadyPending := f.pending()
		shape := strings.Join(capabilities, ",")
		delete(f.Pending, shape)
		for _, change := range f.changes(tools) {
			if trustNew && change.Pinned == nil && !slices.ContainsFunc(alreadyPending, func(c Change) bool {
				return c.Tool == change.Tool
			}) {
				f.accept(change.Current)
			} else {
				f.Pending[shape] = append(f.Pending[shape], change.Current)
			}
		}
	})
}

// Compare returns those of tools that await review, by name. If the pins cannot be read, all do.
func Compare(h *home.Home, upstream string, tools []rawjson.Object) map[string]Change {
	f, err := read(Path(h, upstream))
	if err == nil && f.Tools == nil {
		return nil
	}
	changes := map[string]Change{}
	for _, change := range f.changes(tools) {
		changes[change.Tool] = change
	}
	return changes
}

// Pending returns what any gateway has seen of an upstream that awaits review.
func Pending(h *home.Home, upstream string) ([]Change, error) {
	f, err := read(Path(h, upstream))
	return f.pending(), err
}

// Accept pins the pending definitions with the given digests: those that the
// person was shown, and not whatever the upstream has sent since.
func Accept(ctx context.Context, h *home.Home, upstream string, digests []string) error {
	return update(ctx, h, upstream, func(f *file) {
		for _, change := range f.pending() {
			if slices.Contains(digests, change.Digest) {
				f.accept(change.Current)
			}
		}
		maps.DeleteFunc(f.Pending, func(_ string, tools []rawjson.Object) bool { return len(f.changes(tools)) == 0 })
	})
}

// Digest identifies what a definition says. Key order and white space do not count.
func Digest(tool rawjson.Object) string {
	sum := sha256.Sum256(canonical(tool))
	return hex.EncodeToString(sum[:16])
}

func canonical(tool rawjson.Object) rawjson.Value {
	// Valid since parsing.
	decoded, _ := rawjson.Decode(tool.Only("name", "title", "description", "inputSchema", "outputSchema",
		"annotations").Value())
	return rawjson.Marshal(squeeze(decoded, ""))
}

func squeeze(value any, key string) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = squeeze(member, name)
		}
	case []any:
		for i, item := range v {
			v[i] = squeeze(item, key)
		}
		if key == "required" { // a set, which some servers list in any order
			slices.SortFunc(v, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	case string:
		if key == "description" || key == "title" {
			return strings.Join(strings.Fields(v), " ")
		}
	case float64:
		return max(-1e308, min(v, 1e308)) // JSON has no infinity
	}
	return value
}

// Names lists every tool that an upstream has been seen to have, and reports whether it has ever been listed.
func Names(h *home.Home, upstream string) (names []string, seen bool) {
	f, _ := read(Path(h, upstream))
	names = slices.Sorted(maps.Keys(f.Tools))
	for _, change := range f.pending() {
		if change.IsNew() {
			names = append(names, change.Tool)
		}
	}
	return names, f.Tools != nil
}
