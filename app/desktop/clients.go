package desktop

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	"toolfunnel/app/clients"
	"toolfunnel/app/doctor"
	"toolfunnel/app/install"
	"toolfunnel/gateway"
	"toolfunnel/gateway/ops/health"
)

// Clients is the Clients tab, and the first run.
type Clients struct{ *core }

// ClientList is the AI clients on this computer.
type ClientList struct {
	Clients  []clients.Status `json:"clients"`
	FirstRun bool             `json:"firstRun"`
	// New is what has come since the person was last asked.
	New []clients.Offer `json:"new"`
}

// Session is a client that is connected now.
type Session struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Transport  string `json:"transport"`
	Profile    string `json:"profile"`
	ProjectDir string `json:"projectDir"`
	Since      int64  `json:"since"` // Unix milliseconds
}

func isConnected(client clients.Status) bool {
	return client.State == clients.Connected || client.State == clients.NeedsRepair
}

// readClients reads every client's files, and keeps what they say for the findings.
func (c *core) readClients() []clients.Status {
	now := c.manager.List()
	if old := c.known.Swap(&now); !reflect.DeepEqual(*old, now) {
		c.announce(homeChanged)
	}
	return now
}

// List looks at every client's files.
func (c Clients) List() ClientList {
	list := ClientList{Clients: c.readClients()}
	list.New, list.FirstRun = c.manager.Offers(list.Clients)
	return list
}

// Sessions lists the clients of all gateways, oldest first.
func (c Clients) Sessions() (sessions []Session) {
	for _, s := range c.aiClients() {
		sessions = append(sessions, Session{s.ID, s.Name, s.Transport, s.Profile, s.ProjectDir, s.Since.UnixMilli()})
	}
	return sessions
}

// aiClients leaves out the window and the command line, and makes each name fit to show.
func (c *core) aiClients() (all []gateway.ClientStatus) {
	for _, client := range c.hub.Clients() {
		if health.IsAIClient(client) {
			client.Name = clientName(client.Name)
			all = append(all, client)
		}
	}
	return all
}

// MarkOffered ends the first run, and the offer of the clients and servers that are there now.
func (c Clients) MarkOffered() error { return c.changed(c.manager.MarkOffered()) }

// OpenFile opens the file of a client that cannot be read.
func (c Clients) OpenFile(id string) error {
	for _, client := range c.readClients() {
		for _, file := range client.Files {
			if client.ID == id && strings.Contains(client.Problem, file) {
				return c.toolkit.openFolder(file)
			}
		}
	}
	return nil // it has been mended
}

// ClientChange is something to do to clients.
type ClientChange struct {
	// Action is "connect", "wrap", "unwrap", "guard", "unguard", "disconnect", "repair", "narrow", "import" or "move".
	Action string   `json:"action"`
	IDs    []string `json:"ids"` // none means all
	clients.Options
	// Leaving has "disconnect" also end the start at login.
	Leaving bool `json:"leaving,omitempty"`
}

// Change does it, or in a dry run returns the diffs that it would make.
func (c Clients) Change(job string, change ClientChange) (clients.Report, error) {
	ctx, end := c.begin(job)
	defer end()
	if change.DryRun {
		return c.change(ctx, job, change)
	}
	// What is left of the first run would undo this later choice.
	App{core: c.core}.Stop(firstRunJob)
	c.changingClients.Lock()
	defer c.changingClients.Unlock()
	report, err := c.change(ctx, job, change)
	if err == nil && change.Leaving {
		err = install.StopStartingAtLogin()
	}
	if err == nil && change.Action != "repair" {
		err = c.manager.MarkOffered()
	}
	c.readClients()
	return report, c.changed(err)
}

func (c Clients) change(ctx context.Context, job string, change ClientChange) (report clients.Report, err error) {
	if change.Action == "import" || change.Action == "move" {
		change.Move = change.Action == "move"
		change.Progress = c.showTrials(job)
		return c.manager.Import(ctx, change.IDs, change.Options)
	}
	edit := map[string]func(context.Context, []string, clients.Options) ([]clients.Result, error){
		"connect": c.manager.Connect, "wrap": c.manager.Wrap, "unwrap": c.manager.Unwrap,
		"disconnect": c.manager.Disconnect, "repair": c.manager.Repair, "narrow": c.manager.Narrow,
		"guard": c.manager.Guard, "unguard": c.manager.Unguard,
	}[change.Action]
	if edit == nil {
		return report, fmt.Errorf("there is no action %q", change.Action)
	}
	report.Clients, err = edit(ctx, change.IDs, change.Options)
	return report, err
}

func (c Clients) showTrials(job string) func(clients.Progress) {
	return func(p clients.Progress) {
		c.showStep(job, Step{Name: p.Name + " (" + p.ClientName + ")", State: stepStates[p.Stage], skip: p.Skip})
	}
}

var stepStates = map[clients.Stage]string{
	clients.StageWaiting: "waiting", clients.StageRunning: "running", clients.StageAnswered: "done",
	clients.StageFailed: "failed", clients.StageSkipped: "skipped",
}

// SurfaceCosts estimates the tokens that each surface would add to every turn in a client with that profile.
func (c Clients) SurfaceCosts(id, profile string) map[string]int {
	return doctor.SurfaceCosts(c.home, clients.Status{ID: id, Profile: profile})
}

// Snippet is our entry as text, for a client that we do not know.
func (c Clients) Snippet() (string, error) { return c.manager.Snippet("", "") }

// repairClients mends our entries that name a program which has moved. What fails stays visible in the tab.
func (c *core) repairClients() {
	if _, err := c.manager.Repair(c.ctx, nil, clients.Options{}); err != nil {
		slog.Warn("the clients' entries could not be checked", "cause", err)
	}
	c.announce(homeChanged)
}
