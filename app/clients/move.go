package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
)

// parallelTrials is how many servers are started at once to see that they answer.
const parallelTrials = 4

// move takes out of c those of its servers that it can reach through the gateway.
func (m *Manager) move(ctx context.Context, h *home.Home, c *client, all []*Server, dryRun bool, result *Result) {
	var ours gjson.Result
	var current launch
	if file, err := readConfig(c, m.entryFiles(c)[0]); err == nil {
		if l, found := ourLaunch(file.File); found {
			ours = file.Get(entryName)
			current = l
		}
	}
	if err := m.prepare(Options{DryRun: dryRun}); err != nil {
		result.fail(err)
		return
	}
	servers := slices.DeleteFunc(slices.Clone(all), func(s *Server) bool {
		return s.Client != c.id || s.Outcome == Skipped
	})
	var trials sync.WaitGroup
	turns := make(chan struct{}, parallelTrials)
	for _, s := range servers {
		s.Stays = s.whyItStays(h.Snapshot(), current)
		if s.Stays != "" || dryRun {
			continue
		}
		trials.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			if err := m.try(ctx, s.ID, m.environmentOf(c, ours, m.variablesToPass(c, s))); err != nil {
				s.Stays = fmt.Sprintf("it did not answer through the gateway, in the environment that %s gives: %v", c.name, err)
			}
		})
	}
	trials.Wait()
	servers = slices.DeleteFunc(servers, func(s *Server) bool { return s.Stays != "" })
	if ctx.Err() == nil { // with none to take out, it is still connected
		m.takeOut(c, servers, dryRun, result)
	}
}

func (s *Server) whyItStays(snapshot *home.Snapshot, ours launch) string {
	profileName := ours.flag("--profile")
	profile, err := snapshot.Settings.Profile(profileName)
	switch reasons := slices.Sorted(slices.Values(slices.Concat(s.guards.lost, s.guards.stays))); {
	case s.Project != "":
		return "a project's servers are copied, never moved"
	case len(reasons) > 0:
		return reasons[0]
	case !s.wasEnabled:
		return "it is switched off, so it was not tried"
	case !s.Enabled:
		return "its upstream is switched off"
	case ours.off:
		return "ToolFunnel is switched off in the client"
	case cmp.Or(ours.flag("--wrap"), snapshot.State.Wrapped, s.ID) != s.ID:
		return "the gateway wraps another upstream"
	case err != nil:
		return err.Error()
	case profile.Limits() && !slices.Contains(profile.Upstreams, s.ID):
		return fmt.Sprintf("the client's profile %q does not list it", profileName)
	}
	for _, id := range s.Guards {
		if at := snapshot.Hooks.Index(id); at >= 0 && !snapshot.Hooks.Hooks[at].Enabled {
			return fmt.Sprintf("its guard %s is switched off here", id)
		}
	}
	return ""
}

// variablesToPass lists what a server takes from the environment, and the client
// would give the gateway only if our entry asks for it.
func (m *Manager) variablesToPass(c *client, s *Server) []string {
	names := variablesIn(s.upstream, "env")
	for _, listed := range s.entry.Get("env_vars").Array() {
		names = append(names, cmp.Or(listed.Get("name").Str, listed.Str))
	}
	return slices.DeleteFunc(names, func(name string) bool {
		// Some clients would pass an unset variable on as its own spelling.
		return c.passBy == "" || c.environment.passes(name) || c.passBy != "env_vars" && m.getenv(name) == ""
	})
}

// environmentOf is the environment in which c would start the gateway, once our
// entry also asks for the variables in pass.
func (m *Manager) environmentOf(c *client, ours gjson.Result, pass []string) []string {
	entry, _ := m.entryFor(c, launch{pass: pass}, ours) // ours has been parsed
	pass = texts(gjson.GetBytes(entry, "env_vars"))
	environ := slices.DeleteFunc(slices.Clone(m.Environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !c.environment.passes(name) && !slices.Contains(pass, name)
	})
	t := translator{Manager: m, dialect: c.variables}
	for name, value := range t.translateMap(first(gjson.ParseBytes(entry), envKeys...)) {
		environ = append(environ, name+"="+home.ReplaceVariables(value, func(variable string) (string, bool) {
			name, isEnv := strings.CutPrefix(variable, "env:")
			return m.getenv(name), isEnv
		}))
	}
	return environ
}

// try has the program that clients launch start an upstream, in environ.
func (m *Manager) try(ctx context.Context, id string, environ []string) error {
	cmd := exec.CommandContext(ctx, m.stablePath(), "upstreams", "test", "--config-dir", m.Home, "--", id)
	cmd.Env = append([]string{}, environ...) // nil would mean ours
	var complaint strings.Builder
	cmd.Stderr = &complaint
	cmd.SysProcAttr = withoutConsole()
	if err := cmd.Run(); err != nil {
		return errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(complaint.String()), "toolfunnel: "), err.Error()))
	}
	return nil
}

// takeOut edits the client's files. A server leaves only once our entry is there.
func (m *Manager) takeOut(c *client, servers []*Server, dryRun bool, result *Result) {
	var pass []string
	for _, s := range servers {
		pass = append(pass, m.variablesToPass(c, s)...)
	}
	entryFiles := m.entryFiles(c)
	files, _ := m.userFiles(c)
	files = append(slices.Clone(entryFiles), slices.DeleteFunc(files, func(path string) bool {
		return slices.Contains(entryFiles, path)
	})...)
	removed := map[*Server]int{}
	for _, path := range files {
		var gone []*Server
		failures := result.Error
		m.rewrite(c, path, dryRun, result, func(file *config) error {
			gone = nil
			if slices.Contains(entryFiles, path) {
				if err := m.register(c, file, nil, pass); err != nil {
					return err
				}
			}
			for _, s := range servers {
				read, here := s.origins[path]
				if !here {
					continue
				}
				if !serverlist.SameValue(read, file.Get(s.Name).Raw) {
					s.Stays = "its entry changed in the meantime; import again"
				} else if err := file.put(s.Name, nil); err != nil {
					s.Stays = err.Error()
				} else {
					gone = append(gone, s)
				}
			}
			return nil
		})
		if result.Error != failures {
			break
		}
		for _, s := range gone {
			removed[s]++
		}
	}
	for _, s := range servers {
		s.Moved = removed[s] == len(s.origins)
		if !s.Moved {
			s.Stays = cmp.Or(s.Stays, "the client's file could not be written")
		}
	}
}
