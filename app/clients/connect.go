package clients

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/proc"
)

// Connect adds our entry to the clients named, or with no ids to all that are installed.
func (m *Manager) Connect(ctx context.Context, ids []string, options Options) ([]Result, error) {
	return m.change(ctx, ids, options, (*job).connect, prepare)
}

func (j *job) connect() {
	files, installed := j.UserFiles(j.Client)
	if len(files) == 0 {
		j.fail(fmt.Errorf("%s does not run on this system", j.Name))
		return
	}
	if !installed {
		j.note("It does not seem to be installed, and will find the entry once it is.")
	}
	r := j.newRegistration()
	j.fail(r.handOverAsking())
	for _, path := range r.holder.entryFiles() {
		j.rewrite(r.holder, path, r.apply)
	}
	r.settleApproval()
	if j.options.Wrap && !j.hasFailed() {
		j.wrap()
	}
}

// A registration puts our entry in one client's files, or brings it up to date.
type registration struct {
	*job
	holder  client       // in whose files the entry stands
	before  entry.Launch // what the client had, in any of its files or before its entry went
	approve *bool        // as in Options, unless a move has decided it

	// These come with a move, or with a change of who asks.
	outdated      []string // the rules that asked while the client did not
	coming        []*home.Upstream
	asked         []string // the ids of those about which the gate will ask
	asksForRest   bool     // the gate will ask about all else
	approvedTools []string // that a client which sees them must not ask about
}

func (j *job) newRegistration() *registration {
	r := &registration{job: j, holder: j.holder(), before: j.lastLaunch(), approve: j.options.Approve}
	if l, found := ourLaunch(r.holder.files()); found {
		r.before = l
	}
	return r
}

// launch is what the client will start, unless one of its files has flags of its own.
func (r *registration) launch() entry.Launch { return r.newLaunch(r.before) }

func (r *registration) draft(file *edit.File) *draft {
	l := r.launch()
	if own, ours := entry.OurLaunch(file.File); ours {
		l = r.newLaunch(own)
	}
	return r.holder.newDraft(file.File, l, needsOf(r.snapshot(), l, r.coming...))
}

func (r *registration) apply(file *edit.File) error {
	c := r.holder
	older := filepath.Join(filepath.Dir(file.Path), c.Supersedes)
	if c.Supersedes != "" && !file.Existed && paths.Exists(older) {
		return fmt.Errorf("%s would stop reading %s if %s were created; let it convert its settings first",
			c.Name, older, file.Path)
	}
	if _, ours := entry.OurLaunch(file.File); file.Get(entry.OurName).Exists() && !ours {
		file.Note("Another entry was called %q. Disconnecting puts it back.", entry.OurName)
	}
	if other := c.otherEditor(file); other != nil {
		file.Note("It used the config home %s. Servers that were moved there come back when you disconnect.", other.Home)
	}
	d := r.draft(file)
	r.approveIn(d)
	err := d.putIn(file)
	if err == nil && c.AllowList != "" && len(file.Root().Get(c.AllowList).Array()) > 0 {
		err = file.Add(edit.Item{Path: strings.Split(c.AllowList, "."), Value: entry.OurName})
	}
	if c.isOff(file) {
		file.Note("ToolFunnel is switched off in %s, by its settings or an administrator's; switch it on there.", c.Name)
	}
	return err
}

// isOff reports whether the client would not start our entry in file.
func (c client) isOff(file *edit.File) bool {
	return entry.SwitchedOff(file.Get(entry.OurName)) || c.guardsReader(file).KeepsOff(entry.OurName, file.Path)
}

// A draft is our entry while it is being written. It keeps its first error.
type draft struct {
	client
	launch entry.Launch
	doc    *jsonfile.Doc
	parent []any    // where the client keeps the command
	passed []string // the variables that it newly has the client hand on
	err    error
}

func (d *draft) value() gjson.Result { return gjson.ParseBytes(d.doc.JSON()) }

