// Package desktop is the app: a gateway in its own process, the end of the link,
// a tray icon, and a window. Each tab of the window has one struct of this
// package, whose exported methods are all that the page can call, through the Bridge.
package desktop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/app/clients"
	"toolfunnel/app/install"
	"toolfunnel/app/link"
	"toolfunnel/gateway"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
)

const (
	// lookInterval is how often the home is checked for changes made elsewhere.
	lookInterval = time.Second
	// looksToACheck is how many of those pass between checks of what has no stamp, such as the programs of hooks.
	looksToACheck = 15
)

// ownClient is the name under which the window's calls reach the gate.
const ownClient = "toolfunnel-app"

// These are the app's own news, beside a hub's. The page gets each as an event of that name.
const (
	homeChanged link.Event = "home"
	progressed  link.Event = "progress"
)

// toolkit is what only the native window can do.
type toolkit interface {
	openURL(url string) error
	openFolder(path string) error
	// These three return "" if the person cancels.
	pickFile(title string) (string, error)
	pickFolder() (string, error)
	pickTarget(name string) (string, error)
	// processTree is a process and its descendants.
	processTree(pid int) []Process
	quit()
}

// core is what the tabs and the tray share. It exports nothing, since the tabs embed it.
type core struct {
	ctx     context.Context // ends when the app quits
	home    *home.Home
	ops     ops.Ops
	hub     *link.Hub
	manager *clients.Manager
	local   *gateway.Local
	toolkit toolkit

	health  *health.Checker
	http    httpServer
	jobs    jobs
	folders folderSessions
	// stopped has the ids of the upstreams that the person has stopped, which are not started just to be listed.
	stopped sync.Map
	// known is the AI clients as their files were last read.
	known      atomic.Pointer[[]clients.Status]
	placements atomic.Pointer[map[string][]ops.Placement] // likewise
	hasTray    atomic.Bool
	// changingClients is held through all the steps of a change to clients, so that a later one finds them done.
	changingClients sync.Mutex

	news sync.Map // the events that have not been drawn yet
	wake chan struct{}
}

// start brings up everything but the window, and returns what ends it again.
func (c *core) start(ctx context.Context, h *home.Home, hub *link.Hub) (stop func(), err error) {
	c.manager, err = clients.New(h.Dir)
	if err != nil {
		return nil, err
	}
	c.manager.Via = ops.ViaUI
	ctx, cancel := context.WithCancel(ctx)
	c.ctx = ctx
	c.home = h
	c.hub = hub
	c.wake = make(chan struct{}, 1)
	c.ops = ops.Ops{Home: h, Via: ops.ViaUI, Wrapped: c.manager.WrappedServers}
	hub.Serve(c.announce)

	g := gateway.New(h)
	detach := link.Serve(g) // it is one more gateway, and asks and reports as the others do
	c.local = g.Local(ownClient, gateway.Options{Transport: "app", Request: catalog.Request{ProjectDir: projectDir()}})
	c.http.gateway = g
	c.health = &health.Checker{Home: h, Catalog: c.local.Catalog, Clients: hub.Clients, ClientIDs: clients.IDs()}
	c.folders.open = map[string]*folderSession{}
	c.jobs.running = map[string]*job{}
	c.known.Store(new([]clients.Status))
	c.placements.Store(new(map[string][]ops.Placement))
	var following sync.WaitGroup
	following.Go(c.followHome)
	following.Go(c.repairClients)
	return func() {
		cancel()
		following.Wait()
		var closing sync.WaitGroup
		closing.Go(c.http.close)
		closing.Go(c.local.Close)
		closing.Go(c.folders.close)
		closing.Wait()
		detach()
	}, nil
}

// projectDir stands in for a client's project folder, which the app has none of.
func projectDir() string {
	dir, _ := os.UserHomeDir()
	return dir
}

func (c *core) announce(event link.Event) {
	c.news.Store(event, nil)
	chans.Signal(c.wake)
}

// changed passes on the error of a write, after which the window and the tray are redrawn.
func (c *core) changed(err error) error {
	c.announce(homeChanged)
	return err
}

// write runs operations, or with dryRun rehearses them, and returns what they take along.
func (c *core) write(dryRun bool, change func(ops.Ops) error) ([]string, error) {
	var notes []string
	o := c.ops
	o.DryRun = dryRun
	o.Note = func(sentence string) { notes = append(notes, sentence) }
	err := change(o)
	if dryRun {
		return notes, err
	}
	return notes, c.changed(err)
}

// restart has every gateway start an upstream anew. It does not wait, since a gateway may be suspended.
func (c *core) restart(id string) { go link.Restart(c.home.Dir, id) }

// stopUpstream is restart for ending it.
func (c *core) stopUpstream(id string) { go link.Stop(c.home.Dir, id) }

// fingerprint differs whenever something that the app shows has changed on disk.
type fingerprint struct {
	snapshot                                *home.Snapshot
	auth, authDir, pins, listings, failures home.Stamp
	clientFiles                             string
	startAtLogin                            bool
}

func (c *core) fingerprint() fingerprint {
	now := fingerprint{
		snapshot: c.home.Snapshot(), auth: home.StampOf(c.home.Path(home.AuthFile)),
		authDir:  home.StampOf(filepath.Dir(c.home.Path(home.AuthFile))), // tokens, secrets
		pins:     home.StampOf(filepath.Dir(pins.Path(c.home, "any"))),
		listings: home.StampOf(c.home.Path(listings.Dir)), failures: home.StampOf(c.home.Path(health.FailuresDir)),
		startAtLogin: install.StartsAtLogin(),
	}
	for _, client := range *c.known.Load() {
		if client.State != clients.NotInstalled {
			for _, file := range client.Files {
				now.clientFiles += fmt.Sprint(home.StampOf(file))
			}
		}
	}
	return now
}

func (c *core) followHome() {
	var last fingerprint
	var lastFaults string
	for look := 1; c.ctx.Err() == nil; look++ {
		now := c.fingerprint()
		if now.clientFiles != last.clientFiles {
			c.readClients()
		}
		if now.clientFiles != last.clientFiles || now.snapshot != last.snapshot {
			c.placements.Store(new(c.ops.Placements()))
		}
		if now.listings != last.listings || now.snapshot != last.snapshot {
			c.adoptListings()
		}
		changed := c.http.follow() || now != last
		last = now
		if look%looksToACheck == 0 {
			faults := string(rawjson.Marshal(c.health.Look().Faults()))
			changed = changed || faults != lastFaults
			lastFaults = faults
		}
		if changed {
			c.announce(homeChanged)
		}
		_ = chans.Sleep(c.ctx, lookInterval) // the loop sees its end
	}
}

// bindings are the structs whose methods the page can call.
func (c *core) bindings() []any {
	return []any{
		&App{core: c}, &Tools{c}, &Upstreams{c}, &Hooks{c}, &Clients{c}, &Logs{core: c}, &History{c}, &Auth{c},
		&Settings{c}, &Registry{core: c},
	}
}
