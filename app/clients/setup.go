package clients

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"toolfunnel/app/clients/guards"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// measureTimeout is how long a server may keep a plan waiting. A slower one stays in place.
const measureTimeout = 10 * time.Second

// Choice is how Setup treats one client. It is connected, and its servers are wrapped in place but for Servers.
type Choice struct {
	Client string `json:"client"`
	Name   string `json:"name"`
	// Servers are those that can go into the funnel, and Funnel says that they do.
	Servers []string `json:"servers"`
	Funnel  bool     `json:"funnel"`
	// Guard has the client run the guard, if it can.
	Guard bool `json:"guard"`
	// Saving is the tokens that this takes off each of the model's turns, if it was measured.
	Saving int `json:"saving"`
	// Why says in a sentence why the funnel is suggested or not, and GivesUp what it would cost.
	Why     string `json:"why"`
	GivesUp string `json:"givesUp"`
}

// Suggest chooses for each client named, or with no ids for all that are installed. It changes nothing. It starts
// only the servers that the funnel could take with no loss, to measure what that would save.
// With inPlace it considers no funnel.
func (m *Manager) Suggest(ctx context.Context, ids []string, inPlace bool) ([]Choice, error) {
	b, err := m.begin(ctx, ids, Options{DryRun: true})
	if err != nil {
		return nil, err
	}
	choices := make([]Choice, len(b.jobs))
	var working sync.WaitGroup
	for i, j := range b.jobs {
		choices[i] = Choice{Client: j.ID, Name: j.Name}
		if !inPlace {
			working.Go(func() { choices[i] = j.suggest() })
		}
	}
	working.Wait()
	return choices, context.Cause(ctx)
}

func (j *job) suggest() Choice {
	c := j.Client
	choice := Choice{
		Client: c.ID, Name: c.Name, Servers: namesOf(j.movable(isLocal)),
		GivesUp: "In return, its model searches for a new tool, its own settings no longer know these tools by name, " +
			"and your other clients are offered them too.",
	}
	quirk := quirks.ByID(c.ID)
	switch {
	case len(choice.Servers) == 0:
		choice.GivesUp = ""
		return choice
	case quirk.Deferral != quirks.LoadsSchemas:
		choice.Why = c.Name + " loads a tool's definition only when it is needed, so the funnel would save little."
		return choice
	case !guards.Translates(c):
		choice.Why = "ToolFunnel cannot read what you have allowed and denied in " + c.Name + ", so its servers stay there."
		return choice
	}
	candidates := j.movable(losesNothing)
	if len(candidates) == 0 {
		choice.Why = "The funnel would take away the questions that " + c.Name + " asks about each tool."
		return choice
	}
	measured, definitions, instructions := j.measure(candidates)
	choice.Saving, choice.Funnel = quirk.FunnelSaving(definitions, instructions)
	choice.Why = "The servers that the funnel could take with no loss have too few tools to pay for it."
	if choice.Funnel {
		choice.Servers = namesOf(measured)
		choice.Why = c.Name + " sends its model the definition of every tool, on every turn."
	}
	return choice
}

// isLocal also leaves out a server that is wrapped, since that was the user's choice.
func isLocal(s *Server) bool { return s.upstream != nil && s.upstream.Command != "" && s.wrapID == "" }

func losesNothing(s *Server) bool {
	return isLocal(s) && (s.guards.NeverAsks || s.guards.AllowsAll()) && !s.guards.Asks()
}

// movable returns those of the client's servers that fit, and that a move of just those would try.
func (j *job) movable(fits func(*Server) bool) []*Server {
	servers := only(j.readServers(func(string) bool { return true }), fits)
	alone := *j.batch
	alone.jobs = []*job{j}
	if _, _, err := alone.planMoves(servers); err != nil {
		return nil // Setup names the fault
	}
	return only(servers, (*Server).isLeaving)
}

