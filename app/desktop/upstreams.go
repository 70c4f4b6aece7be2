package desktop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"toolfunnel/app/link"
	"toolfunnel/app/references"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/pool"
)

// signInTimeout is how long the browser may take.
const signInTimeout = 10 * time.Minute

// Upstreams is the Upstreams tab.
type Upstreams struct{ *core }

// catalog is every tool of the home. It has upstreams that nobody has listed yet listed in the background.
func (c *core) catalog() *catalog.Catalog {
	all := c.local.Catalog()
	if len(all.Unlisted) == 0 {
		go c.local.Survey(c.ctx) // it renews listings that are a day old
	}
	for _, m := range all.Unlisted {
		stoppedAs, _ := c.stopped.Load(m.Config().ID)
		if stoppedAs != m && m.Status().State == pool.Stopped && !all.Settings.Paused {
			m.Relist()
		}
	}
	return all
}

// adoptListings makes the app's catalogue what any gateway has last seen.
func (c *core) adoptListings() {
	for _, m := range c.local.Catalog().Members {
		m.Adopt()
	}
}

func (c *core) member(id string) *pool.Member { return pool.Find(c.local.Catalog().Members, id) }

// UpstreamRow is an upstream across all gateways. It holds no secret.
type UpstreamRow struct {
	ID          string `json:"id" page:"raw"`
	Description string `json:"description"`
	Launch      string `json:"launch"` // its command line or URL
	Project     string `json:"project"`
	Enabled     bool   `json:"enabled"`
	Wrapped     bool   `json:"wrapped"`
	Untrusted   bool   `json:"untrusted"`
	Hold        bool   `json:"hold"`
	Local       bool   `json:"local"`
	Share       bool   `json:"share"`
	Copies      int    `json:"copies"` // that run, if sharing would make them fewer
	State       string `json:"state"`  // as in health.Upstream
	Tools       int    `json:"tools"`
	Unreviewed  int    `json:"unreviewed"`
	CanSignIn   bool   `json:"canSignIn"`
	SignedIn    bool   `json:"signedIn"`
	// InPlace is how clients run it themselves. With OnlyInPlace, the funnel does not have it.
	InPlace     []ops.Placement `json:"inPlace"`
	OnlyInPlace bool            `json:"onlyInPlace"`
	Eager       bool            `json:"eager"`
}

// List reports on every upstream.
func (u *Upstreams) List() []UpstreamRow {
	all := u.catalog()
	states := u.health.Upstreams(all)
	placements := *u.placements.Load()
	var rows []UpstreamRow
	for _, entry := range all.Servers.Upstreams {
		masked := entry.Masked()
		changes, _ := u.health.Changes(entry.ID) // the findings have the error
		row := UpstreamRow{
			ID: entry.ID, Description: entry.Description, Project: entry.Project, Enabled: entry.IsEnabled(),
			Launch:  cmp.Or(commandLine(masked), masked.URL),
			Wrapped: all.State.Wrapped == entry.ID, Hold: entry.HoldChanged,
			Untrusted: entry.Untrusted != nil && *entry.Untrusted, Unreviewed: len(changes),
			State: states[entry.ID].State, Tools: states[entry.ID].Tools, CanSignIn: entry.TakesSignIn() == nil,
			Local: entry.Kind() == home.Stdio || entry.IsInPlace(), Share: entry.Share,
			InPlace: placements[entry.ID], OnlyInPlace: entry.IsInPlace(), Eager: entry.Eager,
		}
		if offer, spare := offerOf(entry, states[entry.ID].Instances); len(spare) > 0 {
			row.Copies = offer.Copies
		}
		row.SignedIn = row.CanSignIn && u.ops.SignedIn(entry.ID) && row.State != pool.SignIn
		rows = append(rows, row)
	}
	return rows
}

// Instance is an upstream as one client has it started, or as several share it.
type Instance struct {
	Client     string    `json:"client"`
	ProjectDir string    `json:"projectDir"`
	State      string    `json:"state"`
	Shared     bool      `json:"shared"`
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
	var instances []Instance
	for _, i := range health.Instances(id, u.hub.Clients()) {
		isSameProcess := func(row Instance) bool { return len(row.Processes) > 0 && row.Processes[0].PID == i.PID }
		if at := slices.IndexFunc(instances, isSameProcess); at >= 0 && i.Host != 0 {
			instances[at].Client += ", " + clientName(i.Client.Name)
			if instances[at].ProjectDir != i.Client.ProjectDir {
				instances[at].ProjectDir = ""
			}
		} else if !i.Cached || i.State != pool.Failed {
			instances = append(instances, Instance{
				Client: clientName(i.Client.Name), ProjectDir: i.Client.ProjectDir, State: i.State,
				Shared: i.Host != 0, Stderr: i.Stderr, Processes: u.toolkit.processTree(i.PID),
			})
		}
	}
	return instances
}

// Refresh has every gateway report again, for its upstreams' latest stderr.
func (u *Upstreams) Refresh() { go link.Running(u.home.Dir) }

