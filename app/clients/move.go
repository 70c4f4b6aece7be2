package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/ops"
)

// A mover connects clients, takes out of them the servers that they can reach through the gateway,
// and wraps the others in place.
type mover struct {
	*Manager
	operations ops.Ops
	options    ImportOptions
}

// A clientMove is one client's part of a move.
type clientMove struct {
	*registration
	result  *Result
	servers []*Server
	asker   asker
	// hasAskingRules says that the gate asks about some of them in the client's place.
	hasAskingRules bool
}

func (mv *mover) move(ctx context.Context, chosen []*catalog.Client, report Report) error {
	moves, candidates, err := mv.plan(chosen, report)
	if err != nil {
		return err
	}
	for _, c := range candidates {
		c.fail(c.store(ctx, mv.operations))
	}
	mv.tryServers(ctx, moves)
	for _, cm := range moves {
		if ctx.Err() == nil {
			mv.writeRules(ctx, cm)
			mv.takeOut(ctx, cm) // with none to take out, it is still connected
			continue
		}
		cm.result.fail(errors.New("it was stopped before it changed the client"))
		for _, s := range cm.leaving() {
			s.Stays = "the move was stopped"
		}
	}
	return mv.withdrawUnused(context.WithoutCancel(ctx), candidates, report.Servers)
}

// plan decides which servers are to leave, and returns the upstreams that they and projects' servers need.
func (mv *mover) plan(chosen []*catalog.Client, report Report) (moves []*clientMove, _ []*candidate, _ error) {
	options := Options{DryRun: mv.options.DryRun, Approve: mv.options.Approve}
	snapshot, err := mv.prepare(options)
	if err != nil {
		return nil, nil, err
	}
	for i, c := range chosen {
		if len(mv.entryFiles(c)) == 0 {
			continue
		}
		cm := &clientMove{registration: mv.newRegistration(c, snapshot, options), result: &report.Clients[i]}
		cm.servers = slices.DeleteFunc(slices.Clone(report.Servers), func(s *Server) bool { return s.Client != c.ID })
		isOff := len(cm.servers) > 0 && cm.staysOff()
		for _, s := range cm.leaving() {
			s.Stays = cm.whyItStays(s, isOff, mv.options.Anyway)
		}
		cm.chooseAsker(mv.options.NoAsk)
		moves = append(moves, cm)
	}
	// Those that stay take no ids from those that leave.
	candidates, err := assignAll(mv.operations, slices.DeleteFunc(slices.Clone(report.Servers), (*Server).needsNoUpstream))
	for _, cm := range moves {
		for _, s := range cm.leaving() {
			s.Stays = cm.whyItsUpstreamIsNoUse(s)
		}
	}
	for _, c := range candidates {
		c.servers = slices.DeleteFunc(c.servers, (*Server).needsNoUpstream)
	}
	return moves, slices.DeleteFunc(candidates, func(c *candidate) bool { return len(c.servers) == 0 }), err
}

func (s *Server) needsNoUpstream() bool { return s.Stays != "" && s.Project == "" && !s.needsSignIn() }

// needsSignIn reports whether the server failed its trial only because we have no sign-in of our own for it yet.
func (s *Server) needsSignIn() bool { return strings.Contains(s.Stays, "upstreams login") }

func (cm *clientMove) leaving() []*Server {
	return slices.DeleteFunc(slices.Clone(cm.servers), (*Server).isStaying)
}

func (s *Server) isStaying() bool { return s.Stays != "" || s.Outcome == Skipped }

func (cm *clientMove) whyItStays(s *Server, gatewayIsOff, anyway bool) string {
	switch {
	case s.Project != "":
		return "a project's servers are copied, never moved"
	case len(s.guards.Stays) > 0:
		return s.guards.Stays[0]
	case s.restriction != "":
		return s.restriction
	case !s.upstream.IsEnabled():
		return "it is switched off, so it was not tried"
	case cm.needsPrivacyPermission(cm.client, s.Name, s.entry):
		return privacyReason
	case len(s.unknown) > 0 && !anyway:
		s.CanMoveAnyway = true
		return s.unknown[0]
	case gatewayIsOff:
		return "ToolFunnel is switched off in the client"
	}
	return ""
}

