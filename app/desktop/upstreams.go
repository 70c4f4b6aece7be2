package desktop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/visible"
)

// signInLimit is how long the browser may take.
const signInLimit = 10 * time.Minute

// Upstreams is the Upstreams tab.
type Upstreams struct {
	*core
	signIn latest
}

// catalog is every tool of the home. It has upstreams that nobody has listed yet listed in the background.
func (c *core) catalog() *catalog.Catalog {
	all := c.local.Catalog()
	if len(all.Unlisted) == 0 {
		go c.local.Survey(c.ctx) // it renews listings that are a day old
	}
	for _, m := range all.Unlisted {
		if m.Status().State == pool.Stopped {
			c.relist(m)
		}
	}
	return all
}

// relist starts an upstream only to learn its tools, so that the app keeps no process that it does not use.
func (c *core) relist(m *pool.Member) {
	if !c.home.Snapshot().Settings.Paused && !m.Running() {
		m.Relist()
	}
}

func (c *core) member(id string) *pool.Member {
	for _, m := range c.local.Catalog().Members {
		if m.Config().ID == id {
			return m
		}
	}
	return nil
}

// UpstreamRow is an upstream across all gateways. It holds no secret.
type UpstreamRow struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	Launch      string `json:"launch"` // its command line or URL
	Project     string `json:"project"`
	Enabled     bool   `json:"enabled"`
	Wrapped     bool   `json:"wrapped"`
	Hold        bool   `json:"hold"`
	// State is one of package pool's, or "off".
	State string `json:"state"`
	Error string `json:"error"`
	// Cure is the one action that Error calls for: "edit", "secret", "sign-in" or "retry".
	Cure       string `json:"cure"`
	Secret     string `json:"secret"` // the one to set, for the cure "secret"
	Tools      int    `json:"tools"`
	Unreviewed int    `json:"unreviewed"`
	CanSignIn  bool   `json:"canSignIn"`
	SignedIn   bool   `json:"signedIn"`
}

// List reports on every upstream.
func (u *Upstreams) List() []UpstreamRow {
	all := u.catalog()
	states := liveStates(u.hub.Clients())
	rows := []UpstreamRow{}
	for _, entry := range all.Servers.Upstreams {
		masked := entry.Masked()
		leading := leadingState(states[entry.ID])
		changes, unreadable := u.reviews.pending(u.home, entry.ID)
		row := UpstreamRow{
			ID: entry.ID, Description: entry.Description, Project: entry.Project, Enabled: entry.IsEnabled(),
			Launch:  visible.Text(cmp.Or(strings.TrimSpace(masked.Command+" "+strings.Join(masked.Args, " ")), masked.URL)),
			Wrapped: all.State.Wrapped == entry.ID, Hold: entry.HoldChanged, Unreviewed: len(changes),
			State: leading.State, Error: message(unreadable), CanSignIn: entry.TakesSignIn() == nil,
		}
		for _, i := range states[entry.ID] {
			row.Tools = max(row.Tools, i.Tools)
		}
		row.SignedIn = row.CanSignIn && u.ops.SignedIn(entry.ID) && leading.State != pool.SignIn
		switch {
		case !row.Enabled:
			row.State = "off"
		case entry.Problem != nil:
			row.State = pool.Failed
			row.Error = message(entry.Problem)
			row.Cure = "edit"
		case row.State == pool.SignIn:
			row.Error = "It needs you to sign in."
			row.Cure = "sign-in"
		case row.State == pool.Failed:
			row.Error = visible.Text(leading.Problem.Error())
			row.Cure, row.Secret = cureFor(entry, row.Error)
		}
		rows = append(rows, row)
	}
	return rows
}

// cureFor goes by the failure's words, which is all that the link carries of it.
func cureFor(entry *home.Upstream, failure string) (cure, secret string) {
	entry.MapText(func(_, _, text string) string {
		return home.ReplaceVariables(text, func(variable string) (string, bool) {
			name, isSecret := strings.CutPrefix(variable, "secret:")
			if isSecret && strings.Contains(failure, "secrets set "+name+"`") {
				secret = name
			}
			return "", false
		})
	})
	switch {
	case secret != "":
		return "secret", secret
	case strings.Contains(failure, "correct its path") || strings.Contains(failure, "not found on PATH"):
		return "edit", ""
	}
	return "retry", ""
}

// Instance is an upstream as one client has it started.
type Instance struct {
	Client     string    `json:"client"`
	ProjectDir string    `json:"projectDir"`
	State      string    `json:"state"`
	Stderr     string    `json:"stderr"`
	Processes  []Process `json:"processes"`
}

// Process is one of an upstream's processes.
type Process struct {
	PID    int    `json:"pid"`
	Name   string `json:"name"`
	Memory uint64 `json:"memory"` // resident, in bytes
}

