package edit

import (
	"fmt"
	"path"

	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
)

func wrapKey(e serverlist.Entry) string { return path.Join(e.Project, e.Name) }

// Wrap puts prefix before a server's command line, in place of any prefix that it has.
// If that fails, the file is as it was.
func (f *File) Wrap(e serverlist.Entry, prefix []string) error {
	plain, err := f.unwrapped(e)
	if err != nil {
		return err
	}
	e = plain.Current(e)
	at := entry.CommandAt(e.Value)
	wrapped, err := plain.WithPrefix(e, at, prefix)
	if err != nil {
		return err
	}
	f.File = wrapped
	f.Record.Wrapped[wrapKey(e)] = !serverlist.ValueAt(e.Value, at.Args).Exists()
	return nil
}

// Unwrap strips our prefix from a server's command line. All else in the entry stays as it is now.
func (f *File) Unwrap(e serverlist.Entry) error {
	plain, err := f.unwrapped(e)
	if err != nil {
		return fmt.Errorf("%s: %q: %w", f.Path, e.Name, err)
	}
	f.File = plain
	delete(f.Record.Wrapped, wrapKey(e))
	return nil
}

func (f *File) unwrapped(e serverlist.Entry) (*serverlist.File, error) {
	e = f.Current(e)
	_, count, isWrapped := entry.Wrapper(e.Value)
	if !isWrapped {
		return f.File, nil
	}
	return f.WithoutPrefix(e, entry.CommandAt(e.Value), count, f.Record.Wrapped[wrapKey(e)])
}

// WhileUnwrapped makes an edit with no server wrapped, and then wraps again those that are left.
// The record of a removal knows its place by the text around it, which wrapping would change.
func (f *File) WhileUnwrapped(edit func() error) error {
	prefixes := map[string][]string{}
	for _, e := range f.Entries() {
		if _, count, isWrapped := entry.Wrapper(e.Value); isWrapped {
			prefixes[e.Name] = entry.Words(e.Value)[:count]
			if err := f.Unwrap(e); err != nil {
				return err
			}
		}
	}
	if err := edit(); err != nil {
		return err
	}
	for _, e := range f.Entries() {
		if prefix := prefixes[e.Name]; prefix != nil {
			if err := f.Wrap(e, prefix); err != nil {
				return fmt.Errorf("%s: %q: %w", f.Path, e.Name, err)
			}
		}
	}
	return nil
}