func (d *draft) set(value any, path ...any) { d.err = cmp.Or(d.err, d.doc.Set(value, path...)) }

// setLaunch sets a field that stands beside the command.
func (d *draft) setLaunch(value any, path ...any) { d.set(value, slices.Concat(d.parent, path)...) }

// newDraft spells l for c, with what the upstreams need. Fields that the user or
// the client added to our entry in file, such as approvals, are kept.
func (c client) newDraft(file *serverlist.File, l entry.Launch, n needs) *draft {
	var current gjson.Result
	if _, ours := entry.OurLaunch(file); ours {
		current = file.Get(entry.OurName)
	}
	d := &draft{client: c, launch: l}
	d.doc, _ = jsonfile.Parse([]byte(cmp.Or(current.Raw, c.Entry, "{}"))) // each of these is JSON
	l, d.err = c.spell(l)
	if current.Get("transport").IsObject() {
		d.parent = []any{"transport"}
	}
	if c.ArgsInline {
		d.setLaunch(l.Words(), "command")
	} else {
		d.setLaunch(l.Command, cmp.Or(c.CommandKey, "command"))
		d.setLaunch(l.Args, "args")
	}
	if c.PassBy == catalog.PassByList && c.OS == "linux" && !current.Exists() {
		d.set(sessionVariables, catalog.PassByList)
	}
	d.pass(c.variablesToPass(d.value(), n))
	if wanted := c.limitFor(file, n); wanted > 0 {
		d.set(int64(wanted/c.CallLimit().Unit), serverlist.Path(strings.Split(c.limitPath(file), "."))...)
	}
	// The client's start limit covers our first list of tools, for which upstreams may have to start.
	const usualStart = 30
	if field := c.Limit.StartField; field != "" && n.start.Seconds() > max(current.Get(field).Float(), usualStart) {
		d.set(int64(n.start.Seconds()), field)
	}
	return d
}

// pass has the client hand on variables, and the gateway keep them from the upstreams that do not name them.
func (d *draft) pass(names []string) {
	if len(names) == 0 {
		return
	}
	d.passed = names
	for _, name := range names {
		if d.PassBy == catalog.PassByList {
			d.err = cmp.Or(d.err, d.doc.Append(name, catalog.PassByList))
		} else {
			d.setLaunch(fmt.Sprintf(d.PassBy, name), "env", name)
		}
	}
	private := strings.FieldsFunc(entry.Env(d.value()).Get(proc.PrivateEnv).Str, func(r rune) bool { return r == ',' })
	d.setLaunch(strings.Join(entry.Union(private, names), ","), "env", proc.PrivateEnv)
}

func (d *draft) putIn(file *edit.File) error {
	if d.ApprovesVariables && len(d.passed) > 0 {
		file.Note("%s fills in only the variables that you have approved. Approve %s there.", d.Name,
			strings.Join(d.passed, ", "))
	}
	file.Record.Args = d.launch.Args
	return cmp.Or(d.err, file.Put(entry.OurName, d.doc.JSON()))
}

// Snippet returns our entry as text to paste: in the form of the client with
// that id, or for an empty id in the form that most other clients read.
func (m *Manager) Snippet(id, profile string) (string, error) {
	c, unknown := m.find(id)
	if id == "" {
		c.Client = catalog.Other
	} else if unknown != nil {
		return "", unknown
	}
	b, err := m.begin(context.Background(), nil, Options{Profile: &profile}, prepare)
	if err != nil {
		return "", err
	}
	empty, _ := serverlist.Parse(c.Layout, nil) // which holds nothing that could be wrong
	l := (&job{client: c, batch: b}).newLaunch(entry.Launch{})
	d := c.newDraft(empty, l, needsOf(b.snapshot(), l))
	file, err := empty.With(entry.OurName, d.doc.JSON())
	if err := cmp.Or(d.err, err); err != nil {
		return "", err
	}
	return string(file.Bytes()), nil
}