func (cm *clientMove) whyItsUpstreamIsNoUse(s *Server) string {
	l := cm.launch()
	profileName := l.Flag(entry.ProfileFlag)
	profile, err := cm.snapshot.Settings.Profile(profileName)
	specs := s.guards.Specs(s.ID)
	switch {
	case len(s.guards.Stays) > 0:
		return s.guards.Stays[0]
	case !s.Enabled:
		return "its upstream is switched off"
	case cmp.Or(l.Flag(entry.WrapFlag), cm.snapshot.State.Wrapped, s.ID) != s.ID:
		return "the gateway wraps another upstream"
	case err != nil:
		return err.Error()
	case profile.Limits() && !slices.Contains(profile.Upstreams, s.ID):
		return fmt.Sprintf("the client's profile %q does not list it", profileName)
	}
	for _, spec := range specs {
		if cm.snapshot.Hooks.Index(spec.ID) >= 0 && !isOn(cm.snapshot, spec.ID) {
			return fmt.Sprintf("its guard %s is switched off here", spec.ID)
		}
	}
	return ""
}

// staysOff reports whether the client would not start our entry even once it is written.
func (r *registration) staysOff() bool {
	file, err := edit.Read(r.holder, r.entryFiles(r.holder)[0])
	return err == nil && r.apply(file) == nil && r.isOff(r.holder, file)
}

func (mv *mover) tryServers(ctx context.Context, moves []*clientMove) {
	var trials []*trial
	for _, cm := range moves {
		cm.snapshot = mv.operations.Home.Snapshot()
		if mv.options.DryRun || len(cm.leaving()) == 0 {
			continue
		}
		environ := cm.environment()
		for _, s := range cm.leaving() {
			trials = append(trials, &trial{server: s, client: cm.client, environ: environ})
		}
	}
	mv.tryAll(ctx, trials)
}

// writeRules rebuilds in the gate, for this client alone, what it will no longer see to by itself.
func (mv *mover) writeRules(ctx context.Context, cm *clientMove) {
	for _, s := range cm.servers {
		var err error
		switch {
		case s.Outcome == Skipped:
		case s.Stays == "":
			err = s.writeGuards(ctx, mv.operations, cm.askingRules(mv.operations.Home, s, mv.options.NoAsk)...)
		case s.Project != "":
			err = s.writeGuards(ctx, mv.operations)
		}
		if err != nil {
			s.Stays = "the rules that would go on guarding it cannot be written: " + err.Error()
		}
	}
	if err := cm.askForRest(ctx, mv.operations); err != nil {
		cm.result.note("The tools that it allowed may be asked about: %v", err)
	}
	cm.snapshot = mv.operations.Home.Snapshot()
}

// withdrawUnused removes the upstreams that were added for servers which then stayed in their clients.
func (mv *mover) withdrawUnused(ctx context.Context, candidates []*candidate, servers []*Server) (err error) {
	for _, c := range candidates {
		isUsed := slices.ContainsFunc(c.servers, func(s *Server) bool { return !s.needsNoUpstream() })
		if !isUsed && c.isNew && !mv.options.DryRun {
			err = errors.Join(err, c.withdraw(ctx, mv.operations))
		}
	}
	for _, s := range servers {
		if s.needsNoUpstream() && s.Outcome != Skipped {
			*s = Server{
				Client: s.Client, Name: s.Name, Outcome: Kept, Stays: s.Stays,
				CanMoveAnyway: s.CanMoveAnyway, CanMoveApproved: s.CanMoveApproved,
			}
		}
	}
	return errors.Join(err, mv.settleInPlace(ctx, mv.options.DryRun))
}
