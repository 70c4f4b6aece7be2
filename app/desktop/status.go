package desktop

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"toolfunnel/app/doctor"
	"toolfunnel/app/install"
	"toolfunnel/gateway"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/version"
	"toolfunnel/internal/visible"
)

// App is what the window's frame binds: the state of the whole, the switches that the tray also has, and approvals.
type App struct {
	*core
	inTray bool
}

// writer lets the audit log say where a change was made.
func (a App) writer() ops.Ops {
	if a.inTray {
		return ops.Ops{Home: a.home, Via: ops.ViaTray}
	}
	return a.ops
}

// Status is the state of the whole app.
type Status struct {
	Version string `json:"version"`
	Home    string `json:"home"`
	HasTray bool   `json:"hasTray"`

	Paused         bool `json:"paused"`
	AuditLog       bool `json:"auditLog"`
	AskDestructive bool `json:"askDestructive"`
	HTTP           bool `json:"http"`
	StartAtLogin   bool `json:"startAtLogin"`

	HTTPURL string `json:"httpUrl"` // empty unless it is being served
	Wrapped string `json:"wrapped"`
	// Clients names those that are connected now, once each.
	Clients []string `json:"clients"`
	Notices []Notice `json:"notices"`
}

// Notice is something that needs a person.
type Notice struct {
	Tab  string `json:"tab"` // where it is dealt with; empty for a broken file
	Text string `json:"text"`
}

// Status reports on the whole app.
func (a App) Status() Status { return a.status() }

func (c *core) status() Status {
	snapshot := c.home.Snapshot()
	s := Status{
		Version: version.String(), Home: c.home.Dir, HasTray: c.hasTray.Load(),
		Paused: snapshot.Settings.Paused, AuditLog: snapshot.Log.Enabled, HTTP: snapshot.Settings.HTTPEnabled,
		StartAtLogin: install.StartsAtLogin(), Wrapped: snapshot.State.Wrapped, Clients: []string{}, Notices: []Notice{},
	}
	if at := snapshot.Hooks.Index(ops.ConfirmDestructive); at >= 0 {
		s.AskDestructive = snapshot.Hooks.Hooks[at].Enabled
	}
	clients := c.hub.Clients()
	for _, client := range clients {
		if name := clientName(client.Name); isAIClient(client) && !slices.Contains(s.Clients, name) {
			s.Clients = append(s.Clients, name)
		}
	}
	notice := func(tab, format string, args ...any) {
		s.Notices = append(s.Notices, Notice{tab, visible.Text(fmt.Sprintf(format, args...))})
	}
	for _, broken := range snapshot.Broken {
		notice("", "%v.", broken)
	}
	if _, err := c.home.Auth(); err != nil {
		notice("auth", "The auth file is broken")
	}
	var problem string
	s.HTTPURL, problem = c.http.state()
	if problem != "" {
		notice("auth", "The HTTP server cannot start")
	}
	for _, hook := range snapshot.Hooks.Hooks {
		if hook.Enabled && doctor.HookProblem(snapshot.Hooks, hook) != nil {
			notice("hooks", "The hook %s is broken", hook.ID)
		}
	}
	states := liveStates(clients)
	for _, u := range snapshot.Servers.Upstreams {
		changes, err := c.reviews.pending(c.home, u.ID)
		switch state := leadingState(states[u.ID]).State; {
		case !u.IsEnabled():
		case u.Problem != nil || state == pool.Failed:
			notice("upstreams", "%s cannot start", u.ID)
		case state == pool.SignIn:
			notice("upstreams", "%s needs you to sign in", u.ID)
		case len(changes) > 0 || err != nil:
			notice("upstreams", "%s has changed its tools", u.ID)
		}
	}
	return s
}

func isAIClient(client gateway.ClientStatus) bool {
	return client.Transport == "stdio" || client.Transport == "http"
}

// clientName is fit to show: a client names itself.
func clientName(name string) string {
	return visible.Text(clip(cmp.Or(name, "Unnamed client"), 60))
}

func clip(text string, limit int) string {
	if chars := []rune(text); len(chars) > limit {
		return string(chars[:limit]) + "…"
	}
	return text
}

// instance is an upstream as one client has it.
type instance struct {
	pool.Status
	client gateway.ClientStatus
}

func liveStates(clients []gateway.ClientStatus) map[string][]instance {
	states := map[string][]instance{}
	for _, client := range clients {
		for _, status := range client.Upstreams {
			states[status.ID] = append(states[status.ID], instance{status, client})
		}
	}
	return states
}

// leadingState is the instance that a person most needs to hear of.
func leadingState(instances []instance) instance {
	for _, state := range []string{pool.SignIn, pool.Failed, pool.Starting, pool.Running} {
		if at := slices.IndexFunc(instances, func(i instance) bool { return i.State == state }); at >= 0 {
			return instances[at]
		}
	}
	return instance{Status: pool.Status{State: pool.Stopped}}
}

// SetPaused makes every gateway on the home refuse calls, or serve again.
func (a App) SetPaused(on bool) error { return a.changed(a.writer().SetPaused(a.ctx, on)) }

// SetAuditLog switches the audit log.
func (a App) SetAuditLog(on bool) error { return a.changed(a.writer().SetLog(a.ctx, on, "")) }

// SetAskDestructive switches the rule that asks before destructive tools.
func (a App) SetAskDestructive(on bool) error {
	return a.changed(a.writer().EnableHook(a.ctx, ops.ConfirmDestructive, on))
}

// SetHTTP switches the HTTP server.
func (a App) SetHTTP(on bool) error {
	err := a.writer().Configure(a.ctx, ops.Settings{HTTPEnabled: &on})
	a.http.follow()
	return a.changed(err)
}

// SetStartAtLogin makes this app, on this home, start with the user's session.
func (a App) SetStartAtLogin(on bool) error {
	if !on {
		return a.changed(install.StopStartingAtLogin())
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	return a.changed(install.StartAtLogin(install.LoginEntry{Executable: executable, ConfigDir: a.home.Dir}))
}

// Copy puts text on the clipboard.
func (a App) Copy(text string) error { return a.shell.copyText(text) }

// Quit ends the app. The clients' own gateways go on.
func (a App) Quit() { a.shell.quit() }
