package clients

import (
	"cmp"
	"slices"
	"strings"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// State says how a client stands with ToolFunnel.
type State string

// The states of a client.
const (
	NotInstalled State = "not installed"
	Found        State = "found"
	Connected    State = "connected"    // it has our entry
	NeedsRepair  State = "needs repair" // our entry, or a wrapped server's, names a program that is gone
)

// The codes of a client's problems.
const (
	EntryGone         problem.Code = "entry-gone"   // connect again, or disconnect
	ProgramGone       problem.Code = "program-gone" // repair
	FileBroken        problem.Code = "file-broken"
	SwitchedOff       problem.Code = "switched-off"
	OtherHome         problem.Code = "other-home"
	PartlyConnected   problem.Code = "partly-connected" // connect again
	UnknownProfile    problem.Code = "unknown-profile"
	VariablesWithheld problem.Code = "variables-withheld" // repair
	VariablesBlocked  problem.Code = "variables-blocked"  // the client has no way to hand them on
	LimitTooShort     problem.Code = "limit-too-short"    // repair
	Unnamed           problem.Code = "unnamed"            // an entry does not name its client; repair
	Unasked           problem.Code = "unasked"            // neither the client nor the gate asks before writes
	GuardOff          problem.Code = "guard-off"          // the client does not run the guard that it was given
	SettingBypassed   problem.Code = "setting-bypassed"   // one of the client's settings no longer holds for a server
)

// Status describes one client.
type Status struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	State     State    `json:"state"`
	Confirmed bool     `json:"confirmed"` // the real client has been seen to start ToolFunnel
	Files     []string `json:"files"`
	Servers   int      `json:"servers"` // its own, which Import would look at
	// Placements are all its servers: those, the funnelled ones, and its projects' and plugins'.
	Placements []Placement `json:"placements,omitempty"`
	Profile    string      `json:"profile,omitempty"` // also that of an entry which has gone
	Wrap       string      `json:"wrap,omitempty"`

	Surface string `json:"surface,omitempty"`
	// BetterSurface is set if another surface suits the client, and nobody has chosen this one.
	BetterSurface string `json:"betterSurface,omitempty"`
	// Approved says that the client does not ask about the gateway's tools, and Approvable that Connect could see to that.
	Approved   bool `json:"approved"`
	Approvable bool `json:"approvable"`
	// CanGuard says that the client can run the guard, Guarded that it is set to, and GuardFired when it last did.
	CanGuard   bool  `json:"canGuard"`
	Guarded    bool  `json:"guarded"`
	GuardFired int64 `json:"guardFired,omitempty"` // Unix milliseconds
	// WideRules are the rules that a move made of its guards for every client. Narrow makes them its own.
	WideRules []string `json:"wideRules,omitempty"`

	Problems []*problem.Error `json:"problems,omitempty"`
	Problem  string           `json:"problem,omitempty"` // all of them, in a line
}

// IsSetUp reports whether the client has anything of ours.
func (s Status) IsSetUp() bool {
	return s.State != NotInstalled && s.State != Found || s.Count(InPlace) > 0 || s.Guarded
}

// Count is the number of its servers in a place.
func (s Status) Count(place Place) int {
	return len(only(s.Placements, func(p Placement) bool { return p.Place == place }))
}

// has reports whether the client has a problem with one of these codes.
func (s Status) has(codes ...problem.Code) bool {
	return slices.ContainsFunc(s.Problems, func(p *problem.Error) bool { return slices.Contains(codes, p.Code) })
}

func (s *Status) add(p *problem.Error) {
	if !slices.ContainsFunc(s.Problems, func(other *problem.Error) bool { return other.Error() == p.Error() }) {
		s.Problems = append(s.Problems, p)
		s.Problem = strings.TrimPrefix(s.Problem+"; "+p.Error(), "; ")
	}
}

// List describes every known client, those that are installed first. It changes no client.
func (m *Manager) List() []Status {
	h, err := home.Open(m.Home)
	if err != nil {
		return nil // whoever asks has opened it before
	}
	snapshot := h.Snapshot()
	var installed, others []Status
	for _, c := range m.all() {
		if s := c.status(snapshot); s.State == NotInstalled {
			others = append(others, s)
		} else {
			installed = append(installed, s)
		}
	}
	return append(installed, others...)
}

