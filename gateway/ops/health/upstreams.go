package health

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"toolfunnel/gateway"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// The states of an upstream beside package pool's.
const (
	Off     = "off"
	Crashed = "crashed"
)

// Unreviewed is the problem of an upstream whose changes await review.
const Unreviewed problem.Code = "unreviewed"

// Instance is an upstream as one client has it.
type Instance struct {
	Client gateway.ClientStatus
	pool.Status
}

// Upstream is how one upstream stands across all gateways.
type Upstream struct {
	State     string
	Problem   *problem.Error
	Tools     int
	Instances []Instance // those that are not stopped
}

// IsAIClient tells a client from the window and the command line.
func IsAIClient(client gateway.ClientStatus) bool {
	return client.Transport == "stdio" || client.Transport == "http"
}

// Upstreams reports on every upstream by its id.
func (c *Checker) Upstreams(all *catalog.Catalog) map[string]Upstream {
	clients := c.Clients()
	states := map[string]Upstream{}
	for _, entry := range all.Servers.Upstreams {
		own := pool.Status{State: pool.Stopped}
		if m := pool.Find(all.Members, entry.ID); m != nil {
			own = m.Status()
		}
		state := standing(entry, own, Instances(entry.ID, clients))
		if p := state.Problem; p != nil && p.Code == home.MissingSecret &&
			slices.Contains(c.Home.Secrets().Index().Stored(), p.Field) && own.Cached { // since that start
			state.State = pool.Stopped
			state.Problem = nil
		}
		states[entry.ID] = state
	}
	return states
}

// Instances are the copies of an upstream that clients have started, or tried to.
func Instances(id string, clients []gateway.ClientStatus) (instances []Instance) {
	for _, client := range clients {
		for _, status := range client.Upstreams {
			if status.ID == id && status.State != pool.Stopped {
				instances = append(instances, Instance{client, status})
			}
		}
	}
	return instances
}

// standing goes by what AI clients meet. Own, the checker's copy, counts where they say nothing.
func standing(entry *home.Upstream, own pool.Status, instances []Instance) Upstream {
	u := Upstream{Tools: own.Tools, Instances: instances}
	var theirs []pool.Status
	for _, instance := range instances {
		u.Tools = max(u.Tools, instance.Tools)
		// A client that has not tried it reports the failure in the cache, which own has too, as of now.
		if IsAIClient(instance.Client) && !instance.Cached || instance.Problem == nil {
			theirs = append(theirs, instance.Status)
		}
	}
	leading := own
	if own.Listed && own.State == pool.Failed && own.Problem.Code == home.MissingVariable {
		leading = pool.Status{State: pool.Stopped} // a client has the variable, or it would not be listed
	}
	for _, state := range []string{pool.Running, pool.Starting, pool.Failed, pool.SignIn} { // the last counts most
		if at := slices.IndexFunc(theirs, func(s pool.Status) bool { return s.State == state }); at >= 0 {
			leading = theirs[at]
		}
	}
	u.State = leading.State
	switch {
	case !entry.IsEnabled():
		u.State = Off
		u.Problem = problem.Of(entry.Problem)
	case entry.Problem != nil:
		u.State = pool.Failed
		u.Problem = problem.Of(entry.Problem)
		u.Problem.Code = problem.Invalid
	case u.State == pool.Failed || u.State == pool.SignIn:
		u.Problem = leading.Problem
		if u.Problem.Code == pool.Crashed {
			u.State = Crashed
		}
	}
	return u
}

