// Package ops is the one set of operations that change a config home. Each
// validates, writes all or nothing, and leaves an audit record. The tf_*
// functions, the command line, the window and the tray are faces on it.
package ops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/search"
	"toolfunnel/internal/rawjson"
)

// The ways by which a change can come, for the audit log.
const (
	ViaModel = "tool"
	ViaCLI   = "cli"
	ViaUI    = "ui"
	ViaTray  = "tray"
)

// Ops changes one home on behalf of one face.
type Ops struct {
	Home *home.Home
	Via  string
}

// apply runs change as one transaction, and audits it if it succeeds.
func (o Ops) apply(ctx context.Context, change func(*home.Tx) error, event string, fields ...any) error {
	if err := o.Home.Update(ctx, change); err != nil {
		return err
	}
	o.audit(o.Home.Snapshot(), event, fields...)
	return nil
}

func (o Ops) audit(snapshot *home.Snapshot, event string, fields ...any) {
	audit.Write(snapshot, "config", append([]any{"via", o.Via, "event", event}, fields...)...)
}

// unknown is the error for an id that names nothing.
func unknown(kind, id string, known []string, listing string) error {
	if near := search.Nearest(id, known, 3); len(near) > 0 {
		return fmt.Errorf("there is no %s %q: did you mean %s?", kind, id, strings.Join(near, ", "))
	}
	return fmt.Errorf("there is no %s %q: see `toolfunnel %s list`", kind, id, listing)
}

// replace edits the entry at path field by field, so that its comments and the
// fields that we do not know stay. Before and after are the entry as we know it.
func replace(tx *home.Tx, file string, before, after any, path ...any) {
	old := rawjson.Members(rawjson.Marshal(before))
	updated := rawjson.Members(rawjson.Marshal(after))
	for _, field := range updated {
		if !rawjson.Equal(field.Value, old.Get(field.Name)) {
			tx.Set(file, field.Value, append(slices.Clip(path), field.Name)...)
		}
	}
	for _, field := range old {
		if updated.Get(field.Name) == nil {
			tx.Delete(file, append(slices.Clip(path), field.Name)...)
		}
	}
}

// ErrStale means that what was edited has changed on disk since it was opened.
var ErrStale = errors.New("it has been changed elsewhere since you opened it: look at the new version, then save again")

// Script is a new text for a tool's or hook's file.
type Script struct {
	Text string
	// Base is the text that this one replaces, as last read. Nil means that the file is new.
	Base *string
}

// writeScript never loses what the writer has not seen. A file that nothing
// uses any more, as after a removal, is kept as NAME.bak or NAME.2.bak.
func writeScript(tx *home.Tx, path string, script *Script, inUse bool) error {
	if script == nil {
		return nil
	}
	existing, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && string(existing) == script.Text:
	case err != nil:
		return err
	case script.Base != nil && *script.Base != string(existing):
		return fmt.Errorf("%s: %w", path, ErrStale)
	case script.Base == nil && inUse:
		return fmt.Errorf("%s is already in use, with other content: choose another file name", path)
	case script.Base == nil:
		defer tx.WriteFile(backupName(path), existing) // added last, so written first
	}
	tx.WriteFile(path, []byte(script.Text))
	return nil
}

func backupName(path string) string {
	name := path + ".bak"
	for n := 2; home.StampOf(name) != (home.Stamp{}); n++ {
		name = fmt.Sprintf("%s.%d.bak", path, n)
	}
	return name
}
