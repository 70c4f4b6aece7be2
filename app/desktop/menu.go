//go:build desktop || dev || bindings

package desktop

import (
	"fmt"

	"toolfunnel/app/tray"
	"toolfunnel/internal/visible"
)

// menu is the tray as it should be now.
func (w *window) menu(s Status) tray.Menu {
	app := App{core: w.core, inTray: true}
	toggle := func(label string, on bool, set func(bool) error) tray.Switch {
		return tray.Switch{Label: label, On: on, Set: func(on bool) { w.report(set(on)) }}
	}
	m := tray.Menu{Open: func() { w.announce(showRequested) }, Quit: w.quit, Switches: []tray.Switch{
		toggle("Pause all calls", s.Paused, app.SetPaused),
		toggle("Ask before destructive tools", s.AskDestructive, app.SetAskDestructive),
		toggle("Audit log", s.AuditLog, app.SetAuditLog),
		toggle("HTTP server", s.HTTP, app.SetHTTP),
		toggle("Start at login", s.StartAtLogin, app.SetStartAtLogin),
	}}
	for _, u := range w.home.Snapshot().Servers.Upstreams {
		m.Upstreams = append(m.Upstreams, toggle(visible.Text(u.ID), u.IsEnabled(), func(on bool) error {
			_, err := app.writer().EnableUpstream(w.ctx, u.ID, on)
			return w.changed(err)
		}))
	}
	for _, p := range w.hub.Pending() {
		m.Approvals = append(m.Approvals, fmt.Sprintf("Review %s from %s…", visible.Text(p.Tool), clientName(p.Client)))
	}
	switch {
	case s.Paused:
		m.Mood = tray.Paused
		m.Status = "Paused: calls are refused"
	case len(m.Approvals) > 0:
		m.Mood = tray.Attention
		m.Status = count(len(m.Approvals), "call") + " waiting for you"
	case len(s.Notices) > 0 && s.Notices[0].Tab == "":
		m.Mood = tray.Attention
		m.Status = "A config file is broken"
	case len(s.Notices) > 0:
		m.Mood = tray.Attention
		m.Status = s.Notices[0].Text
	case len(s.Clients) > 0:
		m.Mood = tray.Fine
		m.Status = "Serving " + count(len(s.Clients), "client")
	default:
		m.Mood = tray.Fine
		m.Status = "Ready: no client is running"
	}
	return m
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
