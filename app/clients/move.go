package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/quirks"
	"toolfunnel/hooks"
)

// A mover takes out of clients the servers that they can reach through the gateway.
type mover struct {
	*Manager
	operations ops.Ops
	options    ImportOptions
}

// A departure is one client's part of a move.
type departure struct {
	*registration
	result  *Result
	servers []*Server
}

func (mv *mover) move(ctx context.Context, chosen []*client, report Report) {
	options := Options{DryRun: mv.options.DryRun, Approve: mv.options.Approve}
	snapshot, err := mv.prepare(options)
	var departures []*departure
	var trials []*trial
	for i, c := range chosen {
		result := &report.Clients[i]
		if err != nil {
			result.fail(err)
		}
		if err != nil || len(mv.entryFiles(c)) == 0 {
			continue
		}
		d := &departure{registration: mv.newRegistration(c, snapshot, options), result: result}
		for _, s := range report.Servers {
			if s.Client == c.id && s.Outcome != Skipped {
				s.Stays = mv.whyItStays(s, d.registration)
				d.servers = append(d.servers, s)
			}
		}
		departures = append(departures, d)
		trials = append(trials, d.trials()...)
	}
	if !mv.options.DryRun {
		mv.tryAll(ctx, trials)
	}
	for _, d := range departures {
		if ctx.Err() == nil {
			mv.keepAsking(ctx, d)
			mv.takeOut(ctx, d) // with none to take out, it is still connected
			continue
		}
		d.result.fail(errors.New("the move was cancelled before it changed the client"))
		for _, s := range d.leaving() {
			s.Stays = "the move was cancelled"
		}
	}
}

func (d *departure) leaving() []*Server {
	return slices.DeleteFunc(slices.Clone(d.servers), func(s *Server) bool { return s.Stays != "" })
}

func (mv *mover) whyItStays(s *Server, r *registration) string {
	l := r.launch()
	profileName := l.flag(profileFlag)
	profile, err := r.snapshot.Settings.Profile(profileName)
	switch reasons := sorted(s.guards.lost, s.guards.stays); {
	case s.Project != "":
		return "a project's servers are copied, never moved"
	case len(reasons) > 0:
		return reasons[0]
	case !s.wasEnabled:
		return "it is switched off, so it was not tried"
	case !s.Enabled:
		return "its upstream is switched off"
	case len(s.guards.unknown) > 0 && !mv.options.Anyway:
		s.CanMoveAnyway = true
		return s.guards.unknown[0] + "; if nothing depends on that, move it with --anyway"
	case r.staysOff():
		return "ToolFunnel is switched off in the client"
	case cmp.Or(l.flag(wrapFlag), r.snapshot.State.Wrapped, s.ID) != s.ID:
		return "the gateway wraps another upstream"
	case err != nil:
		return err.Error()
	case profile.Limits() && !slices.Contains(profile.Upstreams, s.ID):
		return fmt.Sprintf("the client's profile %q does not list it", profileName)
	}
	for _, id := range s.Guards {
		if at := r.snapshot.Hooks.Index(id); at >= 0 && !r.snapshot.Hooks.Hooks[at].Enabled {
			return fmt.Sprintf("its guard %s is switched off here", id)
		}
	}
	return ""
}

// staysOff reports whether the client would not start our entry even once it is written.
func (r *registration) staysOff() bool {
	file, err := readConfig(r.client, r.entryFiles(r.client)[0])
	return err == nil && r.apply(file) == nil && r.isOff(r.client, file)
}

// keepAsking sees to it that what the client asked about is still asked about, by it or by the gate.
func (mv *mover) keepAsking(ctx context.Context, d *departure) {
	c := d.client
	approves := d.options.Approve != nil && *d.options.Approve
	// On the direct surface such a client sees each tool with its hints, and goes on as before.
	asksItself := c.asks == asksByHints && d.launch().surface(d.snapshot.Settings) == quirks.Direct &&
		!approves && !d.status(c, d.snapshot).Approved
	operations := mv.operations
	operations.DryRun = mv.options.DryRun
	for _, s := range d.leaving() {
		tools, _ := pins.Names(operations.Home, s.ID)
		if asksItself {
			d.approvedTools = append(d.approvedTools, s.allowedNames(d.snapshot, tools)...)
			continue
		}
		rule, needed := s.habitRule(c, tools)
		if !needed || mv.options.NoAsk {
			continue
		}
		if _, err := operations.ImportHooks(ctx, []hooks.Spec{rule}); err != nil {
			s.Stays = "the rule that would go on asking about it cannot be written: " + err.Error()
			continue
		}
		d.asked = append(d.asked, s.ID)
		s.Guards = append(s.Guards, rule.ID)
		if !mv.canBeAsked(c) {
			s.note("%s cannot show the gate's questions, so calls that need a yes are refused until the desktop app "+
				"is installed. To stop asking: `toolfunnel hooks disable %s`.", c.name, rule.ID)
		}
	}
	if !asksItself && !mv.options.NoAsk {
		d.snapshot = operations.Home.Snapshot()
		if err := d.carryApprovals(ctx, operations); err != nil {
			d.result.Notes = append(d.result.Notes, "The tools that it allowed may be asked about: "+err.Error())
		}
	}
	d.snapshot = operations.Home.Snapshot()
}

// allowedNames are our names for those of a server's tools that its client did not ask about.
func (s *Server) allowedNames(snapshot *home.Snapshot, tools []string) (allowed []string) {
	for _, tool := range tools {
		if slices.Contains(s.guards.allowed, "*") || slices.Contains(s.guards.allowed, tool) {
			allowed = append(allowed, snapshot.Names().Give(names.Tool{Upstream: s.ID, Original: tool}).Name)
		}
	}
	return allowed
}

// takeOut edits the client's files. A server leaves only once our entry is there.
func (mv *mover) takeOut(ctx context.Context, d *departure) {
	c := d.client
	servers := d.leaving()
	d.coming = nil
	for _, s := range servers {
		d.coming = append(d.coming, s.upstream)
	}
	entryFiles := mv.entryFiles(c)
	others := slices.DeleteFunc(mv.serverFiles(c), func(path string) bool { return slices.Contains(entryFiles, path) })
	removed := map[*Server]int{}
	for _, path := range slices.Concat(entryFiles, others) {
		var gone []*Server
		failures := d.result.Error
		mv.rewrite(ctx, c, path, mv.options.DryRun, d.result, func(file *config) error {
			if slices.Contains(entryFiles, path) {
				if err := d.apply(file); err != nil {
					return err
				}
			}
			gone = file.takeOut(servers)
			return nil
		})
		if d.result.Error != failures {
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
	d.finish(ctx, d.result)
}

// takeOut removes those of the servers that are in the file as they were read, and returns them.
func (f *config) takeOut(servers []*Server) (gone []*Server) {
	for _, s := range servers {
		read, here := s.origins[f.path]
		if !here {
			continue
		}
		if !serverlist.SameValue(read, f.Get(s.Name).Raw) {
			s.Stays = "its entry changed in the meantime; import again"
			continue
		}
		if err := f.put(s.Name, nil); err != nil {
			s.Stays = err.Error()
			continue
		}
		if f.record.MovedTo == nil {
			f.record.MovedTo = map[string]string{}
		}
		f.record.MovedTo[s.Name] = s.ID
		gone = append(gone, s)
	}
	return gone
}
