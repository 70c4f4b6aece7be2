// Package doctor adds to a home's health what only the app's layer knows: how the AI clients are set up.
package doctor

import (
	"errors"

	"toolfunnel/app/clients"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/internal/problem"
)

// Clients reports on each client that has our entry, or has had it.
func Clients(snapshot *home.Snapshot, statuses []clients.Status) (report health.Report) {
	for _, s := range statuses {
		switch {
		case s.State == clients.NeedsRepair:
			report.Add(health.Problem, "client", s.ID, errors.New(s.Problem))
		case s.Problem != "":
			report.Add(health.Warning, "client", s.ID, errors.New(s.Problem))
		case s.State == clients.Connected:
			report.Add(health.Problem, "client", s.ID, profileProblem(snapshot, s.Profile))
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
		WithCure("add that with `toolfunnel profiles set`, or connect the client again with another")
}
