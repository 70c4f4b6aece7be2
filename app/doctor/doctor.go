// Package doctor checks a config home, and says how to fix what is wrong.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/pool"
	"toolfunnel/hooks"
	"toolfunnel/internal/proc"
	"toolfunnel/tools"
)

const (
	upstreamPatience = 60 * time.Second
	parallelStarts   = 8
)

// The levels of a Finding.
const (
	OK      = "ok"
	Warning = "warning"
	Problem = "problem"
)

// Finding is the outcome of one check. The detail of a fault holds its cure.
type Finding struct {
	Level   string `json:"level"`
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Detail  string `json:"detail,omitzero"`
}

// Report is findings in the order of their checks.
type Report []Finding

// Add records a fault at the given level, or that all is well if err is nil.
func (r *Report) Add(level, kind, subject string, err error) {
	if err == nil {
		*r = append(*r, Finding{Level: OK, Kind: kind, Subject: subject})
	} else {
		*r = append(*r, Finding{level, kind, subject, err.Error()})
	}
}

// Check looks at every file, tool, hook and requirement, and starts every enabled upstream once.
func Check(ctx context.Context, h *home.Home, projectDir string) (report Report) {
	s := h.Snapshot()
	report.checkFiles(h, s)
	for _, r := range s.Settings.Requires {
		report.Add(Problem, "requires", r.Command, CheckRequirement(ctx, r))
	}
	for _, t := range catalog.Build(&catalog.Scope{Snapshot: s}, nil).Tools {
		if err := ToolProblem(s, t.Entry); err != nil || t.SchemaProblem() == nil {
			report.Add(levelIf(t.Enabled), "tool", t.ID, err)
		} else {
			report.Add(Warning, "tool", t.ID,
				fmt.Errorf("its inputSchema is not enforced, since it cannot be read: %w", t.SchemaProblem()))
		}
	}
	for i, entry := range s.Register {
		if entry.ID == "" {
			report.Add(Problem, "tool", fmt.Sprint("entry ", i+1), entry.Problem)
		}
	}
	for _, hook := range s.Hooks.Hooks {
		report.Add(levelIf(hook.Enabled), "hook", hook.ID, HookProblem(s.Hooks, hook))
	}
	report.checkUpstreams(ctx, h, s, projectDir)
	return report
}

func levelIf(inUse bool) string {
	if inUse {
		return Problem
	}
	return Warning
}

func (r *Report) checkFiles(h *home.Home, s *home.Snapshot) {
	probe, err := os.CreateTemp(h.Dir, ".probe-*")
	if err == nil {
		err = errors.Join(probe.Close(), os.Remove(probe.Name()))
	} else {
		err = fmt.Errorf("it cannot be written, so nothing can be changed or cached: %w", err)
	}
	r.Add(Warning, "home", h.Dir, err)
	for _, name := range []string{
		home.SettingsFile, home.RegisterFile, home.ToolStateFile, home.ServersFile, home.ManifestFile, s.HookStateFile(),
		home.LogFile,
	} {
		var err error
		if at := slices.IndexFunc(s.Broken, func(e *home.FileError) bool { return e.Path == h.Path(name) }); at >= 0 {
			err = s.Broken[at]
		}
		r.Add(Problem, "file", filepath.Base(name), err)
	}
	config, err := h.Auth()
	if err == nil {
		err = config.Validate()
	}
	r.Add(Problem, "file", filepath.Base(home.AuthFile), err)
	for _, field := range s.Settings.Ignored {
		r.Add(Warning, "setting", field,
			errors.New("its value in toolfunnel.json has the wrong type, so the default is used"))
	}
	for name := range s.Settings.Profiles {
		_, err := s.Settings.Profile(name)
		r.Add(Problem, "profile", name, err)
	}
	if s.Settings.Paused {
		r.Add(Warning, "setting", "paused", errors.New("every call is refused: run `toolfunnel resume`"))
	}
	if s.State.Wrapped != "" && s.PolicyUnknown() == nil {
		r.Add(Problem, "wrap", s.State.Wrapped,
			catalog.NewScope(s, catalog.Request{Wrap: s.State.Wrapped, Everything: true}).Err)
	}
}

