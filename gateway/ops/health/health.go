// Package health is the one account of what is wrong with a home, from its files and from
// what its gateways have seen. `doctor`, `status`, the window and the tray all read it.
package health

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"toolfunnel/gateway"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/problem"
)

// The levels of a Finding.
const (
	OK      = "ok"
	Warning = "warning"
	Problem = "problem"
)

// Finding is the outcome of one check.
type Finding struct {
	Level   string `json:"level"`
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	// Detail is Problem as one text, or what a check that passed has seen.
	Detail  string         `json:"detail,omitempty"`
	Problem *problem.Error `json:"problem,omitempty"`
	// Off is set if the subject is switched off, so that the fault harms nothing now.
	Off bool `json:"off,omitempty"`
}

// Report is findings in the order of their checks.
type Report []Finding

// Add records a fault at the given level, or that all is well if err is nil.
func (r *Report) Add(level, kind, subject string, err error) {
	finding := Finding{Level: OK, Kind: kind, Subject: subject}
	if err != nil {
		finding = Finding{Level: level, Kind: kind, Subject: subject, Detail: err.Error(), Problem: problem.Of(err)}
	}
	*r = append(*r, finding)
}

// addSwitched is Add for something that may be switched off, in which case its fault is only a warning.
func (r *Report) addSwitched(on bool, level, kind, subject string, err error) {
	if !on {
		level = Warning
	}
	r.Add(level, kind, subject, err)
	(*r)[len(*r)-1].Off = !on && err != nil
}

// Faults are the findings that are not OK.
func (r Report) Faults() Report {
	return slices.DeleteFunc(append(Report{}, r...), func(f Finding) bool { return f.Level == OK })
}

// Count is the number of findings at a level.
func (r Report) Count(level string) int {
	return len(slices.DeleteFunc(slices.Clone(r), func(f Finding) bool { return f.Level != level }))
}

// Checker examines one home. It is safe for concurrent use.
type Checker struct {
	Home *home.Home
	// Catalog is a local client's, and so covers the whole home.
	Catalog func() *catalog.Catalog
	// Clients are those of every gateway that runs on the home.
	Clients func() []gateway.ClientStatus
	// ClientIDs are those that a hook can be for.
	ClientIDs []string

	reviews reviews
	advice  adviceCache
}

// Look checks all that can be checked without starting anything.
func (c *Checker) Look() Report { return c.look(nil) }

func (c *Checker) look(tried map[string]attempt) (r Report) {
	all := c.Catalog()
	c.checkFiles(&r, all.Snapshot)
	c.checkSettings(&r, all.Snapshot)
	c.checkTokens(&r, all.Snapshot)
	c.checkHistory(&r, all.Snapshot)
	checkTools(&r, all.Snapshot)
	for _, t := range all.Tools {
		if t.Member != nil && t.Enabled && (t.Hot || t.Curated || tried != nil) && t.ListingProblem() != nil {
			r.Add(Warning, "tool", t.ID, t.ListingProblem())
		}
	}
	for _, hook := range all.Hooks.Hooks {
		r = append(r, c.Hook(all, hook)...)
	}
	c.checkUpstreams(&r, all, tried)
	c.checkInstalled(&r, all.Snapshot)
	return r
}

// Refusal says why a client that started now would have every call refused, or is nil.
func (c *Checker) Refusal() error {
	if len(c.Home.Snapshot().Broken) == 0 {
		return nil
	}
	fresh, err := home.Open(c.Home.Dir) // ours may hold good copies that a new gateway would not have
	if err != nil {
		return err
	}
	return fresh.Snapshot().PolicyUnknown()
}