func (c client) status(snapshot *home.Snapshot) Status {
	userFiles, installed := c.UserFiles(c.Client)
	s := Status{ID: c.ID, Name: c.Name, State: NotInstalled, Confirmed: c.Confirmed, WideRules: c.wideRules(snapshot)}
	s.Files = append([]string{}, userFiles...)
	if !installed {
		return s
	}
	s.State = Found
	files, faults := c.read()
	for _, fault := range faults {
		s.add(problem.New(FileBroken, "%w", fault))
	}
	c.checkEntries(&s, files, snapshot)
	if last := c.lastLaunch(); s.State == Found && s.Problem == "" && last.Args != nil {
		s.Profile = last.Flag(entry.ProfileFlag)
		s.add(problem.New(EntryGone, "our entry has gone").
			WithCure("quit the client and connect again, or disconnect to get any moved servers back"))
	}
	s.Placements = append(c.placements(files), c.foreignPlacements(files)...)
	c.checkServers(&s, files)
	c.checkGuard(&s, files)
	c.checkFunnelled(&s, files, snapshot)
	return s
}

// checkEntries looks at our entry in each file that should have it.
func (c client) checkEntries(s *Status, files []*edit.File, snapshot *home.Snapshot) {
	lacking := slices.Clone(s.Files)
	holder := c.holder()
	if holder != c {
		files = holder.files()
		lacking = nil
	}
	for _, file := range files {
		if l, ours := entry.OurLaunch(file.File); ours {
			s.Files = appendNew(s.Files, file.Path)
			holder.checkEntry(s, file, l, snapshot)
			lacking = slices.DeleteFunc(lacking, func(path string) bool { return path == file.Path })
		}
	}
	if s.State == Connected && len(lacking) > 0 && !c.Merges && !s.has(FileBroken) {
		s.add(problem.New(PartlyConnected, "not yet in %s", strings.Join(lacking, ", ")).WithCure("connect again"))
	}
}

// checkLaunch looks at how the client starts us, for our entry or for a wrapped server.
func (c client) checkLaunch(s *Status, l entry.Launch) {
	switch {
	case l.IsGone():
		s.State = NeedsRepair
		s.add(problem.New(ProgramGone, "%s is gone", l.Command).WithAction(problem.RepairClients))
	case !c.isOwnHome(l):
		s.add(problem.New(OtherHome, "uses the config home %s", l.Flag(entry.HomeFlag)))
	case l.Flag(entry.ClientFlag) != c.ownerOf(l) && paths.Same(l.Command, c.stablePath()):
		s.add(problem.New(Unnamed, "an entry does not tell the gateway that its client is %s", s.Name).
			WithAction(problem.RepairClients))
	}
}

func (c client) checkEntry(s *Status, file *edit.File, l entry.Launch, snapshot *home.Snapshot) {
	if s.State == Found {
		s.State = Connected
	}
	s.Profile = cmp.Or(s.Profile, l.Flag(entry.ProfileFlag))
	s.Wrap = cmp.Or(s.Wrap, l.Flag(entry.WrapFlag))
	s.Approved = c.approves(file.Get(entry.OurName))
	if c.isOff(file) {
		s.add(problem.New(SwitchedOff, "ToolFunnel is switched off in %s", c.Name).WithCure("switch it on there"))
	}
	c.checkLaunch(s, l)
	if !c.isOwnHome(l) {
		return
	}
	profile, err := snapshot.Settings.Profile(l.Flag(entry.ProfileFlag))
	if err != nil {
		s.add(problem.New(UnknownProfile, "%w", err))
	}
	s.Surface = surfaceOf(l, snapshot.Settings)
	isChosen := l.Flag(entry.SurfaceFlag) != "" || profile.Surface != "" || l.Flag(entry.WrapFlag) != ""
	if best := quirks.ByID(s.ID).Surface; best != s.Surface && !isChosen {
		s.BetterSurface = best
	}
	isFunnelling := len(reachable(snapshot, l)) > 0
	s.Approvable = !s.Approved && c.whyNotApprove(snapshot, l, nil) == nil
	if s.Approved && isFunnelling {
		if gap := c.unasked(snapshot, l, nil); gap != nil {
			s.add(problem.New(Unasked, "%s does not ask about the gateway's tools, and %s", c.Name, gap.Message).
				WithCure("have it ask again").WithAction(gap.Action.Kind, gap.Action.Args...))
		}
	}
	c.checkNeeds(s, file.File, needsOf(snapshot, l))
}

