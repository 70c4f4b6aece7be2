package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/internal/rawjson"
)

// A move connects one client, takes out of it the servers that it can reach through the gateway,
// and wraps the others in place.
type move struct {
	*registration
	servers []*Server
	asker   asker
	// hasAskingRules says that the gate asks about some of them in the client's place.
	hasAskingRules bool
}

func (b *batch) moveAll(servers []*Server) error {
	moves, candidates, err := b.planMoves(servers)
	if err != nil {
		return err
	}
	for _, c := range candidates {
		c.fail(c.store(b.ctx, b.ops))
	}
	if !b.options.DryRun {
		b.probeAll(moves)
	}
	for _, mv := range moves {
		if b.ctx.Err() == nil {
			mv.writeRules()
			mv.takeOut() // with none to take out, it is still connected
			continue
		}
		mv.fail(errors.New("it was stopped before it changed the client"))
		for _, s := range mv.leaving() {
			s.Stays = "the move was stopped"
		}
	}
	return b.withdrawUnused(candidates, servers)
}

// planMoves decides which servers are to leave, and returns the upstreams that they and projects' servers need.
func (b *batch) planMoves(servers []*Server) (moves []*move, _ []*candidate, _ error) {
	if err := prepare(b); err != nil {
		return nil, nil, err
	}
	for _, j := range only(b.jobs, func(j *job) bool { return j.userFile() != "" }) {
		mv := &move{registration: j.newRegistration()}
		mv.servers = only(servers, func(s *Server) bool { return s.Client == j.ID })
		isOff := len(mv.servers) > 0 && mv.staysOff()
		for _, s := range mv.leaving() {
			s.Stays = mv.whyItStays(s, isOff)
		}
		mv.chooseAsker()
		moves = append(moves, mv)
	}
	// Those that stay take no ids from those that leave.
	candidates, err := assignAll(b.ops, only(servers, (*Server).needsUpstream))
	for _, mv := range moves {
		for _, s := range mv.leaving() {
			s.Stays = mv.whyItsUpstreamIsNoUse(s)
		}
	}
	for _, c := range candidates {
		c.servers = only(c.servers, (*Server).needsUpstream)
	}
	return moves, only(candidates, (*candidate).isUsed), err
}

// needsUpstream is also true of a server that did not answer only because we have no sign-in of our own for it yet.
func (s *Server) needsUpstream() bool {
	return s.Stays == "" || s.Project != "" || strings.Contains(s.Stays, "upstreams login")
}

func (s *Server) isLeaving() bool { return s.Stays == "" && s.Outcome != Skipped }

func (mv *move) leaving() []*Server { return only(mv.servers, (*Server).isLeaving) }

func (mv *move) whyItStays(s *Server, gatewayIsOff bool) string {
	switch {
	case s.Project != "":
		return "a project's servers are copied, never moved"
	case len(s.guards.Stays) > 0:
		return s.guards.Stays[0]
	case s.restriction != "":
		return s.restriction
	case !s.upstream.IsEnabled():
		return "it is switched off, so it was not tried"
	case mv.needsPrivacyPermission(s.Name, s.entry):
		return privacyReason
	case len(s.unknown) > 0 && !mv.options.Anyway:
		s.CanMoveAnyway = true
		return s.unknown[0]
	case gatewayIsOff:
		return "ToolFunnel is switched off in the client"
	}
	return ""
}

func (mv *move) whyItsUpstreamIsNoUse(s *Server) string {
	l, snapshot := mv.launch(), mv.snapshot()
	profileName := l.Flag(entry.ProfileFlag)
	profile, err := snapshot.Settings.Profile(profileName)
	specs := s.guards.Specs(s.ID)
	switch {
	case len(s.guards.Stays) > 0:
		return s.guards.Stays[0]
	case !s.Enabled:
		return "its upstream is switched off"
	case cmp.Or(l.Flag(entry.WrapFlag), snapshot.State.Wrapped, s.ID) != s.ID:
		return "the gateway wraps another upstream"
	case err != nil:
		return err.Error()
	case profile.Limits() && !slices.Contains(profile.Upstreams, s.ID):
		return fmt.Sprintf("the client's profile %q does not list it", profileName)
	}
	for _, spec := range specs {
		if isSwitchedOff(snapshot, spec.ID) {
			return fmt.Sprintf("its guard %s is switched off here", spec.ID)
		}
	}
	return ""
}

// staysOff reports whether the client would not start our entry even once it is written.
func (r *registration) staysOff() bool {
	file, err := edit.Read(r.holder.Client, r.holder.entryFiles()[0])
	return err == nil && r.apply(file) == nil && r.holder.isOff(file)
}

