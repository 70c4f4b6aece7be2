package clients

import (
	"cmp"
	"slices"
	"strings"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/problem"
)

// State says how a client stands with ToolFunnel.
type State string

// The states of a client.
const (
	NotInstalled State = "not installed"
	Found        State = "found"
	Connected    State = "connected"
	NeedsRepair  State = "needs repair" // our entry names a program that is gone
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
	Unasked           problem.Code = "unasked"            // neither the client nor the gate asks before writes
	Busy              problem.Code = "busy"               // another process is editing clients
)

// Status describes one client.
type Status struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	State     State    `json:"state"`
	Confirmed bool     `json:"confirmed"` // the real client has been seen to start ToolFunnel
	Files     []string `json:"files"`
	Servers   int      `json:"servers"` // its own, which Import would look at
	Profile   string   `json:"profile,omitempty"`
	Wrap      string   `json:"wrap,omitempty"`

	Surface string `json:"surface,omitempty"`
	// BetterSurface is set if another surface suits the client, and nobody has chosen this one.
	BetterSurface string `json:"betterSurface,omitempty"`
	// Approved says that the client does not ask about the gateway's tools, and Approvable that Connect could see to that.
	Approved   bool `json:"approved"`
	Approvable bool `json:"approvable"`

	Problems []*problem.Error `json:"problems,omitempty"`
	Problem  string           `json:"problem,omitempty"` // all of them, in a line
}

func (s *Status) add(p *problem.Error) {
	if !slices.ContainsFunc(s.Problems, func(other *problem.Error) bool { return other.Error() == p.Error() }) {
		s.Problems = append(s.Problems, p)
		s.Problem = strings.TrimPrefix(s.Problem+"; "+p.Error(), "; ")
	}
}

// List describes every known client, those that are installed first. It changes no client.
func (m *Manager) List() []Status {
	snapshot, _ := m.snapshot() // without it, less is checked
	book, err := m.readLedger()
	var installed, others []Status
	for _, c := range catalog {
		s := m.status(c, snapshot)
		if s.State == Found && s.Problem == "" && err == nil && len(book.filesOf(c)) > 0 {
			s.add(problem.New(EntryGone, "our entry has gone").
				WithCure("quit the client and connect again, or disconnect to get any moved servers back"))
		}
		if s.State == NotInstalled {
			others = append(others, s)
		} else {
			installed = append(installed, s)
		}
	}
	return append(installed, others...)
}

func (m *Manager) status(c *client, snapshot *home.Snapshot) Status {
	files, installed := m.userFiles(c)
	s := Status{ID: c.id, Name: c.name, State: NotInstalled, Confirmed: c.confirmed, Files: append([]string{}, files...)}
	if !installed {
		return s
	}
	s.State = Found
	var lacking []string
	for _, path := range m.serverFiles(c) {
		file, err := readConfig(c, path)
		if err != nil {
			s.add(problem.New(FileBroken, "%w", err))
			continue
		}
		s.Servers += len(serverEntries(file.File))
		if l, ours := ourLaunch(file.File); ours {
			m.checkEntry(&s, c, file, l, snapshot)
		} else if slices.Contains(files, path) {
			lacking = append(lacking, path)
		}
	}
	if s.State == Connected && len(lacking) > 0 && !c.merges {
		s.add(problem.New(PartlyConnected, "not yet in %s", strings.Join(lacking, ", ")).WithCure("connect again"))
	}
	return s
}

func (m *Manager) checkEntry(s *Status, c *client, file *config, l launch, snapshot *home.Snapshot) {
	if s.State == Found {
		s.State = Connected
	}
	s.Profile = cmp.Or(s.Profile, l.flag(profileFlag))
	s.Wrap = cmp.Or(s.Wrap, l.flag(wrapFlag))
	s.Approved = m.isApproved(c, file.Get(entryName))
	switch {
	case l.gone():
		s.State = NeedsRepair
		s.add(problem.New(ProgramGone, "%s is gone", l.command).WithCure(runRepair))
	case m.isOff(c, file):
		s.add(problem.New(SwitchedOff, "ToolFunnel is switched off in %s", c.name).WithCure("switch it on there"))
	case !m.isOwnHome(l):
		s.add(problem.New(OtherHome, "uses the config home %s", l.flag(homeFlag)))
	}
	if snapshot == nil || !m.isOwnHome(l) {
		return
	}
	profile, err := snapshot.Settings.Profile(l.flag(profileFlag))
	if err != nil {
		s.add(problem.New(UnknownProfile, "%w", err))
	}
	s.Surface = l.surface(snapshot.Settings)
	isChosen := l.flag(surfaceFlag) != "" || profile.Surface != "" || l.flag(wrapFlag) != ""
	if best := quirks.ByID(c.id).Surface; best != s.Surface && !isChosen {
		s.BetterSurface = best
	}
	s.Approvable = !s.Approved && m.whyNotApprove(c, snapshot, l, nil) == nil
	if gap := unasked(c, snapshot, l, nil); s.Approved && gap != nil && len(reachable(snapshot, l)) > 0 {
		s.add(problem.New(Unasked, "%s does not ask about the gateway's tools, and %s", c.name, gap.Message).
			WithCure("%s, or connect with --approve=false", gap.Cure))
	}
	m.checkNeeds(s, c, file.File, needsOf(snapshot, l))
}

const runRepair = "run `toolfunnel clients repair`"

func (m *Manager) checkNeeds(s *Status, c *client, file *serverlist.File, n needs) {
	entry := file.Get(entryName)
	passable := m.variablesToPass(c, entry, n)
	if len(passable) > 0 {
		s.add(problem.New(VariablesWithheld, "%s does not hand on %s, which upstreams need", c.name,
			strings.Join(passable, ", ")).
			WithCure(runRepair))
	}
	blocked := slices.DeleteFunc(slices.Clone(n.required), func(name string) bool {
		return passes(c, entry, name) || slices.Contains(passable, name)
	})
	if len(blocked) > 0 {
		s.add(problem.New(VariablesBlocked, "%s does not hand on %s, which upstreams need", c.name,
			strings.Join(blocked, ", ")).
			WithCure("store the value with `toolfunnel secrets set`, and write ${secret:NAME}"))
	}
	if limit := limitIn(c, file); n.call > max(limit, ourCallLimit) && limitFor(c, file, n) > 0 {
		s.add(problem.New(LimitTooShort, "%s gives up on a call before the %v that one may take", c.name, n.call).
			WithCure(runRepair))
	}
}