// measure lists the tools of servers, and returns those servers that have nothing else to offer.
func (j *job) measure(servers []*Server) (measured []*Server, definitions []rawjson.Value, instructions string) {
	// In a home of its own, a server leaves no pins and no cache behind.
	folder, err := os.MkdirTemp("", "toolfunnel-measure")
	if err != nil {
		return nil, nil, ""
	}
	defer os.RemoveAll(folder)
	scratch, err := home.Open(folder)
	if err != nil {
		return nil, nil, ""
	}
	found := make([]*listings.Listing, len(servers))
	slots := make(chan struct{}, parallelProbes)
	var running sync.WaitGroup
	for i, s := range servers {
		running.Go(func() {
			defer enter(j.ctx, slots)()
			ctx, cancel := context.WithTimeout(j.ctx, measureTimeout)
			defer cancel()
			// One that does not answer stays in place, where its client shows its fault.
			found[i], _ = pool.Probe(ctx, scratch, s.upstream, scratch.Snapshot().Settings.ClientInfo(), j.UserHome)
		})
	}
	running.Wait()
	for i, listing := range found {
		if listing == nil || !hasOnlyPlainTools(listing) {
			continue
		}
		measured = append(measured, servers[i])
		instructions = strings.TrimSpace(instructions + "\n" + listing.Server.Instructions)
		for _, tool := range listing.Tools {
			definitions = append(definitions, tool.Value())
		}
	}
	return measured, definitions, instructions
}

// hasOnlyPlainTools reports whether a server has nothing that its client shows under the server's own name,
// or runs in a way of its own: prompts, resources, Apps and tasks.
func hasOnlyPlainTools(listing *listings.Listing) bool {
	isSpecial := func(tool rawjson.Object) bool {
		return tool.Object("_meta").Get("ui") != nil || tool.Object("execution").Text("taskSupport") == "required"
	}
	return len(listing.Prompts)+len(listing.Resources)+len(listing.Templates) == 0 &&
		!slices.ContainsFunc(listing.Tools, isSpecial)
}

// Setup connects the clients, funnels the servers that choices say, and wraps all others that it can in place.
func (m *Manager) Setup(ctx context.Context, choices []Choice, options Options) (Report, error) {
	var ids []string
	for _, choice := range choices {
		ids = append(ids, choice.Client)
	}
	b, err := m.begin(ctx, ids, options)
	if err != nil || len(ids) == 0 {
		return Report{}, err
	}
	var servers []*Server
	for _, j := range b.jobs {
		choice := choices[slices.Index(ids, j.ID)]
		isFunnelled := func(name string) bool { return choice.Funnel && slices.Contains(choice.Servers, name) }
		servers = append(servers, j.readServers(isFunnelled)...)
	}
	if err := b.moveAll(servers); err != nil || ctx.Err() != nil {
		return Report{servers, b.results()}, err
	}
	for _, j := range b.jobs {
		if choices[slices.Index(ids, j.ID)].Guard && j.canGuard() {
			j.guard()
		}
	}
	if !options.DryRun {
		err = m.MarkOffered()
	}
	return Report{servers, b.results()}, err
}

// Offer is a client, or servers of one, that have come since the person was last asked.
type Offer struct {
	Client string `json:"client"`
	Name   string `json:"name"`
	// Servers are not gated, and could be. There are none if the whole client is new.
	Servers []string `json:"servers"`
}

// offeredFile lists what the person has been offered. A home without it has not had its first run.
func (m *Manager) offeredFile() string { return filepath.Join(m.Home, "clients", "offered.json") }

func serverKey(s Status, p Placement) string { return s.ID + "/" + p.Name }

// Offers returns what is new among statuses, or says that the person has not been asked about anything yet.
func (m *Manager) Offers(statuses []Status) (offers []Offer, isFirstRun bool) {
	data, err := os.ReadFile(m.offeredFile())
	if errors.Is(err, os.ErrNotExist) {
		return nil, true
	}
	offered := slices.Collect(rawjson.Strings(data))
	for _, s := range statuses {
		offer := Offer{Client: s.ID, Name: s.Name}
		for _, p := range s.Placements {
			if s.IsSetUp() && p.Place == NotGated && p.CanWrap && !slices.Contains(offered, serverKey(s, p)) {
				offer.Servers = appendNew(offer.Servers, p.Name)
			}
		}
		isNew := s.State == Found && !s.IsSetUp() && !slices.Contains(offered, s.ID)
		if isNew && !s.has(FileBroken) || len(offer.Servers) > 0 {
			offers = append(offers, offer)
		}
	}
	return offers, false
}

// MarkOffered ends the first run, and the offer of the clients and servers that are there now.
func (m *Manager) MarkOffered() error {
	offered := []string{}
	for _, s := range m.List() {
		if s.State != NotInstalled {
			offered = append(offered, s.ID)
		}
		for _, p := range s.Placements {
			if p.CanWrap {
				offered = appendNew(offered, serverKey(s, p))
			}
		}
	}
	return jsonfile.WriteAtomic(m.offeredFile(), rawjson.Marshal(offered))
}
