package desktop

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"toolfunnel/app/clients"
	"toolfunnel/app/doctor"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// offeredFile lists the clients that the person has been offered. A home without it has not had its first run.
const offeredFile = "clients/offered.json"

// Clients is the Clients tab, and the first run.
type Clients struct{ *core }

// ClientList is the AI clients on this computer.
type ClientList struct {
	Clients  []clients.Status `json:"clients"`
	FirstRun bool             `json:"firstRun"`
	// New are the ids of those that have been installed since the person was last asked.
	New []string `json:"new"`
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
	data, err := os.ReadFile(c.home.Path(offeredFile))
	list := ClientList{Clients: c.readClients(), New: []string{}, FirstRun: errors.Is(err, os.ErrNotExist)}
	offered := slices.Collect(rawjson.Strings(data))
	for _, client := range list.Clients {
		if client.State == clients.Found && !list.FirstRun && !slices.Contains(offered, client.ID) {
			list.New = append(list.New, client.ID)
		}
	}
	return list
}

// Sessions lists the clients of all gateways, oldest first.
func (c Clients) Sessions() []Session {
	sessions := []Session{}
	for _, client := range c.hub.Clients() {
		if health.IsAIClient(client) {
			sessions = append(sessions, Session{
				client.ID, clientName(client.Name), client.Transport, client.Profile, client.ProjectDir, client.Since.UnixMilli(),
			})
		}
	}
	return sessions
}

// MarkOffered ends the first run, and the offer of the clients that are installed now.
func (c Clients) MarkOffered() error {
	offered := []string{}
	for _, client := range c.manager.List() {
		if client.State != clients.NotInstalled {
			offered = append(offered, client.ID)
		}
	}
	return c.changed(jsonfile.WriteAtomic(c.home.Path(offeredFile), rawjson.Marshal(offered)))
}

// ClientChange is something to do to clients.
type ClientChange struct {
	// Action is "connect", "disconnect", "repair", "import" or "move".
	Action  string   `json:"action"`
	IDs     []string `json:"ids"`     // none means all
	Profile *string  `json:"profile"` // as in clients.Options, as are the next two
	Surface string   `json:"surface,omitempty"`
	Approve *bool    `json:"approve,omitempty"`
	NoAsk   bool     `json:"noAsk,omitempty"` // as in clients.ImportOptions, as are the next two
	Only    []string `json:"only,omitempty"`
	Anyway  bool     `json:"anyway,omitempty"`
}

// Change does it, or with dryRun returns the diffs that it would make.
func (c Clients) Change(job string, change ClientChange, dryRun bool) (clients.Report, error) {
	return c.change(job, change, dryRun, func(clients.Progress) {})
}

// firstPatience is how long one server may keep the others from being connected.
const firstPatience = 10 * time.Second

// FirstMove is a move that has not waited for slow servers.
type FirstMove struct {
	Report clients.Report `json:"report"`
	Slow   []string       `json:"slow"` // their names, for another move
}

// MoveQuickly is Change for a first run, which must not hang on one server.
func (c Clients) MoveQuickly(job string, change ClientChange) (FirstMove, error) {
	var mu sync.Mutex
	slow := []string{}
	timers := map[string]*time.Timer{}
	report, err := c.change(job, change, false, func(p clients.Progress) {
		if timer := timers[p.Client+"/"+p.Name]; timer != nil {
			timer.Stop()
		}
		if p.Stage == clients.TrialRunning {
			timers[p.Client+"/"+p.Name] = time.AfterFunc(firstPatience, func() {
				mu.Lock()
				defer mu.Unlock()
				slow = append(slow, p.Name)
				p.Skip()
			})
		}
	})
	mu.Lock()
	defer mu.Unlock()
	if !slices.ContainsFunc(report.Clients, func(r clients.Result) bool { return r.Error == "" }) {
		slow = []string{} // it was stopped, or no client can be changed
	}
	return FirstMove{report, slow}, err
}

func (c Clients) change(
	job string, change ClientChange, dryRun bool, watch func(clients.Progress),
) (report clients.Report, err error) {
	ctx, end := c.begin(job)
	defer end()
	options := clients.Options{DryRun: dryRun, Profile: change.Profile, Surface: change.Surface, Approve: change.Approve}
	switch change.Action {
	case "connect":
		report.Clients, err = c.manager.Connect(ctx, change.IDs, options)
	case "disconnect":
		report.Clients, err = c.manager.Disconnect(ctx, change.IDs, options)
	case "repair":
		report.Clients, err = c.manager.Repair(ctx, change.IDs, options)
	case "import", "move":
		report, err = c.manager.Import(ctx, change.IDs, clients.ImportOptions{
			DryRun: dryRun, Move: change.Action == "move",
			Only: change.Only, NoAsk: change.NoAsk, Anyway: change.Anyway, Approve: change.Approve,
			Progress: func(p clients.Progress) {
				watch(p)
				c.showStep(job, Step{Name: p.Name + " (" + p.ClientName + ")", State: stepStates[p.Stage], skip: p.Skip})
			},
		})
	default:
		err = fmt.Errorf("there is no action %q", change.Action)
	}
	report.Clients = append([]clients.Result{}, report.Clients...)
	report.Servers = append([]*clients.Server{}, report.Servers...)
	if dryRun {
		return report, err
	}
	c.readClients()
	return report, c.changed(err)
}

var stepStates = map[clients.Stage]string{
	clients.TrialWaiting: "waiting", clients.TrialRunning: "running", clients.TrialAnswered: "done",
	clients.TrialFailed: "failed", clients.TrialSkipped: "skipped",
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
