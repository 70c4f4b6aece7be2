package ops

import (
	"context"
	"slices"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// stored is an entry of a config file, ready for editing.
type stored[T any] struct {
	entry T
	file  string
	path  []any
	// mistyped names the fields whose values on disk have the wrong type.
	mistyped []string
}

// readEntry reads an entry field by field, so that one wrong value costs no other. A
// value that plainly spells the right type, like "30" or "x" for ["x"], is converted.
func readEntry[T any](tx *change, file, list string, at int) stored[T] {
	s := stored[T]{file: file, path: []any{list, at}}
	items := rawjson.Items(rawjson.Members(tx.JSON(file)).Get(list))
	if at >= len(items) {
		return s // the file is broken, which has failed tx
	}
	var readable rawjson.Object
	for _, field := range rawjson.Members(items[at]) {
		readings := []rawjson.Value{field.Value, rawjson.Array(field.Value)}
		if spelled := rawjson.Value(rawjson.Text(field.Value)); rawjson.Check(spelled) == nil {
			readings = append(readings, spelled)
		} else if kind := field.Value.Kind(); kind != '{' && kind != '[' {
			readings = append(readings, rawjson.Quote(string(field.Value)))
		}
		fit := slices.IndexFunc(readings, func(value rawjson.Value) bool {
			return rawjson.Unmarshal(rawjson.Of(field.Name, value).Value(), new(T)) == nil
		})
		if fit != 0 {
			s.mistyped = append(s.mistyped, field.Name)
		}
		if fit >= 0 {
			readable = readable.With(field.Name, readings[fit])
		}
	}
	_ = rawjson.Unmarshal(readable.Value(), &s.entry) // each field has been tried
	return s
}

// replaceWith writes what differs, and the mistyped fields whether they differ or not.
func (s stored[T]) replaceWith(tx *change, after T) {
	replace(tx, s.file, s.entry, after, s.path...)
	fields := rawjson.Members(rawjson.Marshal(after))
	for _, name := range s.mistyped {
		path := append(slices.Clip(s.path), name)
		if value := fields.Get(name); value != nil {
			tx.Set(s.file, value, path...)
		} else {
			tx.Delete(s.file, path...)
		}
	}
}

func openEntry[T any](ctx context.Context, o Ops, id string, read func(*change, string) (stored[T], error)) (T, error) {
	var found stored[T]
	o.DryRun = true
	err := o.update(ctx, func(tx *change) (err error) {
		found, err = read(tx, id)
		return err
	})
	return found.entry, err
}

func readHook(tx *change, id string) (stored[hooks.Spec], error) {
	at, err := findHook(tx, id)
	if err != nil {
		return stored[hooks.Spec]{}, err
	}
	s := readEntry[hooks.Spec](tx, home.ManifestFile, "hooks", at)
	s.entry.ID = id
	s.entry.Enabled = tx.Hooks.Hooks[at].Enabled
	return s, nil
}

func readTool(tx *change, id string) (stored[tools.Entry], error) {
	at, err := findTool(tx, id)
	if err != nil {
		return stored[tools.Entry]{}, err
	}
	return readEntry[tools.Entry](tx, home.RegisterFile, "tools", at), nil
}

func readUpstream(tx *change, id string) (stored[home.Upstream], error) {
	at, err := findUpstream(tx, id)
	if err != nil {
		return stored[home.Upstream]{}, err
	}
	return readEntry[home.Upstream](tx, home.ServersFile, "upstreams", at), nil
}

// Hook returns an entry for UpdateHook to start from. Saving it cures any value of the wrong type.
func (o Ops) Hook(ctx context.Context, id string) (hooks.Spec, error) {
	return openEntry(ctx, o, id, readHook)
}

// Tool returns an entry for UpdateTool to start from. Saving it cures any value of the wrong type.
func (o Ops) Tool(ctx context.Context, id string) (tools.Entry, error) {
	return openEntry(ctx, o, id, readTool)
}

// Upstream returns an entry for UpdateUpstream to start from. Saving it cures any value of the wrong type.
func (o Ops) Upstream(ctx context.Context, id string) (home.Upstream, error) {
	return openEntry(ctx, o, id, readUpstream)
}