func (c *Checker) checkUpstreams(r *Report, all *catalog.Catalog, tried map[string]attempt) {
	states := c.Upstreams(all)
	for _, entry := range all.Servers.Upstreams {
		var err error
		level := Problem
		state := states[entry.ID]
		start, wasTried := tried[entry.ID]
		switch {
		case start.skipped:
			level = Warning
			err = problem.New(problem.Failed, "it was skipped before it answered")
		case problem.Is(start.err, home.MissingVariable) && listings.Latest(c.Home, entry.ID).Listing != nil:
			level = Warning
			err = problem.New(home.MissingVariable, "it has worked for a client, but cannot be tried from here: %s",
				problem.Of(start.err).Message)
		case start.err != nil:
			err = start.err
		case state.Problem != nil && (!wasTried || failsForAClient(state)):
			err = state.Problem
		case cmp.Or(start.unshared, ownCopy(state)) != nil:
			level = Warning
			err = cmp.Or(start.unshared, ownCopy(state))
		}
		r.addSwitched(entry.IsEnabled(), level, "upstream", entry.ID, err)
		if err == nil && wasTried {
			(*r)[len(*r)-1].Detail = start.summary
		}
		if entry.IsEnabled() {
			c.checkPins(r, all, entry.ID)
		}
	}
	for _, row := range all.Servers.Expose {
		if _, err := all.Servers.Find(row.Upstream); err != nil {
			r.Add(Warning, "expose", row.Upstream, fmt.Errorf("the curated tool %s is left over: %w", row.Name(), err))
		}
	}
}

// ownCopy is why some client runs a copy of its own of an upstream that is to be shared, or nil.
func ownCopy(u Upstream) error {
	for _, i := range u.Instances {
		if i.Unshared != nil {
			return i.Unshared.WithAction(problem.Restart, i.ID)
		}
	}
	return nil
}

func failsForAClient(u Upstream) bool {
	return slices.ContainsFunc(u.Instances, func(i Instance) bool {
		return i.Problem == u.Problem && IsAIClient(i.Client)
	})
}

func (c *Checker) checkPins(r *Report, all *catalog.Catalog, id string) {
	known := c.reviews.of(c.Home, id)
	if known.err != nil {
		r.Add(Problem, "pins", id, known.err)
	} else if len(known.changes) > 0 {
		r.Add(Warning, "pins", id, problem.New(Unreviewed, "it has new or changed definitions (%d)", len(known.changes)).
			WithAction(problem.Review, id))
	}
	for _, row := range all.Servers.Expose {
		if row.Upstream == id && row.IsEnabled() && known.listed && !hasTool(all, known, row) {
			r.Add(Warning, "expose", id, problem.New(problem.NotFound,
				"it has no tool %q to list, and the name %s stays taken for that", row.Tool, row.Name()).
				WithAction(problem.Unexpose, id, row.Tool))
		}
	}
}

// hasTool goes by an upstream's last listing where there is one, since its pins outlast a tool that it drops.
func hasTool(all *catalog.Catalog, known review, row home.Exposure) bool {
	if m := pool.Find(all.Members, row.Upstream); m != nil && m.Listing() != nil {
		return slices.ContainsFunc(m.Listing().Tools, func(tool rawjson.Object) bool { return tool.Text("name") == row.Tool })
	}
	return slices.Contains(known.tools, row.Tool)
}

// Changes returns what awaits review in an upstream.
func (c *Checker) Changes(id string) ([]pins.Change, error) {
	known := c.reviews.of(c.Home, id)
	return known.changes, known.err
}

// reviews remembers what the pins say, since an upstream's are as large as all its tools.
type reviews struct {
	mu    sync.Mutex
	known map[string]review
}

type review struct {
	stamp   home.Stamp
	changes []pins.Change
	tools   []string
	listed  bool
	err     error
}

func (r *reviews) of(h *home.Home, upstream string) review {
	r.mu.Lock()
	defer r.mu.Unlock()
	stamp := home.StampOf(pins.Path(h, upstream))
	known := r.known[upstream]
	if known.stamp != stamp {
		known.stamp = stamp
		known.changes, known.err = pins.Pending(h, upstream)
		known.tools, known.listed = pins.Names(h, upstream)
		if r.known == nil {
			r.known = map[string]review{}
		}
		r.known[upstream] = known
	}
	return known
}
