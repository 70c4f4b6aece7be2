package desktop

import (
	"os"
	"slices"

	"toolfunnel/app/doctor"
	"toolfunnel/app/install"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/version"
)

// App is what the window's frame binds: the state of the whole, the switches that the tray also has, and approvals.
type App struct {
	*core
	inTray bool
}

// writer lets the audit log say where a change was made.
func (a App) writer() ops.Ops {
	o := a.ops
	if a.inTray {
		o.Via = ops.ViaTray
	}
	return o
}

// Status is the state of the whole app.
type Status struct {
	Version string `json:"version"`
	Home    string `json:"home"`
	UserDir string `json:"userDir"`
	HasTray bool   `json:"hasTray"`

	Paused         bool `json:"paused"`
	AuditLog       bool `json:"auditLog"`
	History        bool `json:"history"`
	AskDestructive bool `json:"askDestructive"`
	HTTP           bool `json:"http"`
	StartAtLogin   bool `json:"startAtLogin"`

	// PauseClientTools says that a pause covers guarded clients' own tools.
	PauseClientTools bool `json:"pauseClientTools"`

	HTTPURL string `json:"httpUrl"` // empty unless it is being served
	Wrapped string `json:"wrapped"`
	// Clients names those that are connected now, once each.
	Clients []string `json:"clients"`
	// OtherAsks are the enabled rules that ask, beside the one of AskDestructive.
	OtherAsks []string `json:"otherAsks"`
	// Refusal says why a client that started now would have every call refused.
	Refusal  string           `json:"refusal"`
	Findings []health.Finding `json:"findings"` // the faults alone
}

// Status reports on the whole app.
func (a App) Status() Status {
	snapshot := a.home.Snapshot()
	s := Status{
		Version: version.String(), Home: a.home.Dir, UserDir: projectDir(), HasTray: a.hasTray.Load(),
		Paused: snapshot.Settings.Paused, AuditLog: snapshot.Log.Enabled, HTTP: snapshot.Settings.HTTPEnabled,
		History: snapshot.Settings.History.Enabled, PauseClientTools: snapshot.Settings.PauseClientTools,
		StartAtLogin: install.StartsAtLogin(), Wrapped: snapshot.State.Wrapped,
		Refusal: message(a.health.Refusal()), Findings: a.withOwnChecks(a.health.Look()).Faults(),
	}
	s.HTTPURL, _ = a.http.state()
	for _, hook := range snapshot.Hooks.Hooks {
		if hook.ID == ops.ConfirmDestructive {
			s.AskDestructive = hook.Enabled
		} else if hook.Enabled && hook.Decision == string(hooks.Ask) {
			s.OtherAsks = append(s.OtherAsks, hook.ID)
		}
	}
	for _, client := range a.aiClients() {
		if !slices.Contains(s.Clients, client.Name) {
			s.Clients = append(s.Clients, client.Name)
		}
	}
	return s
}

// withOwnChecks adds what package health cannot see: the AI clients' files, and the app's HTTP server.
func (c *core) withOwnChecks(report health.Report) health.Report {
	if _, failure := c.http.state(); failure != nil {
		report.Add(health.Problem, "http", "HTTP server", failure)
	}
	return append(report, doctor.Clients(c.home.Snapshot(), *c.known.Load())...)
}

func (c *core) unlessPaused() error {
	if c.home.Snapshot().Settings.Paused {
		return problem.New(health.Paused, "nothing starts while ToolFunnel is paused").WithAction(problem.Resume)
	}
	return nil
}

// SetPaused makes every gateway on the home refuse calls, or serve again.
func (a App) SetPaused(on bool) error { return a.changed(a.writer().SetPaused(a.ctx, on)) }

// SetAuditLog switches the audit log.
func (a App) SetAuditLog(on bool) error { return a.changed(a.writer().SetLog(a.ctx, on, "")) }

// SetAskDestructive switches the rule that asks before destructive tools.
func (a App) SetAskDestructive(on bool) error {
	return a.changed(a.writer().EnableHook(a.ctx, ops.ConfirmDestructive, on))
}

// ForgetAnswers takes back what the person has allowed for a whole session.
func (a App) ForgetAnswers() error { return a.writer().ForgetAnswers(a.ctx) }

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

// PickFile asks for a file, and returns "" if none is chosen.
func (a App) PickFile(title string) (string, error) { return a.toolkit.pickFile(title) }

// PickFolder is PickFile for a folder.
func (a App) PickFolder() (string, error) { return a.toolkit.pickFolder() }

// Quit ends the app. The clients' own gateways go on.
func (a App) Quit() { a.toolkit.quit() }
