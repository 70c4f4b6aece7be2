package clients

import (
	"context"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
)

const confirmIrreversible = "pre-tool-use/confirm-irreversible"

// Guard has the clients named run the guard before each of their own calls. With no ids, it takes all
// that are installed and can.
func (m *Manager) Guard(ctx context.Context, ids []string, options Options) ([]Result, error) {
	chosen, err := m.chooseGuardable(ids)
	if err == nil {
		_, err = m.prepare(options)
	}
	if err != nil {
		return nil, err
	}
	return forEach(chosen, func(c *catalog.Client, result *Result) { m.guardClient(ctx, c, options.DryRun, result) }), nil
}

// Unguard takes the guard out again. The rules stay as they are.
func (m *Manager) Unguard(ctx context.Context, ids []string, options Options) ([]Result, error) {
	chosen, err := m.chooseGuardable(ids)
	if err != nil {
		return nil, err
	}
	return forEach(chosen, func(c *catalog.Client, result *Result) { m.dropGuard(ctx, c, options.DryRun, result) }), nil
}

func canGuard(c *catalog.Client) bool {
	_, exists := guardHookOf(c)
	return exists
}

func (m *Manager) chooseGuardable(ids []string) ([]*catalog.Client, error) {
	chosen, err := m.choose(ids)
	cannot := func(c *catalog.Client) bool { return !canGuard(c) }
	if at := slices.IndexFunc(chosen, cannot); at >= 0 && len(ids) > 0 {
		return nil, problem.New(problem.Invalid, "there is no guard for %s", chosen[at].Name).
			WithCure("name claude-code, codex, gemini-cli or opencode")
	}
	return slices.DeleteFunc(chosen, cannot), err
}

func (m *Manager) guardClient(ctx context.Context, c *catalog.Client, dryRun bool, result *Result) {
	operations, err := m.operations(dryRun)
	if err == nil {
		err = operations.Home.Snapshot().PolicyUnknown() // or the client could do nothing at all
	}
	if err != nil {
		result.fail(err)
		return
	}
	_, wasGuarded := m.guardLaunch(c)
	l := entry.Launch{Command: m.stablePath(), Args: []string{"guard", entry.ClientFlag, c.ID, entry.HomeFlag, m.Home}}
	m.putGuard(ctx, c, l, dryRun, result)
	if result.Error != "" || wasGuarded {
		return
	}
	if !isOn(operations.Home.Snapshot(), confirmIrreversible) {
		result.fail(operations.EnableHook(ctx, confirmIrreversible, true))
		result.note("The rule confirm-irreversible comes on with the guard. It asks before a command that cannot be undone.")
	}
	if !isOn(operations.Home.Snapshot(), hooks.ProtectHome) {
		result.note("Its tools can still change your policy unasked. To stop that: `toolfunnel hooks enable protect-home`.")
	}
	if !dryRun { // so that our entry is one session with the guard
		m.editLaunches(ctx, c, false, result, m.naming(c))
	}
}

// changeGuard applies change to how c starts the guard.
func (m *Manager) changeGuard(
	ctx context.Context, c *catalog.Client, dryRun bool, result *Result, change launchChange,
) {
	old, isGuarded := m.guardLaunch(c)
	if !isGuarded {
		return
	}
	if l := change.apply(old); !l.Equal(old) {
		m.putGuard(ctx, c, l, dryRun, result)
	}
}

// checkGuard says whether c runs the guard, when it last did, and what keeps it from doing so.
func (m *Manager) checkGuard(s *Status, c *catalog.Client, files []*edit.File) {
	s.CanGuard = canGuard(c)
	l, isGuarded := m.guardLaunch(c)
	if !isGuarded {
		if m.firings(c).AreKept() {
			s.add(problem.New(GuardOff, "the guard has gone from its settings, or they cannot be read").
				WithCure("end that with `toolfunnel clients unguard %s`", c.ID).WithAction(problem.GuardClients, c.ID))
		}
		return
	}
	s.Guarded = true
	m.checkLaunch(s, c, l)
	hook, _ := guardHookOf(c)
	for _, obstacle := range m.guardsReader(c, files...).GuardObstacles(s.Files[0], m.guardPath(c, hook), m.ProjectDir) {
		s.add(problem.New(GuardOff, "the guard does not run: %s", obstacle.Cause).WithCure("%s", obstacle.Cure))
	}
	s.GuardFired = m.firings(c).Last()
	judged := m.firings(c).Servers()
	for i, p := range s.Placements {
		at := slices.IndexFunc(judged, func(id string) bool { return isServer(id, p.Name) })
		if p.Place == NotGated && at >= 0 {
			s.Placements[i].Place = ByGuard
			s.Placements[i].ID = judged[at]
			s.Placements[i].Reason = ""
		}
	}
}

// isServer reports whether the guard knows the server of that name by id. Claude Code puts a plugin's name first.
func isServer(id, name string) bool {
	own := entry.IDFor(name)
	return id == own || strings.HasPrefix(id, "plugin_") && strings.HasSuffix(id, "_"+own)
}

func (m *Manager) firings(c *catalog.Client) home.Firings { return home.FiringsOf(m.Home, c.ID) }
