package clients

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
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

// reachable lists the upstreams that a gateway started with l may call.
func reachable(snapshot *home.Snapshot, l entry.Launch) []*home.Upstream {
	profile, _ := snapshot.Settings.Profile(l.Flag(entry.ProfileFlag)) // the status names one that is unknown
	return only(snapshot.Servers.Upstreams, func(u *home.Upstream) bool {
		isFunnelled := u.IsEnabled() && !u.IsInPlace() && u.Problem == nil
		return isFunnelled && profile.Reaches(u.ID, snapshot.Servers.Expose) && cmp.Or(l.Flag(entry.WrapFlag), u.ID) == u.ID
	})
}

// needsOf also counts upstreams that are not in the snapshot yet.
func needsOf(snapshot *home.Snapshot, l entry.Launch, coming ...*home.Upstream) (n needs) {
	duration := func(ms float64) time.Duration { return time.Duration(min(ms, math.MaxInt32)) * time.Millisecond }
	for _, u := range append(reachable(snapshot, l), coming...) {
		variables, required := entry.VariablesIn(u, "env")
		n.variables = entry.Union(n.variables, variables)
		n.required = entry.Union(n.required, required)
		n.call = max(n.call, duration(u.CallTimeoutMs(l.Flag(entry.ClientFlag))))
		n.start = max(n.start, duration(u.StartTimeoutMs))
	}
	for _, tool := range snapshot.Register {
		n.call = max(n.call, duration(tool.Timeout*1000))
	}
	return n
}

// passes reports whether c, with this entry of ours, hands the gateway a variable.
func (c client) passes(ours gjson.Result, name string) bool {
	return c.Environment.Passes(name) || slices.Contains(entry.EnvNames(ours), name)
}

// variablesToPass lists what the upstreams need, and our entry could ask c for but does not.
func (c client) variablesToPass(ours gjson.Result, n needs) []string {
	return only(n.variables, func(name string) bool {
		// Some clients would pass an unset variable on as its own spelling.
		return c.PassBy != "" && !c.passes(ours, name) && (c.PassBy == catalog.PassByList || c.Getenv(name) != "")
	})
}

// limitPath is where our entry holds its limit for a call.
func (c client) limitPath(file *serverlist.File) string {
	isGrouped := file.Grouped() && !file.Root().Get(c.Layout.Key+"."+entry.OurName).Exists()
	if isGrouped {
		return "timeout.execution"
	}
	return c.CallLimit().Field
}

// limitIn is how long c waits for the gateway's answer, or 0 if that is not known.
func (c client) limitIn(file *serverlist.File) time.Duration {
	l := c.CallLimit()
	if own := file.Get(entry.OurName).Get(c.limitPath(file)); l.Field != "" && own.Exists() {
		return time.Duration(entry.Milliseconds(own, l.Unit)) * time.Millisecond
	}
	return c.usualLimit(file)
}

// usualLimit is how long c waits for a server whose entry sets no limit.
func (c client) usualLimit(file *serverlist.File) time.Duration {
	if path := c.Limit.Global; path != "" && file.Root().Get(path).Exists() {
		return time.Duration(entry.Milliseconds(file.Root().Get(path), time.Second)) * time.Millisecond
	}
	return c.CallLimit().Usual
}

// limitFor is the limit that our entry in file should have, or 0 if it can stay as it is.
func (c client) limitFor(file *serverlist.File, n needs) time.Duration {
	l := c.CallLimit()
	wanted := min(max(n.call, ourCallLimit)+timeToApprove, cmp.Or(l.Most, math.MaxInt32*time.Millisecond))
	if current := c.limitIn(file); l.Field == "" || current >= wanted || current >= catalog.Endless {
		return 0
	}
	return wanted
}
