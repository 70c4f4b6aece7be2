package desktop

import (
	"errors"
	"slices"

	"toolfunnel/app/clients"
	"toolfunnel/internal/problem"
)

// firstRunJob is the name by which the page follows and stops Setup.
const firstRunJob = "first run"

// FirstRun is what the person has chosen on the first screen.
type FirstRun struct {
	Choices        []clients.Choice `json:"choices"`
	AskDestructive bool             `json:"askDestructive"`
	KeepHistory    bool             `json:"keepHistory"`
	StartAtLogin   bool             `json:"startAtLogin"`
}

// SetupReport is what came of the first run.
type SetupReport struct {
	Report clients.Report `json:"report"`
	// Problem is why a setting could not be made. The clients are set up all the same.
	Problem *problem.Error `json:"problem,omitempty"`
}

// Suggest chooses for each installed client between its servers' own places and the funnel.
func (c Clients) Suggest() ([]clients.Choice, error) { return c.manager.Suggest(c.ctx, nil, false) }

// PlanSetup returns what Setup would do to the clients.
func (c Clients) PlanSetup(choices []clients.Choice) (clients.Report, error) {
	return c.manager.Setup(c.ctx, choices, clients.Options{DryRun: true})
}

// Setup does all that the first screen's button stands for. If it is stopped, or can change no client,
// it leaves the settings as they are.
func (c Clients) Setup(run FirstRun) (SetupReport, error) {
	ctx, end := c.begin(firstRunJob)
	defer end()
	c.changingClients.Lock()
	defer c.changingClients.Unlock()
	report, err := c.manager.Setup(ctx, run.Choices, clients.Options{Progress: c.showTrials(firstRunJob)})
	isSetUp := slices.ContainsFunc(c.readClients(), clients.Status.IsSetUp)
	if err != nil || ctx.Err() != nil || !isSetUp {
		return SetupReport{Report: report}, c.changed(err)
	}
	app := App{core: c.core}
	if run.AskDestructive {
		err = app.SetAskDestructive(true)
	}
	if run.KeepHistory {
		err = errors.Join(err, c.ops.SetHistory(ctx, true))
	}
	if run.StartAtLogin {
		err = errors.Join(err, app.SetStartAtLogin(true))
	}
	return SetupReport{Report: report, Problem: problem.Of(err)}, c.changed(nil)
}
