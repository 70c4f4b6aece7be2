package clients

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/proc"
)

// A draft is our entry while it is being written. Its first error ends it.
type draft struct {
	doc    *jsonfile.Doc
	parent []any // where the client keeps the command
	err    error
}

func (d *draft) value() gjson.Result { return gjson.ParseBytes(d.doc.JSON()) }

func (d *draft) set(value any, path ...any) { d.err = cmp.Or(d.err, d.doc.Set(value, path...)) }

// setLaunch sets a field that stands beside the command.
func (d *draft) setLaunch(value any, path ...any) { d.set(value, slices.Concat(d.parent, path)...) }

// draftFor spells l for c, with what the upstreams need. Fields that the user or
// the client added to our entry in file, such as approvals, are kept.
func (m *Manager) draftFor(c *client, file *serverlist.File, l launch, n needs) (*draft, error) {
	var current gjson.Result
	if _, ours := ourLaunch(file); ours {
		current = file.Get(entryName)
	}
	doc, err := jsonfile.Parse([]byte(cmp.Or(current.Raw, c.entry, "{}")))
	if err == nil {
		l, err = m.withoutSpaces(c, l)
	}
	if err != nil {
		return nil, err
	}
	d := &draft{doc: doc}
	if current.Get("transport").IsObject() {
		d.parent = []any{"transport"}
	}
	if c.argsInline {
		d.setLaunch(append([]string{l.command}, l.args...), "command")
	} else {
		d.setLaunch(l.command, cmp.Or(c.commandKey, "command"))
		d.setLaunch(l.args, "args")
	}
	if c.passBy == passByList && m.OS == "linux" && !current.Exists() {
		d.set(sessionVariables, passByList)
	}
	d.pass(c, m.variablesToPass(c, d.value(), n))
	if wanted := limitFor(c, file, n); wanted > 0 {
		var path []any
		for key := range strings.SplitSeq(limitPath(c, file), ".") {
			path = append(path, key)
		}
		d.set(int64(wanted/c.callLimit().unit), path...)
	}
	// The client's start limit covers our first list of tools, for which upstreams may have to start.
	const usualStart = 30
	if field := c.limit.startField; field != "" && n.start.Seconds() > max(current.Get(field).Float(), usualStart) {
		d.set(int64(n.start.Seconds()), field)
	}
	return d, d.err
}

// pass has the client hand on variables, and the gateway keep them from the upstreams that do not name them.
func (d *draft) pass(c *client, names []string) {
	if len(names) == 0 {
		return
	}
	for _, name := range names {
		if c.passBy == passByList {
			d.err = cmp.Or(d.err, d.doc.Append(name, passByList))
		} else {
			d.setLaunch(fmt.Sprintf(c.passBy, name), "env", name)
		}
	}
	private := strings.FieldsFunc(first(d.value(), "env").Get(proc.PrivateEnv).Str,
		func(char rune) bool { return char == ',' })
	d.setLaunch(strings.Join(sorted(private, names), ","), "env", proc.PrivateEnv)
}

// Snippet returns our entry as text to paste: in the form of the client with
// that id, or for an empty id in the form that most other clients read.
func (m *Manager) Snippet(id, profile string) (string, error) {
	c := &client{layout: mcpServers}
	if id != "" {
		var err error
		c, err = lookUp(id)
		if err != nil {
			return "", err
		}
	}
	options := Options{Profile: &profile}
	snapshot, err := m.prepare(options)
	if err != nil {
		return "", err
	}
	file, err := serverlist.Parse(c.layout, nil)
	if err != nil {
		return "", err
	}
	l := m.newLaunch(c, launch{}, options, snapshot.Settings)
	d, err := m.draftFor(c, file, l, needsOf(snapshot, l))
	if err == nil {
		file, err = file.With(entryName, d.doc.JSON())
	}
	if err != nil {
		return "", err
	}
	return string(file.Bytes()), nil
}
