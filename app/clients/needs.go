package clients

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/tools"
)

const (
	// ourCallLimit is that of an upstream or a script that sets none.
	ourCallLimit = tools.DefaultTimeout
	// timeToApprove is added, since a client's clock runs while the gate asks.
	timeToApprove = 5 * time.Minute
)

// needs is what the things behind the gateway require of a client's entry for it.
type needs struct {
	variables []string      // that upstreams take from the environment
	required  []string      // those without which one does not start
	call      time.Duration // the longest limit that is set for a call, or 0
	start     time.Duration // and for a start
}

// snapshot is the home as it is now.
func (m *Manager) snapshot() (*home.Snapshot, error) {
	h, err := home.Open(m.Home)
	if err != nil {
		return nil, err
	}
	return h.Snapshot(), nil
}

// reachable lists the upstreams that a gateway started with l may call.
func reachable(snapshot *home.Snapshot, l launch) []*home.Upstream {
	profile, _ := snapshot.Settings.Profile(l.flag(profileFlag)) // the status names one that is unknown
	return slices.DeleteFunc(slices.Clone(snapshot.Servers.Upstreams), func(u *home.Upstream) bool {
		inProfile := profile.Reaches(u.ID, snapshot.Servers.Expose)
		return !u.IsEnabled() || u.Problem != nil || !inProfile || cmp.Or(l.flag(wrapFlag), u.ID) != u.ID
	})
}

// needsOf also counts upstreams that are not in the snapshot yet.
func needsOf(snapshot *home.Snapshot, l launch, coming ...*home.Upstream) (n needs) {
	duration := func(ms float64) time.Duration { return time.Duration(min(ms, math.MaxInt32)) * time.Millisecond }
	for _, u := range append(reachable(snapshot, l), coming...) {
		variables, required := variablesIn(u, "env")
		n.variables = sorted(n.variables, variables)
		n.required = sorted(n.required, required)
		n.call = max(n.call, duration(u.TimeoutMs))
		n.start = max(n.start, duration(u.StartTimeoutMs))
	}
	for _, tool := range snapshot.Register {
		n.call = max(n.call, duration(tool.Timeout*1000))
	}
	return n
}

// passes reports whether c, with this entry of ours, hands the gateway a variable.
func passes(c *client, entry gjson.Result, name string) bool {
	return c.environment.passes(name) || slices.Contains(texts(entry.Get(passByList)), name) ||
		first(entry, envKeys...).Get(gjson.Escape(name)).Exists()
}

// variablesToPass lists what the upstreams need, and our entry could ask c for but does not.
func (m *Manager) variablesToPass(c *client, entry gjson.Result, n needs) []string {
	return slices.DeleteFunc(slices.Clone(n.variables), func(name string) bool {
		// Some clients would pass an unset variable on as its own spelling.
		return c.passBy == "" || passes(c, entry, name) || c.passBy != passByList && m.getenv(name) == ""
	})
}

// limitPath is where our entry holds its limit for a call.
func limitPath(c *client, file *serverlist.File) string {
	isGrouped := file.Grouped() && !file.Root().Get(c.layout.Key+"."+entryName).Exists()
	if isGrouped {
		return "timeout.execution"
	}
	return c.callLimit().field
}

// limitIn is how long c waits for the gateway's answer, or 0 if that is not known.
func limitIn(c *client, file *serverlist.File) time.Duration {
	l := c.callLimit()
	if own := file.Get(entryName).Get(limitPath(c, file)); l.field != "" && own.Exists() {
		return time.Duration(milliseconds(own, l.unit)) * time.Millisecond
	}
	if global := file.Root().Get(l.global); l.global != "" && global.Exists() {
		return time.Duration(milliseconds(global, time.Second)) * time.Millisecond
	}
	return l.usual
}

// limitFor is the limit that our entry in file should have, or 0 if it can stay as it is.
func limitFor(c *client, file *serverlist.File, n needs) time.Duration {
	l := c.callLimit()
	wanted := min(max(n.call, ourCallLimit)+timeToApprove, cmp.Or(l.most, math.MaxInt32*time.Millisecond))
	if current := limitIn(c, file); l.field == "" || current >= wanted || current >= endless {
		return 0
	}
	return wanted
}
