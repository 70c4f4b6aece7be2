//go:build desktop || dev || bindings

package desktop

import (
	"fmt"
	"slices"

	"toolfunnel/app/link"
	"toolfunnel/app/tray"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/internal/visible"
)

// menu is the tray as it should be now.
func (w *window) menu() tray.Menu {
	app := App{core: w.core, inTray: true}
	s := app.Status()
	toggle := func(label string, on bool, set func(bool) error) tray.Switch {
		return tray.Switch{Label: label, On: on, Set: func(on bool) { w.report(set(on)) }}
	}
	m := tray.Menu{State: tray.Attention, Open: func() { w.announce(link.ShowRequested) }, Quit: w.quit}
	m.Switches = []tray.Switch{
		toggle("Pause all calls", s.Paused, app.SetPaused),
		toggle("Ask before destructive tools", s.AskDestructive, app.SetAskDestructive),
		toggle("Audit log", s.AuditLog, app.SetAuditLog),
		toggle("HTTP server", s.HTTP, app.SetHTTP),
		toggle("Start at login", s.StartAtLogin, app.SetStartAtLogin),
	}
	for _, u := range w.home.Snapshot().Servers.Upstreams {
		m.Upstreams = append(m.Upstreams, toggle(visible.Text(u.ID), u.IsEnabled(), func(on bool) error {
			_, err := app.writer().EnableUpstream(w.ctx, u.ID, on)
			return w.changed(err)
		}))
	}
	for _, p := range w.hub.Pending() {
		m.Approvals = append(m.Approvals, fmt.Sprintf("Review %s from %s…", visible.Text(p.Tool), clientName(p.Client)))
	}
	fault := leadingFault(s.Findings)
	switch {
	case s.Paused:
		m.State = tray.Paused
		m.Status = "Paused: calls are refused"
	case len(m.Approvals) > 0:
		m.Status = visible.Count(len(m.Approvals), "call") + " waiting for you"
	case s.Refusal != "":
		m.Status = "Refusing calls: a config file is broken"
	case fault != nil && fault.Kind == "file":
		m.Status = fault.Subject + " is broken"
	case fault != nil:
		m.Status = visible.Text(fault.Subject + ": " + fault.Problem.Message)
	case len(s.Clients) > 0:
		m.State = tray.Fine
		m.Status = "Serving " + visible.Count(len(s.Clients), "client")
	default:
		m.State = tray.Fine
		m.Status = "Ready: no client is running"
	}
	return m
}

// leadingFault is the first problem, or else the first warning, of those about something that is switched on.
func leadingFault(findings []health.Finding) *health.Finding {
	for _, level := range []string{health.Problem, health.Warning} {
		if at := slices.IndexFunc(findings, func(f health.Finding) bool { return f.Level == level && !f.Off }); at >= 0 {
			return &findings[at]
		}
	}
	return nil
}
