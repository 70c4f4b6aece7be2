// Package pins remembers each upstream's tools and texts as they were first seen
// or last accepted, so that a server cannot quietly change what it tells the model.
package pins

import (
	"bytes"
	"context"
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

// Some servers list a resource for every file. Past this many texts, new ones are not pinned.
const maxTexts = 2000

// The pins of this many commands are kept under one name: the latest to be first seen.
const maxWrapped = 20

// file is the pins under one upstream's name.
type file struct {
	Version int    `json:"version"`
	Own     server `json:",embed"`
	// Wrapped are the servers that clients run in place under the name.
	Wrapped []*server `json:"wrapped,omitempty"`
}

// server is the pins of one server.
type server struct {
	Command string `json:"command,omitzero"` // as in Offer
	// Capabilities are those that clients have declared to the upstream so far.
	Capabilities []string       `json:"capabilities"`
	Tools        map[string]pin `json:"tools"`
	Pending      pending        `json:"pending,omitempty"`
	// Texts are the instructions, and the descriptions of prompts and resources.
	Texts        map[string]pin `json:"texts,omitempty"`
	PendingTexts pending        `json:"pendingTexts,omitempty"`

	seen bool // it has been listed before
}

// pending is what awaits review, by the capabilities of the client that saw it.
type pending map[string][]rawjson.Object

type pin struct {
	Definition rawjson.Object `json:"definition"`
	// Accepted has a digest for each accepted definition: different clients may be shown different ones.
	Accepted []string `json:"accepted"`
}

// Change is a tool or a text that awaits review.
type Change struct {
	Tool    string         `json:"tool"`            // its name; a text's says what it is, as in "prompt greet"
	IsText  bool           `json:"isText,omitzero"` // it is no tool
	Pinned  rawjson.Object `json:"pinned,omitzero"` // nil if it is new
	Current rawjson.Object `json:"current"`
	Digest  string         `json:"digest"` // of Current
}

// Path is the file that holds an upstream's pins.
func Path(h *home.Home, upstream string) string {
	return h.Path("mcp/pins/" + url.QueryEscape(upstream) + ".pins.json")
}

func newServer(command string) *server {
	return &server{
		Command: command, Tools: map[string]pin{}, Pending: pending{}, Texts: map[string]pin{}, PendingTexts: pending{},
	}
}

func newFile() *file { return &file{Version: 1, Own: *newServer("")} }

func (f *file) servers() []*server { return append([]*server{&f.Own}, f.Wrapped...) }

// serverOf adds the command's pins if there are none.
func (f *file) serverOf(command string) *server {
	for _, s := range f.servers() {
		if s.Command == command {
			return s
		}
	}
	added := newServer(command)
	f.Wrapped = append(f.Wrapped[max(len(f.Wrapped)+1-maxWrapped, 0):], added)
	return added
}

func (f *file) sections() (sections []section) {
	for _, s := range f.servers() {
		sections = append(sections, s.tools(), s.texts())
	}
	return sections
}

// complete gives the wrapped servers the parts that their file leaves out when they are empty.
func (f *file) complete() {
	f.Own.seen = len(f.Wrapped) == 0 || len(f.Own.Texts)+len(f.Own.Tools) > 0
	for i, stored := range f.Wrapped {
		s := newServer(stored.Command)
		s.Capabilities = stored.Capabilities
		s.seen = true
		maps.Copy(s.Tools, stored.Tools)
		maps.Copy(s.Pending, stored.Pending)
		maps.Copy(s.Texts, stored.Texts)
		maps.Copy(s.PendingTexts, stored.PendingTexts)
		f.Wrapped[i] = s
	}
}

func read(path string) (*file, error) {
	f := newFile()
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	data, err := os.ReadFile(path)
	if err == nil && len(bytes.TrimSpace(data)) == 0 {
		err = errors.New("it is empty")
	}
	if err == nil {
		data, err = jsonfile.Standard(data)
	}
	if err == nil {
		err = rawjson.Unmarshal(data, f)
	}
	own := f.Own
	isWhole := own.Tools != nil && own.Pending != nil && own.Texts != nil && own.PendingTexts != nil
	if err == nil && (!isWhole || slices.Contains(f.Wrapped, nil)) {
		err = errors.New("it has null in place of an object")
	}
	if err != nil {
		return newFile(), fmt.Errorf("%s: %w. Correct it, or delete it to trust the tools as they are now", path, err)
	}
	f.complete()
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

// section is the tools of a server, or its texts.
type section struct {
	pins    map[string]pin
	pending pending
	isText  bool
}

func (s *server) tools() section { return section{s.Tools, s.Pending, false} }
func (s *server) texts() section { return section{s.Texts, s.PendingTexts, true} }

func (s section) accept(change Change) {
	s.pins[change.Tool] = pin{Definition: change.Current, Accepted: append(s.pins[change.Tool].Accepted, change.Digest)}
}

func (s section) changes(definitions []rawjson.Object) (changes []Change) {
	for _, definition := range definitions {
		change := Change{Tool: definition.Text("name"), IsText: s.isText, Current: definition, Digest: Digest(definition)}
		if pinned := s.pins[change.Tool]; !slices.Contains(pinned.Accepted, change.Digest) {
			change.Pinned = pinned.Definition
			changes = append(changes, change)
		}
	}
	return changes
}

// awaiting is what awaits review in some sections, each definition once.
func awaiting(sections ...section) (changes []Change) {
	for _, s := range sections {
		for _, shape := range slices.Sorted(maps.Keys(s.pending)) {
			for _, change := range s.changes(s.pending[shape]) {
				if !slices.ContainsFunc(changes, func(other Change) bool { return other.Digest == change.Digest }) {
					changes = append(changes, change)
				}
			}
		}
	}
	return changes
}

// observe accepts those new definitions that trust says yes to, and holds every other change for review.
func (s section) observe(shape string, definitions []rawjson.Object, trust func(name string) bool) {
	held := awaiting(s)
	delete(s.pending, shape)
	for _, change := range s.changes(definitions) {
		wasHeld := slices.ContainsFunc(held, func(other Change) bool { return other.Tool == change.Tool })
		switch {
		case !change.IsNew() || wasHeld || !trust(change.Tool):
			s.pending[shape] = append(s.pending[shape], change.Current)
		case !s.isText || len(s.pins) < maxTexts:
			s.accept(change)
		}
	}
}

// Observe takes what an upstream has just offered to a client with the given
// capabilities. The first offer is trusted. So are the extra tools that the first
// client with a new capability is shown, since servers do hold some back, and
// new resources, which come and go with a server's data.
func Observe(ctx context.Context, h *home.Home, upstream string, capabilities []string, offer Offer) error {
	return update(ctx, h, upstream, func(f *file) {
		s := f.serverOf(offer.Command)
		trustNew := !s.seen
		for _, capability := range capabilities {
			if !slices.Contains(s.Capabilities, capability) {
				trustNew = true
				s.Capabilities = append(s.Capabilities, capability)
			}
		}
		isPrompt := func(name string) bool { return strings.HasPrefix(name, promptPrefix) }
		hadPrompts := slices.ContainsFunc(slices.Collect(maps.Keys(s.Texts)), isPrompt)
		shape := strings.Join(capabilities, ",")
		s.tools().observe(shape, offer.Tools, func(string) bool { return trustNew })
		s.texts().observe(shape, offer.texts(), func(name string) bool { return trustNew || !hadPrompts || !isPrompt(name) })
	})
}

// Compare returns what awaits review in an offer. If the pins cannot be read, everything does.
func Compare(h *home.Home, upstream string, offer Offer) Reviews {
	f, err := read(Path(h, upstream))
	s := f.serverOf(offer.Command)
	if err == nil && !s.seen {
		return Reviews{}
	}
	reviews := Reviews{Tools: map[string]Change{}, Texts: map[string]Change{}}
	for _, change := range s.tools().changes(offer.Tools) {
		reviews.Tools[change.Tool] = change
	}
	held := awaiting(s.texts())
	for _, change := range s.texts().changes(offer.texts()) {
		isHeld := slices.ContainsFunc(held, func(other Change) bool { return other.Tool == change.Tool })
		if err != nil || isHeld || !change.IsNew() {
			reviews.Texts[change.Tool] = change
		}
	}
	return reviews
}

// Pending returns what any gateway has seen of an upstream that awaits review.
func Pending(h *home.Home, upstream string) ([]Change, error) {
	f, err := read(Path(h, upstream))
	return awaiting(f.sections()...), err
}

// Accept pins the pending definitions with the given digests: those that the
// person was shown, and not whatever the upstream has sent since.
func Accept(ctx context.Context, h *home.Home, upstream string, digests []string) error {
	return update(ctx, h, upstream, func(f *file) {
		for _, s := range f.sections() {
			for _, change := range awaiting(s) {
				if slices.Contains(digests, change.Digest) {
					s.accept(change)
				}
			}
			maps.DeleteFunc(s.pending, func(_ string, held []rawjson.Object) bool { return len(s.changes(held)) == 0 })
		}
	})
}

// Names lists every tool that an upstream has been seen to have, and reports whether it has ever been listed.
func Names(h *home.Home, upstream string) (names []string, seen bool) {
	f, _ := read(Path(h, upstream)) // a broken file counts as none
	for _, s := range f.servers() {
		seen = seen || s.seen
		names = slices.AppendSeq(names, maps.Keys(s.Tools))
		for _, change := range awaiting(s.tools()) {
			names = append(names, change.Tool)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), seen
}
