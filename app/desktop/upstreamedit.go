package desktop

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"toolfunnel/app/clients"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/shell"
)

// UpstreamDraft is an upstream in the editor.
type UpstreamDraft struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	Transport   string `json:"transport"`
	Command     string `json:"command"` // with its arguments, as a shell would take them
	Env         []Pair `json:"env"`
	Cwd         string `json:"cwd"`
	URL         string `json:"url"`
	Headers     []Pair `json:"headers"`
	Project     string `json:"project"`
	Connection
	// The limits are in seconds. Nil is the default.
	Timeout       *float64 `json:"timeout"`
	IdleStop      *float64 `json:"idleStop"`
	MaxConcurrent *float64 `json:"maxConcurrent"` // nil is no limit
	Base          string   `json:"base"`          // as in ToolDraft
}

// Pair is a variable or a header.
type Pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func pairsOf(values home.Values) []Pair {
	var pairs []Pair
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, Pair{name, values[name]})
	}
	return pairs
}

func valuesOf(field string, pairs []Pair) (home.Values, error) {
	values := home.Values{}
	for _, pair := range pairs {
		name := strings.TrimSpace(pair.Name)
		switch _, repeated := values[name]; {
		case pair == Pair{}:
		case name == "":
			return nil, problem.InField(field, "a value has no name").WithCure("name it, or remove it")
		case repeated:
			return nil, problem.InField(field, "the name %s is there twice", name).WithCure("keep one")
		default:
			values[name] = pair.Value
		}
	}
	return values, nil
}

func commandLine(u *home.Upstream) string {
	if u.Command == "" {
		return ""
	}
	return shell.Join(append([]string{u.Command}, u.Args...))
}

// Draft opens an upstream for editing.
func (u *Upstreams) Draft(id string) (UpstreamDraft, error) {
	entry, err := u.ops.Upstream(u.ctx, id)
	if err != nil {
		return UpstreamDraft{}, err
	}
	draft := UpstreamDraft{
		ID: entry.ID, Description: entry.Description, Transport: entry.Kind(), Command: commandLine(&entry),
		Env: pairsOf(entry.Env), Cwd: entry.Cwd, URL: entry.URL, Headers: pairsOf(entry.Headers), Project: entry.Project,
		Connection: connectionOf(&entry),
		IdleStop:   entry.IdleStopSeconds, Base: base[home.Upstream]{Entry: entry}.String(),
	}
	if entry.TimeoutMs != 0 {
		draft.Timeout = new(entry.TimeoutMs / 1000)
	}
	if entry.MaxConcurrent != 0 {
		draft.MaxConcurrent = new(float64(entry.MaxConcurrent))
	}
	return draft, nil
}

// Save adds or updates an upstream. With useKeychain, its tokens and passwords go there, and the entry refers to them.
func (u *Upstreams) Save(draft UpstreamDraft, useKeychain, dryRun bool) ([]string, error) {
	opened, err := parseBase[home.Upstream](draft.Base)
	if err != nil {
		return nil, err
	}
	entry, err := draft.apply(opened.Entry)
	if err != nil {
		return nil, err
	}
	return u.write(dryRun, func(o ops.Ops) error {
		save := func(entry *home.Upstream) error {
			if draft.Base != "" {
				return o.UpdateUpstream(u.ctx, opened.Entry, *entry)
			}
			_, err := o.AddUpstream(u.ctx, *entry, nil)
			return err
		}
		if useKeychain {
			return o.WriteWithoutTokens(&entry, save)
		}
		return save(&entry)
	})
}

// apply returns entry with the draft's fields, and whatever else it had.
func (d UpstreamDraft) apply(entry home.Upstream) (_ home.Upstream, err error) {
	entry.ID = strings.TrimSpace(d.ID)
	entry.Description = d.Description
	entry.Project = strings.TrimSpace(d.Project)
	entry.TimeoutMs = 0
	entry.IdleStopSeconds = d.IdleStop
	if d.Timeout != nil {
		entry.TimeoutMs = *d.Timeout * 1000
	}
	entry.MaxConcurrent = 0
	if d.MaxConcurrent != nil {
		entry.MaxConcurrent = int(*d.MaxConcurrent)
		if float64(entry.MaxConcurrent) != *d.MaxConcurrent {
			return entry, problem.InField("maxConcurrent", "the calls at once must be a whole number")
		}
	}
	if d.Transport != entry.Kind() {
		entry.Transport = d.Transport
	}
	if d.Transport != home.Stdio {
		d.Command = ""
		entry.Share = false
	}
	if d.Command != commandLine(&entry) {
		words, err := shell.Split(d.Command)
		if err != nil {
			return entry, problem.Of(err).WithField("command")
		}
		entry.Command = ""
		entry.Args = nil
		if len(words) > 0 {
			entry.Command = words[0]
			entry.Args = append(entry.Args, words[1:]...)
		}
	}
	entry.Env = nil
	entry.Cwd = ""
	entry.URL = ""
	entry.Headers = nil
	if d.Transport == home.Stdio {
		entry.Cwd = strings.TrimSpace(d.Cwd)
		entry.Env, err = valuesOf("env", d.Env)
	} else {
		entry.URL = strings.TrimSpace(d.URL)
		entry.Headers, err = valuesOf("headers", d.Headers)
	}
	if err := cmp.Or(err, d.applyTo(&entry)); err != nil {
		return entry, err
	}
	return entry, entry.Validate()
}

// Paste adds the servers in a README's snippet, or with dryRun says what that would do.
func (u *Upstreams) Paste(snippet, name string, dryRun bool) ([]*clients.Server, error) {
	servers, err := u.manager.AddPasted(u.ctx, u.ops, snippet, strings.TrimSpace(name), dryRun)
	if dryRun {
		return servers, err
	}
	return servers, u.changed(err)
}
