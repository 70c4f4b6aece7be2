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
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/shell"
	"toolfunnel/mcp/oauth"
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
	Era         string `json:"era,omitempty"` // "legacy", "modern", or empty to find out
	CAFile      string `json:"caFile,omitempty"`
	OAuth       string `json:"oauth,omitempty"` // as JSON
	Isolated    bool   `json:"isolated,omitempty"`
	// The times are in seconds. A limit that is left out has its default.
	Timeout       float64  `json:"timeout,omitempty"`
	IdleStop      *float64 `json:"idleStop"`
	MaxConcurrent float64  `json:"maxConcurrent,omitempty"`
	Base          string   `json:"base"` // as in ToolDraft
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

func upstreamDraftOf(u *home.Upstream) UpstreamDraft {
	draft := UpstreamDraft{
		ID: u.ID, Description: u.Description, Transport: u.Kind(), Command: commandLine(u), Env: pairsOf(u.Env),
		Cwd: u.Cwd, URL: u.URL, Headers: pairsOf(u.Headers), Project: u.Project, CAFile: u.CAFile,
		Isolated: u.InheritEnv != nil && !*u.InheritEnv, Timeout: u.TimeoutMs / 1000, IdleStop: u.IdleStopSeconds,
		MaxConcurrent: float64(u.MaxConcurrent), Base: base[home.Upstream]{Entry: *u}.String(),
	}
	switch {
	case u.LegacyPin:
		draft.Era = "legacy"
	case u.ModernOnly:
		draft.Era = "modern"
	}
	if u.OAuth != nil {
		draft.OAuth = rawjson.Indent(rawjson.Marshal(u.OAuth))
	}
	return draft
}

// Draft opens an upstream for editing.
func (u *Upstreams) Draft(id string) (UpstreamDraft, error) {
	entry, err := u.ops.Upstream(u.ctx, id)
	return upstreamDraftOf(&entry), err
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
	was := upstreamDraftOf(&entry)
	entry.ID = strings.TrimSpace(d.ID)
	entry.Description = d.Description
	entry.Project = strings.TrimSpace(d.Project)
	entry.TimeoutMs = d.Timeout * 1000
	entry.IdleStopSeconds = d.IdleStop
	entry.LegacyPin = d.Era == "legacy"
	entry.ModernOnly = d.Era == "modern"
	entry.CAFile = strings.TrimSpace(d.CAFile)
	entry.MaxConcurrent = int(d.MaxConcurrent)
	if float64(entry.MaxConcurrent) != d.MaxConcurrent {
		return entry, problem.InField("maxConcurrent", "the calls at once must be a whole number")
	}
	if d.Transport != was.Transport {
		entry.Transport = d.Transport
	}
	if d.Isolated != was.Isolated {
		entry.InheritEnv = new(!d.Isolated)
	}
	if d.OAuth != was.OAuth {
		entry.OAuth, err = oauth.ParseSettings(d.OAuth)
	}
	if err := cmp.Or(d.applyLaunch(&entry), err); err != nil {
		return entry, err
	}
	return entry, entry.Validate()
}

// applyLaunch sets the fields of the draft's transport, and empties those of the other.
func (d UpstreamDraft) applyLaunch(u *home.Upstream) (err error) {
	if d.Transport != home.Stdio {
		u.Command = ""
		u.Args = nil
		u.Env = nil
		u.Cwd = ""
		u.Share = false
		u.URL = strings.TrimSpace(d.URL)
		u.Headers, err = valuesOf("headers", d.Headers)
		return err
	}
	if d.Command != commandLine(u) {
		words, err := shell.Split(d.Command)
		if err != nil {
			return problem.Of(err).WithField("command")
		}
		u.Command = ""
		u.Args = nil
		if len(words) > 0 {
			u.Command = words[0]
			u.Args = append(u.Args, words[1:]...)
		}
	}
	u.URL = ""
	u.Headers = nil
	u.Cwd = strings.TrimSpace(d.Cwd)
	u.Env, err = valuesOf("env", d.Env)
	return err
}

// Paste adds the servers in a README's snippet, or with dryRun says what that would do.
func (u *Upstreams) Paste(snippet, name string, dryRun bool) ([]*clients.Server, error) {
	servers, err := u.manager.AddPasted(u.ctx, u.ops, snippet, strings.TrimSpace(name), dryRun)
	if dryRun {
		return servers, err
	}
	return servers, u.changed(err)
}