// Enable switches an upstream.
func (u *Upstreams) Enable(id string, on bool) error {
	_, err := u.ops.EnableUpstream(u.ctx, id, on)
	return u.changed(err)
}

// Remove deletes an upstream with its curated tools and pins.
func (u *Upstreams) Remove(id string, dryRun bool) ([]string, error) {
	return u.write(dryRun, func(o ops.Ops) error {
		_, err := references.RemoveUpstream(u.ctx, o, id)
		return err
	})
}

// KeptFiles is the folder with what a removed upstream had written, or "".
func (u *Upstreams) KeptFiles(id string) string { return u.ops.KeptFiles(id) }

// DeleteFiles deletes that folder.
func (u *Upstreams) DeleteFiles(id string) error { return u.ops.DeleteFiles(u.ctx, id) }

// Rename gives an upstream another id.
func (u *Upstreams) Rename(id, to string, dryRun bool) ([]string, error) {
	return u.write(dryRun, func(o ops.Ops) error { return references.RenameUpstream(u.ctx, o, id, to) })
}

// Stop ends an upstream's processes in every gateway. Its next call starts it again.
func (u *Upstreams) Stop(id string) {
	u.stopped.Store(id, u.member(id))
	u.stopUpstream(id)
}

// Restart starts an upstream anew wherever it runs or has failed, or else in the app.
func (u *Upstreams) Restart(id string) error {
	if err := u.unlessPaused(); err != nil {
		return err
	}
	if m := u.member(id); m != nil && len(health.Instances(id, u.hub.Clients())) == 0 {
		m.Warm()
	} else {
		u.restart(id)
	}
	return nil
}

// SetHold decides whether changed and new tools are refused until they are reviewed.
func (u *Upstreams) SetHold(id string, hold bool) ([]string, error) {
	return u.edit(id, func(entry *home.Upstream) { entry.HoldChanged = hold })
}

// SetEager decides whether a server in place starts with its client.
func (u *Upstreams) SetEager(id string, eager bool) ([]string, error) {
	return u.edit(id, func(entry *home.Upstream) { entry.Eager = eager })
}

// SetUntrusted has an upstream's results count as the open world's, or else leaves that to its tools' hints.
func (u *Upstreams) SetUntrusted(id string, untrusted bool) ([]string, error) {
	return u.edit(id, func(entry *home.Upstream) {
		entry.Untrusted = nil
		if untrusted {
			entry.Untrusted = &untrusted
		}
	})
}

// edit changes an upstream's entry, and returns what follows from that.
func (u *Upstreams) edit(id string, change func(*home.Upstream)) ([]string, error) {
	before, err := u.ops.Upstream(u.ctx, id)
	if err != nil {
		return nil, err
	}
	after := before
	change(&after)
	return u.write(false, func(o ops.Ops) error { return o.UpdateUpstream(u.ctx, before, after) })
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
	pending, err := u.health.Changes(id)
	var changes []ToolChange
	for _, change := range pending {
		changes = append(changes, ToolChange{change.Tool, change.IsNew(), change.Diff(), change.Digest})
	}
	return changes, err
}

// Reviewed counts the changes that an acceptance has pinned, and those that still await review.
type Reviewed struct {
	Accepted int `json:"accepted"`
	Left     int `json:"left"`
}

// Accept pins the changes that the person has been shown.
func (u *Upstreams) Accept(id string, digests []string) (reviewed Reviewed, err error) {
	before, _ := u.health.Changes(id) // the write meets the same error
	if err := u.ops.AcceptChanges(u.ctx, id, digests); err != nil {
		return reviewed, err
	}
	u.adoptListings()
	after, err := u.health.Changes(id)
	return Reviewed{Accepted: max(len(before)-len(after), 0), Left: len(after)}, u.changed(err)
}

// SignIn opens the browser, as a job, and returns when the person has signed in there.
func (u *Upstreams) SignIn(job, id string) error {
	waiting, end := u.begin(job)
	defer end()
	ctx, cancel := context.WithTimeout(waiting, signInTimeout)
	defer cancel()
	err := u.ops.SignIn(ctx, id, projectDir(), u.toolkit.openURL)
	if waiting.Err() != nil {
		return nil //nolint:nilerr // the person has cancelled
	}
	if err == nil {
		u.restart(id)
	}
	return u.changed(err)
}

// SignOut forgets the sign-in.
func (u *Upstreams) SignOut(id string) error {
	defer u.stopUpstream(id)
	return u.changed(u.ops.SignOut(id))
}

// Affected names the clients that a wrap of the whole home changes: those that
// have our entry, and any others that are connected with no wrap of their own.
func (u *Upstreams) Affected() []string {
	var names []string
	for _, client := range u.manager.List() {
		if isConnected(client) {
			names = append(names, client.Name)
		}
	}
	for _, client := range u.aiClients() {
		if name := client.Name + " (running)"; client.Wrap == "" && !slices.Contains(names, name) {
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
