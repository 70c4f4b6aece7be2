package clients

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/proc"
)

// A draft is our entry while it is being written. Its first error ends it.
type draft struct {
	doc    *jsonfile.Doc
	parent []any    // where the client keeps the command
	passed []string // the variables that it newly has the client hand on
	err    error
}

func (d *draft) value() gjson.Result { return gjson.ParseBytes(d.doc.JSON()) }

func (d *draft) set(value any, path ...any) { d.err = cmp.Or(d.err, d.doc.Set(value, path...)) }

// setLaunch sets a field that stands beside the command.
func (d *draft) setLaunch(value any, path ...any) { d.set(value, slices.Concat(d.parent, path)...) }

// draftFor spells l for c, with what the upstreams need. Fields that the user or
// the client added to our entry in file, such as approvals, are kept.
func (m *Manager) draftFor(c *catalog.Client, file *serverlist.File, l entry.Launch, n needs) (*draft, error) {
	var current gjson.Result
	if _, ours := entry.OurLaunch(file); ours {
		current = file.Get(entry.OurName)
	}
	doc, err := jsonfile.Parse([]byte(cmp.Or(current.Raw, c.Entry, "{}")))
	if err == nil {
		l, err = m.spell(c, l)
	}
	if err != nil {
		return nil, err
	}
	d := &draft{doc: doc}
	if current.Get("transport").IsObject() {
		d.parent = []any{"transport"}
	}
	if c.ArgsInline {
		d.setLaunch(append([]string{l.Command}, l.Args...), "command")
	} else {
		d.setLaunch(l.Command, cmp.Or(c.CommandKey, "command"))
		d.setLaunch(l.Args, "args")
	}
	if c.PassBy == catalog.PassByList && m.OS == "linux" && !current.Exists() {
		d.set(sessionVariables, catalog.PassByList)
	}
	d.pass(c, m.variablesToPass(c, d.value(), n))
	if wanted := limitFor(c, file, n); wanted > 0 {
		var path []any
		for key := range strings.SplitSeq(limitPath(c, file), ".") {
			path = append(path, key)
		}
		d.set(int64(wanted/c.CallLimit().Unit), path...)
	}
	// The client's start limit covers our first list of tools, for which upstreams may have to start.
	const usualStart = 30
	if field := c.Limit.StartField; field != "" && n.start.Seconds() > max(current.Get(field).Float(), usualStart) {
		d.set(int64(n.start.Seconds()), field)
	}
	return d, d.err
}

// pass has the client hand on variables, and the gateway keep them from the upstreams that do not name them.
func (d *draft) pass(c *catalog.Client, names []string) {
	if len(names) == 0 {
		return
	}
	d.passed = names
	for _, name := range names {
		if c.PassBy == catalog.PassByList {
			d.err = cmp.Or(d.err, d.doc.Append(name, catalog.PassByList))
		} else {
			d.setLaunch(fmt.Sprintf(c.PassBy, name), "env", name)
		}
	}
	private := strings.FieldsFunc(entry.Env(d.value()).Get(proc.PrivateEnv).Str,
		func(char rune) bool { return char == ',' })
	d.setLaunch(strings.Join(entry.Union(private, names), ","), "env", proc.PrivateEnv)
}

// Snippet returns our entry as text to paste: in the form of the client with
// that id, or for an empty id in the form that most other clients read.
func (m *Manager) Snippet(id, profile string) (string, error) {
	c := catalog.Other
	if id != "" {
		var err error
		c, err = catalog.Find(id)
		if err != nil {
			return "", err
		}
	}
	options := Options{Profile: &profile}
	snapshot, err := m.prepare(options)
	if err != nil {
		return "", err
	}
	file, err := serverlist.Parse(c.Layout, nil)
	if err != nil {
		return "", err
	}
	l := m.newLaunch(c, entry.Launch{}, options, snapshot.Settings)
	d, err := m.draftFor(c, file, l, needsOf(snapshot, l))
	if err == nil {
		file, err = file.With(entry.OurName, d.doc.JSON())
	}
	if err != nil {
		return "", err
	}
	return string(file.Bytes()), nil
}