// writeRules rebuilds in the gate, for this client alone, what it will no longer see to by itself.
func (mv *move) writeRules() {
	for _, s := range mv.servers {
		var err error
		if s.isLeaving() {
			err = s.writeGuards(mv.ctx, mv.ops, mv.askingRules(s)...)
		} else if s.Outcome != Skipped && s.Project != "" {
			err = s.writeGuards(mv.ctx, mv.ops)
		}
		if err != nil {
			s.Stays = "the rules that would go on guarding it cannot be written: " + err.Error()
		}
	}
	if err := mv.askForRest(); err != nil {
		mv.note("The tools that it allowed may be asked about: %v", err)
	}
}

// takeOut edits the client's files, each of them once. A server leaves only when our entry is there.
func (mv *move) takeOut() {
	servers := mv.leaving()
	for _, s := range servers {
		mv.coming = append(mv.coming, s.upstream)
	}
	entryFiles := mv.holder.entryFiles()
	others := only(mv.ServerFiles(mv.Client), func(path string) bool { return !slices.Contains(entryFiles, path) })
	for i, path := range slices.Concat(entryFiles, others) {
		var gone []*Server
		var placed []Placement
		owner, holdsEntry := mv.client, i < len(entryFiles)
		if holdsEntry {
			owner = mv.holder
		}
		isDone := mv.rewrite(owner, path, func(file *edit.File) (err error) {
			if holdsEntry {
				err = mv.apply(file)
			}
			if err == nil && owner == mv.client {
				gone, err = removeServers(file, servers)
				placed = mv.wrapIn(file)
			}
			return err
		})
		if !isDone {
			break
		}
		mv.addPlaced(placed)
		for _, s := range gone {
			delete(s.origins, path)
			s.Moved = len(s.origins) == 0
		}
	}
	for _, s := range only(servers, func(s *Server) bool { return !s.Moved }) {
		s.Stays = cmp.Or(s.Stays, "the client's file could not be written")
		mv.removeHooks(s.Guards)
		s.Guards = nil
	}
	mv.settleApproval()
	mv.describe(only(servers, func(s *Server) bool { return s.Moved }))
}

// removeServers removes those of the servers that are in the file as they were read, and returns them.
func removeServers(file *edit.File, servers []*Server) (gone []*Server, err error) {
	servers = only(servers, func(s *Server) bool { return s.origins[file.Path].Exists() })
	if len(servers) == 0 {
		return nil, nil
	}
	err = file.WhileUnwrapped(func() error {
		for _, s := range servers {
			if !isSameEntry(s.origins[file.Path], file.Get(s.Name)) {
				s.Stays = "its entry changed in the meantime; import again"
			} else if err := file.Put(s.Name, nil); err != nil {
				s.Stays = err.Error()
			} else {
				file.Record.MovedTo[s.Name] = s.ID
				file.Record.Guards[s.Name] = s.Guards
				gone = append(gone, s)
			}
		}
		return nil
	})
	return gone, err
}

// isSameEntry overlooks an empty list of arguments, which only the ledger can tell from none.
func isSameEntry(a, b gjson.Result) bool {
	withList := func(e gjson.Result) []byte { return []byte(entry.Overlay(gjson.Parse(`{"args":[]}`), e).Raw) }
	return rawjson.Equal(withList(a), withList(b))
}

// describe adds the moved servers to the result, and says what the client has given up.
func (mv *move) describe(moved []*Server) {
	if len(moved) == 0 {
		return
	}
	for _, s := range moved {
		mv.result.Servers = append(mv.result.Servers, Placement{Name: s.Name, ID: s.ID, Place: Funnelled})
	}
	mv.note("It no longer knows the tools of %s by their own names, so a flag, an agent or a later setting "+
		"that allows or denies them there does nothing.", strings.Join(namesOf(moved), ", "))
	if mv.hasAskingRules {
		mv.note("The gate asks what %s asked about, also when that is told to skip its own questions. "+
			"With nobody to answer, such a call is refused.", mv.Name)
	}
}

// withdrawUnused removes the upstreams that were added for servers which then stayed in their clients.
func (b *batch) withdrawUnused(candidates []*candidate, servers []*Server) (err error) {
	ctx := context.WithoutCancel(b.ctx)
	for _, c := range candidates {
		if c.isNew && !b.options.DryRun && !slices.ContainsFunc(c.servers, (*Server).needsUpstream) {
			err = errors.Join(err, c.withdraw(ctx, b.ops))
		}
	}
	for _, s := range servers {
		if !s.needsUpstream() && s.Outcome != Skipped {
			*s = Server{
				Client: s.Client, Name: s.Name, Outcome: Kept, Stays: s.Stays,
				CanMoveAnyway: s.CanMoveAnyway, CanMoveApproved: s.CanMoveApproved,
			}
		}
	}
	return errors.Join(err, b.settleInPlace())
}