// Instances reports on an upstream in each gateway where it is not stopped.
func (u *Upstreams) Instances(id string) []Instance {
	instances := []Instance{}
	for _, i := range liveStates(u.hub.Clients())[id] {
		if i.State != pool.Stopped {
			instances = append(instances, Instance{
				Client: clientName(i.client.Name), ProjectDir: i.client.ProjectDir, State: i.State,
				Stderr: visible.Text(strings.ReplaceAll(i.Stderr, "\r\n", "\n")), Processes: u.shell.processTree(i.PID),
			})
		}
	}
	return instances
}

// Refresh has every gateway report again, for its upstreams' latest stderr.
func (u *Upstreams) Refresh() { u.hub.Refresh() }

// Enable switches an upstream.
func (u *Upstreams) Enable(id string, on bool) error {
	_, err := u.ops.EnableUpstream(u.ctx, id, on)
	return u.changed(err)
}

// Remove deletes an upstream with its curated tools and pins.
func (u *Upstreams) Remove(id string) error {
	_, err := u.ops.RemoveUpstream(u.ctx, id)
	return u.changed(err)
}

// Stop ends an upstream's processes in every gateway. Its next call starts it again.
func (u *Upstreams) Stop(id string) { u.hub.StopUpstream(id, false) }

// Restart starts an upstream anew wherever it runs or has failed, or else in the app.
func (u *Upstreams) Restart(id string) error {
	if u.home.Snapshot().Settings.Paused {
		return errors.New("nothing starts while ToolFunnel is paused: resume it first")
	}
	if m := u.member(id); m != nil && leadingState(liveStates(u.hub.Clients())[id]).State == pool.Stopped {
		m.Warm()
	} else {
		u.hub.StopUpstream(id, true)
	}
	return nil
}

// SetHold decides whether changed and new tools are refused until they are reviewed.
func (u *Upstreams) SetHold(id string, hold bool) error {
	before, err := u.home.Snapshot().Servers.Find(id)
	if err != nil {
		return err
	}
	after := *before
	after.HoldChanged = hold
	return u.changed(u.ops.UpdateUpstream(u.ctx, *before, after))
}

// ToolChange is a tool that awaits review.
type ToolChange struct {
	Tool   string `json:"tool"`
	IsNew  bool   `json:"isNew"`
	Diff   string `json:"diff"`
	Digest string `json:"digest"`
}

// Changes returns those of an upstream's tools that differ from their pins.
func (u *Upstreams) Changes(id string) ([]ToolChange, error) {
	pending, err := u.reviews.pending(u.home, id)
	changes := []ToolChange{}
	for _, change := range pending {
		changes = append(changes, ToolChange{
			visible.Text(change.Tool), change.IsNew(), visible.Text(change.Diff()), change.Digest,
		})
	}
	return changes, err
}

// Accept pins the changes that the person has been shown.
func (u *Upstreams) Accept(id string, digests []string) error {
	err := u.ops.AcceptChanges(u.ctx, id, digests)
	if m := u.member(id); m != nil && err == nil {
		u.relist(m) // another gateway may be the one that saw them
	}
	return u.changed(err)
}

// UpstreamTool is one of an upstream's tools, for curating.
type UpstreamTool struct {
	Row      ToolRow `json:"row"`
	Original string  `json:"original"`
}

// Tools lists an upstream's tools.
func (u *Upstreams) Tools(id string) []UpstreamTool {
	all, found := u.local.Catalog(), []UpstreamTool{}
	for _, tool := range all.Tools {
		if tool.Member != nil && tool.Names.Upstream == id {
			found = append(found, UpstreamTool{toolRow(all, tool), tool.Names.Original})
		}
	}
	return found
}

// SignIn opens the browser, and returns when the person has signed in there.
func (u *Upstreams) SignIn(id string) error {
	ctx, cancel := context.WithTimeout(u.signIn.begin(u.ctx), signInLimit)
	defer cancel()
	switch err := u.ops.SignIn(ctx, id, projectDir(), u.shell.openURL); {
	case errors.Is(ctx.Err(), context.Canceled):
		return nil
	case err != nil:
		return err
	}
	u.hub.StopUpstream(id, true)
	return u.changed(nil)
}

// CancelSignIn stops waiting for the browser.
func (u *Upstreams) CancelSignIn() { u.signIn.begin(u.ctx) }

// SignOut forgets the sign-in.
func (u *Upstreams) SignOut(id string) error {
	defer u.hub.StopUpstream(id, false)
	return u.changed(u.ops.SignOut(id))
}

// Affected names the clients that a wrap of the whole home changes: those that
// have our entry, and any others that are connected with no wrap of their own.
func (u *Upstreams) Affected() []string {
	names := []string{}
	for _, client := range u.manager.List() {
		if isConnected(client) {
			names = append(names, client.Name)
		}
	}
	for _, client := range u.hub.Clients() {
		name := clientName(client.Name) + " (running)"
		if isAIClient(client) && client.Wrap == "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Wrap makes every gateway on the home stand in for one upstream, under the given name or else its own.
func (u *Upstreams) Wrap(id, name string) error { return u.changed(u.ops.Wrap(u.ctx, id, name)) }

// Unwrap ends the wrap.
func (u *Upstreams) Unwrap() error {
	_, err := u.ops.Unwrap(u.ctx)
	return u.changed(err)
}