// ToolProblem says why a local tool cannot run, without running it.
func ToolProblem(s *home.Snapshot, entry *tools.Entry) error {
	switch {
	case entry.Problem != nil || entry.Mode == tools.Reference || entry.Builtin() != "":
		return entry.Problem
	case entry.Invoke.Type == "shell":
		return programProblem(proc.Program(entry.Invoke.Command), s.Dir)
	}
	command, err := entry.Command(s.Dir)
	if err != nil {
		return err
	}
	return programProblem(command.Program, "")
}

func programProblem(program, dir string) error {
	if program == "" {
		return nil
	}
	_, err := proc.Command{Program: program, Dir: dir}.Locate()
	return err
}

// HookProblem says why a hook cannot work, without running it.
func HookProblem(set *hooks.Set, hook *hooks.Hook) error {
	if err := hook.Problem(); err != nil || hook.IsRule() {
		return err
	}
	for _, text := range append([]string{hook.Command}, hook.Args...) {
		for _, rest := range strings.Split(text, hooks.DirToken)[1:] {
			name := strings.TrimLeft(rest, `"'`)
			end := strings.IndexAny(name, `"' ;|&)`)
			if end >= 0 && (name[end] != ' ' || !strings.Contains(text, `"`+hooks.DirToken+"/")) {
				name = name[:end]
			} else {
				name, _, _ = strings.Cut(name, `"`)
			}
			_, err := os.Stat(set.Dir + name)
			if err != nil && strings.HasPrefix(name, "/scripts/") && !strings.Contains(name, "$") {
				return fmt.Errorf("its script %s does not exist: create it, or disable the hook", filepath.Clean(set.Dir+name))
			}
		}
	}
	if hook.Args != nil && !strings.Contains(hook.Command, "${") {
		return programProblem(hook.Command, set.Home)
	}
	return programProblem(proc.Program(set.CommandLine(hook)), set.Home)
}

func (r *Report) checkUpstreams(ctx context.Context, h *home.Home, s *home.Snapshot, projectDir string) {
	findings := make([]Report, len(s.Servers.Upstreams))
	slots := make(chan struct{}, parallelStarts)
	var group sync.WaitGroup
	for i, u := range s.Servers.Upstreams {
		group.Go(func() {
			slots <- struct{}{}
			findings[i] = checkUpstream(ctx, h, s, u, projectDir)
			<-slots
		})
	}
	group.Wait()
	*r = append(*r, slices.Concat(findings...)...)
	for _, row := range s.Servers.Expose {
		if _, err := s.Servers.Find(row.Upstream); err != nil {
			r.Add(Warning, "expose", row.Name(), err)
		}
	}
}

func checkUpstream(
	ctx context.Context, h *home.Home, s *home.Snapshot, u *home.Upstream, projectDir string,
) (report Report) {
	if !u.IsEnabled() || s.Settings.Paused {
		report.Add(Warning, "upstream", u.ID, u.Problem)
		return report
	}
	ctx, cancel := context.WithTimeoutCause(ctx, upstreamPatience,
		fmt.Errorf("it was not ready after %v: run `toolfunnel upstreams test %s` to wait longer", upstreamPatience, u.ID))
	defer cancel()
	listing, err := pool.Probe(ctx, h, u, s.Settings.ClientInfo(), projectDir)
	report.Add(Problem, "upstream", u.ID, err)
	if err != nil {
		return report
	}
	report[0].Detail = fmt.Sprintf("%d tools, protocol %s", len(listing.Tools), listing.Server.Version)
	if changes, err := pins.Pending(h, u.ID); err != nil {
		report.Add(Problem, "pins", u.ID, err)
	} else if len(changes) > 0 {
		report.Add(Warning, "pins", u.ID,
			fmt.Errorf("%d of its tools are new or have changed: run `toolfunnel upstreams review %s`", len(changes), u.ID))
	}
	known, _ := pins.Names(h, u.ID)
	for _, row := range s.Servers.Expose {
		if row.Upstream == u.ID && row.IsEnabled() && !slices.Contains(known, row.Tool) {
			report.Add(Warning, "expose", row.Name(),
				fmt.Errorf("%s has no tool %q: run `toolfunnel upstreams unexpose %[1]s %[2]s`", u.ID, row.Tool))
		}
	}
	return report
}
