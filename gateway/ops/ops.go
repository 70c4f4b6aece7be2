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
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/search"
	"toolfunnel/internal/problem"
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
	// DryRun makes each operation validate and report, and write nothing.
	DryRun bool
	// Note, if set, gets a sentence for each thing that a change takes along or leaves behind.
	Note func(sentence string)
	// Wrapped, if set, reads from the clients' own files which servers they wrap in place.
	Wrapped func() []WrappedServer
}

// change is a transaction, and what the person must be told of it.
type change struct {
	*home.Tx
	home  *home.Home
	notes []string
}

func (c *change) note(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(c.notes, sentence) {
		c.notes = append(c.notes, sentence)
	}
}

var errDryRun = errors.New("a dry run writes nothing")

// update runs edit as one transaction.
func (o Ops) update(ctx context.Context, edit func(*change) error) error {
	c := &change{home: o.Home}
	err := o.Home.Update(ctx, func(tx *home.Tx) error {
		c.Tx = tx
		if err := edit(c); err != nil || !o.DryRun {
			return err
		}
		return errDryRun
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return err
	}
	for _, sentence := range c.notes {
		o.note("%s", sentence)
	}
	return nil
}

func (o Ops) note(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}

// apply is update, with an audit record if it succeeds.
func (o Ops) apply(ctx context.Context, edit func(*change) error, event string, fields ...any) error {
	if err := o.update(ctx, edit); err != nil {
		return err
	}
	o.audit(event, fields...)
	return nil
}

// perform is apply for a change to something other than the config files. A dry run skips it.
func (o Ops) perform(act func() error, event string, fields ...any) error {
	if o.DryRun {
		return nil
	}
	if err := act(); err != nil {
		return err
	}
	o.audit(event, fields...)
	return nil
}

func (o Ops) audit(event string, fields ...any) { o.auditIn(o.Home.Snapshot(), event, fields...) }

func (o Ops) auditIn(snapshot *home.Snapshot, event string, fields ...any) {
	if !o.DryRun {
		audit.Write(snapshot, "config", append([]any{"via", o.Via, "event", event}, fields...)...)
	}
}

// unknown is the error for an id that names nothing.
func unknown(kind, id string, known []string, listing string) *problem.Error {
	missing := problem.New(problem.NotFound, "there is no %s %q", kind, id)
	if near := search.Nearest(id, known, 3); len(near) > 0 {
		return missing.WithCure("did you mean %s?", strings.Join(near, ", "))
	}
	return missing.WithCure("see `toolfunnel %s list`", listing)
}

// taken is the error for an id that is in use. What is like "a tool".
func taken(what, id string) error {
	return problem.New(problem.Exists, "%s with the id %q already exists", what, id).WithField("id").
		WithCure("choose another id, or remove that one first")
}

// FreeName is name, or else the first of name-2, name-3 and so on that is not taken.
func FreeName(name string, isTaken func(string) bool) string {
	free := name
	for n := 2; isTaken(free); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}

// stale is the error for something that has changed on disk since an editor opened it.
func stale(format string, args ...any) error {
	return problem.New(problem.Stale, format+" has been changed elsewhere since you opened it", args...).
		WithCure("look at the new version, then save again")
}

// replace edits the entry at path field by field, so that its comments and the
// fields that we do not know stay. Before and after are the entry as we know it.
func replace(tx *change, file string, before, after any, path ...any) {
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

// Script is a new text for a tool's or hook's file.
type Script struct {
	Text string
	// Base is the text that this one replaces, as last read. Nil means that the file is new.
	Base *string
	// KeepBase leaves a copy of that text, for a writer who has not looked at it.
	KeepBase bool
}

// writeScript never loses what the writer has not seen. A file that nothing
// uses any more, as after a removal, is kept as NAME.bak or NAME.2.bak.
func writeScript(tx *change, path, field string, script *Script, inUse bool) error {
	if script == nil {
		return nil
	}
	existing, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && string(existing) == script.Text:
	case err != nil:
		return err
	case script.Base != nil && *script.Base != string(existing):
		return stale("%s", path)
	case script.Base == nil && inUse:
		return problem.New(problem.Exists, "%s is already in use, with other content", path).WithField(field).
			WithCure("choose another file name")
	case script.Base == nil || script.KeepBase:
		backup := backupName(path)
		tx.note("The %s that was there is kept as %s.", filepath.Base(path), filepath.Base(backup))
		defer tx.WriteFile(backup, existing) // added last, so written first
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
