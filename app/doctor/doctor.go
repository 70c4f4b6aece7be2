// Package doctor adds to a home's health what only the app's layer knows: how the AI clients are set up.
package doctor

import (
	"fmt"
	"strings"
	"time"

	"toolfunnel/app/clients"
	"toolfunnel/app/install"
	"toolfunnel/gateway"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/problem"
)

// Clients reports on each client that has our entry, or has had it.
func Clients(snapshot *home.Snapshot, statuses []clients.Status) (report health.Report) {
	for _, s := range statuses {
		for _, fault := range s.Problems {
			switch fault.Code {
			case clients.ProgramGone:
				report.Add(health.Problem, "client", s.ID, fault)
			case clients.UnknownProfile:
				report.Add(health.Problem, "client", s.ID, profileProblem(snapshot, s.Profile))
			default:
				report.Add(health.Warning, "client", s.ID, fault)
			}
		}
		if ops.ReachesNothing(snapshot.Settings.Profiles[s.Profile]) {
			report.Add(health.Warning, "client", s.ID,
				problem.New(NoProfile, "it gets no tools, since its profile %q names none", s.Profile))
		} else if s.IsSetUp() && len(s.Problems) == 0 {
			report.Add(health.OK, "client", s.ID, nil)
		}
	}
	if err := install.CheckHomePlace(snapshot.Dir); err != nil {
		report.Add(health.Warning, "home", snapshot.Dir, err)
	}
	return report
}

// SurfaceCosts estimates the tokens that each surface adds to every turn in a client, from the tools as last listed.
func SurfaceCosts(h *home.Home, s clients.Status) map[string]int {
	local := gateway.New(h).Local("toolfunnel-doctor",
		gateway.Options{Transport: "cli", Request: catalog.Request{Profile: s.Profile}})
	defer local.Close()
	for _, m := range local.Catalog().Members {
		m.Adopt()
	}
	return local.SurfaceCosts(quirks.ByID(s.ID))
}

// Offers says what would make each client that is set up safer, cheaper or quieter, and which of its servers
// are not gated. None is a fault.
func Offers(h *home.Home, statuses []clients.Status) (report health.Report) {
	for _, s := range statuses {
		offer := func(format string, args ...any) {
			report = append(report,
				health.Finding{Level: health.OK, Kind: "client", Subject: s.ID, Detail: fmt.Sprintf(format, args...)})
		}
		var wrappable []string
		for _, p := range s.Placements {
			switch {
			case p.Place != clients.NotGated || !s.IsSetUp():
			case p.CanWrap:
				wrappable = append(wrappable, p.Label())
			default:
				offer("%s is not gated, since %s", p.Label(), p.Reason)
			}
		}
		if len(wrappable) > 0 {
			offer("not gated yet: %s. To change that: `toolfunnel clients wrap %s`", strings.Join(wrappable, ", "), s.ID)
		}
		switch {
		case s.GuardFired != 0:
			offer("the guard last fired at %s", time.UnixMilli(s.GuardFired).Format("15:04 on 2 Jan 2006"))
		case s.Guarded:
			offer("the guard has not fired yet. It will in a new session of %s, at its first use of a tool", s.Name)
		case s.CanGuard && s.IsSetUp():
			offer("its own shell, edits and fetches pass no rule. To change that: `toolfunnel clients guard %s`", s.ID)
		}
		if len(s.WideRules) > 0 {
			offer("rules that were made of its guards hold in every client (%s). To make them its own: "+
				"`toolfunnel clients narrow %s`", strings.Join(s.WideRules, ", "), s.ID)
		}
		if s.BetterSurface != "" {
			costs := SurfaceCosts(h, s)
			offer("its surface %s adds about %d tokens to every turn, and %s about %d, with no search before "+
				"a tool that is listed: `toolfunnel clients connect %s --surface %[3]s`",
				s.Surface, costs[s.Surface], s.BetterSurface, costs[s.BetterSurface], s.ID)
		}
		if s.Approvable {
			offer("the gate asks before writes, so %s need not ask too: `toolfunnel clients connect %s --approve`", s.Name, s.ID)
		}
	}
	return report
}

// NoProfile is the problem of a client whose entry names a profile that it cannot have.
const NoProfile problem.Code = "no-profile"

func profileProblem(snapshot *home.Snapshot, name string) error {
	if _, err := snapshot.Settings.Profile(name); err == nil || snapshot.Unread(home.SettingsFile) != nil {
		return nil //nolint:nilerr // a broken file is reported as such
	}
	return problem.New(NoProfile, "it gets no tools, since its profile %q is gone or faulty", name).
		WithCure("connect the client again with another").WithAction(problem.SetProfile, name)
}