func (c client) checkNeeds(s *Status, file *serverlist.File, n needs) {
	const withheld = "%s does not hand on %s, which upstreams need"
	ours := file.Get(entry.OurName)
	passable := c.variablesToPass(ours, n)
	if len(passable) > 0 {
		s.add(problem.New(VariablesWithheld, withheld, c.Name, strings.Join(passable, ", ")).
			WithAction(problem.RepairClients))
	}
	blocked := only(n.required, func(v string) bool { return !c.passes(ours, v) && !slices.Contains(passable, v) })
	if len(blocked) > 0 {
		s.add(problem.New(VariablesBlocked, withheld, c.Name, strings.Join(blocked, ", ")).
			WithCure("store the value with `toolfunnel secrets set`, and write ${secret:NAME}"))
	}
	if limit := c.limitIn(file); n.call > max(limit, ourCallLimit) && c.limitFor(file, n) > 0 {
		s.add(problem.New(LimitTooShort, "%s gives up on a call before the %v that one may take", c.Name, n.call).
			WithAction(problem.RepairClients))
	}
}

// checkServers counts the client's own servers, and looks at those that are wrapped.
func (c client) checkServers(s *Status, files []*edit.File) {
	for _, e := range serversIn(files...) {
		if e.Project == "" {
			s.Servers++
		}
		if e.wrapID != "" {
			c.checkLaunch(s, e.wrapper)
		}
	}
	for _, p := range s.Placements {
		if p.Place == InPlace && p.Reason != "" {
			s.add(problem.New(SettingBypassed, "%s is wrapped, but %s", p.Name, p.Reason).
				WithAction(problem.UnwrapServers, c.ID, "--only", p.Name))
		}
	}
}

// checkFunnelled looks for settings of the client that name a funnelled server, and that no rule of ours stands for.
func (c client) checkFunnelled(s *Status, files []*edit.File, snapshot *home.Snapshot) {
	reader := c.guardsReader(files...)
	for _, server := range c.movedServers(files) {
		now := reader.Read(server.Server)
		specs := now.Specs(server.id)
		reasons := now.Stays
		if now.Off {
			reasons = append(reasons, "it is switched off there")
		}
		for _, spec := range specs {
			if !ops.HasHook(snapshot, spec) {
				reasons = append(reasons, "its tools are denied, asked about or hooked there in a way that no rule here has")
			}
		}
		if len(reasons) > 0 {
			s.add(problem.New(SettingBypassed, "%s is funnelled, so a setting of %s does nothing: %s", server.Name, c.Name,
				reasons[0]).WithAction(problem.WrapServers, c.ID, "--only", server.Name))
		}
	}
}

// checkGuard says whether c runs the guard, when it last did, and what keeps it from doing so.
func (c client) checkGuard(s *Status, files []*edit.File) {
	s.CanGuard = c.canGuard()
	l, isGuarded := c.guardLaunch()
	if !isGuarded {
		if c.firings().AreKept() {
			s.add(problem.New(GuardOff, "the guard has gone from its settings, or they cannot be read").
				WithCure("end that with `toolfunnel clients unguard %s`", c.ID).WithAction(problem.GuardClients, c.ID))
		}
		return
	}
	s.Guarded = true
	c.checkLaunch(s, l)
	for _, obstacle := range c.guardsReader(files...).GuardObstacles(s.Files[0], c.guardPath(), c.ProjectDir) {
		s.add(problem.New(GuardOff, "the guard does not run: %s", obstacle.Cause).WithCure("%s", obstacle.Cure))
	}
	s.GuardFired = c.firings().Last()
	judged := c.firings().Servers()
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
