package health

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
)

// FailuresDir holds a file for each hook whose last run failed.
const FailuresDir = "run/failures"

// HookFailed is the problem of a hook that broke on a real call.
const HookFailed problem.Code = "hook-failed"

const (
	// ruleFailureLifetime bounds the report of a rule, whose successes other gateways do not record.
	ruleFailureLifetime = time.Hour
	// rewriteInterval keeps a hook that fails on every call from costing a write for each.
	rewriteInterval = 10 * time.Second
)

// failure is a hook's last run.
type failure struct {
	Version string    `json:"version"` // of the hook, so that an edit voids this
	Time    time.Time `json:"time"`
	Tool    string    `json:"tool"`
	Reason  string    `json:"reason"`
	Stderr  string    `json:"stderr"`
}

func failurePath(h *home.Home, id string) string {
	return h.Path(FailuresDir + "/" + home.Key(id) + ".json")
}

func versionOf(set *hooks.Set, hook *hooks.Hook) string {
	var stamps []home.Stamp
	for _, script := range ops.HookScripts(set, hook) {
		stamps = append(stamps, home.StampOf(script))
	}
	return home.Key(hook.Command, hook.Args, hook.Cwd, hook.When, hook.Timeout, fmt.Sprint(stamps))
}

func lastFailure(h *home.Home, set *hooks.Set, hook *hooks.Hook) (last failure, stands bool) {
	data, err := os.ReadFile(failurePath(h, hook.ID))
	if err != nil || rawjson.Unmarshal(data, &last) != nil {
		return last, false
	}
	return last, last.Version == versionOf(set, hook) && (!hook.IsRule() || time.Since(last.Time) < ruleFailureLifetime)
}

// Recorder keeps the failures of hooks on disk, where every process of the home can read them.
type Recorder struct {
	Home *home.Home

	brokenRules sync.Map // a tool's name to the id of the rule that could not judge its last call
}

// Called is for a gateway's Observer. A call that only rules have passed costs it one look-up in memory.
func (r *Recorder) Called(record gate.Record) {
	if id, broke := r.brokenRules.Load(record.Tool); broke {
		if !slices.ContainsFunc(record.Commands, func(step hooks.Step) bool { return step.Hook == id }) {
			r.brokenRules.Delete(record.Tool)
			_ = os.Remove(failurePath(r.Home, id.(string))) // another gateway may have been first
		}
	}
	for _, step := range record.Commands {
		if step.Failed {
			r.keep(record, step)
		} else {
			_ = os.Remove(failurePath(r.Home, step.Hook)) // there seldom is one
		}
	}
}

func (r *Recorder) keep(record gate.Record, step hooks.Step) {
	set := r.Home.Snapshot().Hooks
	at := set.Index(step.Hook)
	if at < 0 {
		return
	}
	hook := set.Hooks[at]
	if hook.IsRule() {
		step.Stderr = "" // it quotes the argument that it could not read
		r.brokenRules.Store(record.Tool, hook.ID)
	}
	if last, stands := lastFailure(r.Home, set, hook); stands && time.Since(last.Time) < rewriteInterval {
		return
	}
	stderr := redact.Hide(step.Stderr, redact.Shapes(step.Stderr))
	now := failure{Version: versionOf(set, hook), Time: time.Now(), Tool: record.Tool, Reason: step.Reason, Stderr: stderr}
	// Probe reports a home that takes no writes.
	_ = jsonfile.WriteAtomic(failurePath(r.Home, hook.ID), rawjson.Marshal(now))
}

// Hook reports on one hook: why it cannot work or did not the last time, or else how it may miss its aim.
func (c *Checker) Hook(all *catalog.Catalog, hook *hooks.Hook) (r Report) {
	level, err := Problem, ops.HookProblem(all.Hooks, hook)
	if last, stands := lastFailure(c.Home, all.Hooks, hook); err == nil && stands {
		err = problem.New(HookFailed, "it failed on %s at %s (%s)", last.Tool, last.Time.Local().Format("15:04 on 2 Jan"),
			last.Reason).WithCure("correct it, or switch it off").WithStderr(last.Stderr)
		if hook.IsRule() {
			level = Warning // the call may have been at fault
			err = problem.Of(err).WithCure("a dry run of that call says why")
		}
	}
	r.addSwitched(hook.Enabled, level, "hook", hook.ID, err)
	for _, advice := range c.adviceOn(all, hook) {
		r.addSwitched(hook.Enabled || advice.Field == "enabled", Warning, "hook", hook.ID, advice)
	}
	return r
}

// IsAdvice reports whether a problem is of a hook that works, though probably not as it was meant to.
func IsAdvice(p *problem.Error) bool { return p.Code == hooks.Mistaken || p.Code == hooks.Doubtful }

// Known is the tools of a catalogue and the clients' ids, for a hook's advice.
func (c *Checker) Known(all *catalog.Catalog) hooks.Known {
	var listed []hooks.Tool
	arguments := map[hooks.Tool][]string{}
	for _, tool := range all.Tools {
		listed = append(listed, tool.Names)
		arguments[tool.Names] = tool.ArgumentNames()
	}
	for name, declared := range gate.ClientArguments {
		tool := gate.ClientTool(name).Names
		listed = append(listed, tool)
		arguments[tool] = declared
	}
	known := ops.KnownTools(all.Snapshot, listed)
	for _, tool := range known.Tools[len(listed):] {
		arguments[tool] = gate.SubjectFields
	}
	known.Arguments = arguments
	known.Clients = c.ClientIDs
	return known
}

// adviceCache keeps the advice for one catalogue, since a matcher that matches nothing is tried on every tool.
type adviceCache struct {
	mu      sync.Mutex
	catalog *catalog.Catalog
	known   hooks.Known
	byHook  map[*hooks.Hook][]*problem.Error
}

func (c *Checker) adviceOn(all *catalog.Catalog, hook *hooks.Hook) []*problem.Error {
	a := &c.advice
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.catalog != all {
		a.catalog = all
		a.known = c.Known(all)
		a.byHook = map[*hooks.Hook][]*problem.Error{}
	}
	if _, done := a.byHook[hook]; !done && all.Err == nil {
		a.byHook[hook] = hook.Advice(a.known)
	}
	return a.byHook[hook]
}