func (c *Checker) checkFiles(r *Report, s *home.Snapshot) {
	refusal, _ := errors.AsType[*home.FileError](c.Refusal())
	for _, name := range s.SnapshotFiles() {
		var err error
		if at := slices.IndexFunc(s.Broken, func(e *home.FileError) bool { return e.Path == c.Home.Path(name) }); at >= 0 {
			err = withEffect(s.Broken[at], refusal != nil && refusal.Path == s.Broken[at].Path)
		}
		r.Add(Problem, "file", filepath.Base(name), err)
	}
	config, err := c.Home.Auth()
	if err == nil {
		err = config.Validate()
	}
	r.Add(Problem, "auth", filepath.Base(home.AuthFile), err)
	if s.Log.Enabled {
		r.Add(Problem, "log", "audit log", ops.LogProblem(s.LogPath()))
	}
}

func withEffect(broken *home.FileError, refuses bool) error {
	var effect string
	switch {
	case refuses:
		effect = ". Meanwhile a client that starts has every call refused"
	case broken.HasCopy:
		effect = ". Meanwhile its last good version applies"
	}
	fault := problem.Of(broken)
	fault.Message += effect
	return fault
}

// Paused is the problem of a home that is paused.
const Paused problem.Code = "paused"

func (c *Checker) checkSettings(r *Report, s *home.Snapshot) {
	for _, field := range s.Settings.Ignored {
		r.Add(Warning, "setting", field,
			problem.InField(field, "its value in %s has the wrong type, so the default is used", home.SettingsFile))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Settings.Profiles)) {
		profile, err := s.Settings.Profile(name)
		r.Add(Problem, "profile", name, err)
		if ops.ReachesNothing(profile) {
			r.Add(Warning, "profile", name, problem.New(problem.Invalid, "it names nothing, so its clients get no tools"))
		}
		for _, unknown := range ops.UnknownTools(c.Home, s, profile) {
			r.Add(Warning, "profile", name, unknown)
		}
	}
	for _, client := range c.Clients() {
		_, exists := s.Settings.Profiles[client.Profile]
		if client.Profile != "" && !exists && s.Unread(home.SettingsFile) == nil {
			r.Add(Problem, "profile", client.Profile, problem.New(problem.NotFound,
				"%.60s was started with this profile, which is gone, and so has no tools", client.Name).
				WithCure("restart it if the profile was renamed").WithAction(problem.SetProfile, client.Profile))
		}
	}
	if s.Settings.Paused {
		r.Add(Warning, "pause", "paused", problem.New(Paused, "every call is refused").WithAction(problem.Resume))
	}
	if s.State.Wrapped != "" && s.PolicyUnknown() == nil {
		scope := catalog.NewScope(s, catalog.Request{Wrap: s.State.Wrapped, Everything: true})
		r.Add(Problem, "wrap", s.State.Wrapped, scope.Err)
	}
}

func checkTools(r *Report, s *home.Snapshot) {
	for _, t := range catalog.Build(&catalog.Scope{Snapshot: s}, nil).Tools {
		level, err := Problem, ops.ToolProblem(s, t.Entry)
		if err == nil && t.Builtin == nil {
			level = Warning
			err = ops.HeaderProblem(s, t.Entry)
			if unread := t.SchemaProblem(); unread != nil {
				err = problem.InField("inputSchema", "%w", unread)
			}
		}
		r.addSwitched(t.Enabled, level, "tool", t.ID, err)
	}
	for i, entry := range s.Register {
		if entry.ID == "" {
			r.Add(Problem, "file", filepath.Base(home.RegisterFile), fmt.Errorf("its entry %d: %w", i+1, entry.Problem))
		}
	}
}

func checkWritable(dir string) error {
	probe, err := os.CreateTemp(dir, ".probe-*")
	if err != nil {
		return fmt.Errorf("it cannot be written, so nothing can be changed or cached: %w", err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// checkHistory tries the file, and asks the gateways, since only a write finds a full disk.
func (c *Checker) checkHistory(r *Report, s *home.Snapshot) {
	if !s.Settings.History.Enabled {
		return
	}
	err := history.Check(context.Background(), c.Home)
	for _, client := range c.Clients() {
		if err == nil && client.History != nil {
			err = client.History
		}
	}
	r.Add(Problem, "history", "history", err)
}
