package clients

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/guards"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/quirks"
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
	chosen, err := m.choose(ids)
	if err != nil {
		return nil, err
	}
	choices := make([]Choice, len(chosen))
	var working sync.WaitGroup
	for i, c := range chosen {
		choices[i] = Choice{Client: c.ID, Name: c.Name}
		if !inPlace {
			working.Go(func() { choices[i] = m.suggest(ctx, c) })
		}
	}
	working.Wait()
	return choices, context.Cause(ctx)
}

func (m *Manager) suggest(ctx context.Context, c *catalog.Client) Choice {
	choice := Choice{
		Client: c.ID, Name: c.Name, Servers: namesOf(m.movable(c, isLocal)),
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
		choice.Why = "ToolFunnel cannot read what you have allowed and denied in " + c.Name + "."
		return choice
	}
	candidates := m.movable(c, losesNothing)
	if len(candidates) == 0 {
		choice.Why = "The funnel would take away the questions that " + c.Name + " asks about each tool."
		return choice
	}
	measured, definitions, instructions := m.measure(ctx, candidates)
	choice.Saving, choice.Funnel = quirk.FunnelSaving(definitions, instructions)
	choice.Why = "The servers that the funnel could take with no loss have too few tools to pay for it."
	if choice.Funnel {
		choice.Servers = namesOf(measured)
		choice.Why = c.Name + " sends its model the definition of every tool, on every turn."
	}
	return choice
}

func namesOf(servers []*Server) (all []string) {
	for _, s := range servers {
		all = append(all, s.Name)
	}
	return all
}

// isLocal also leaves out a server that is wrapped, since that was the user's choice.
func isLocal(s *Server) bool { return s.upstream != nil && s.upstream.Command != "" && s.wrapID == "" }

func losesNothing(s *Server) bool {
	return isLocal(s) && (s.guards.NeverAsks || s.guards.AllowsAll()) && !s.guards.Asks()
}

// movable returns those of the servers of c that fit, and that a move of just those would try.
func (m *Manager) movable(c *catalog.Client, fits func(*Server) bool) []*Server {
	chosen := []*catalog.Client{c}
	mv, report, err := m.moverFor(chosen, fits, ImportOptions{DryRun: true})
	if err == nil {
		_, _, err = mv.plan(chosen, report)
	}
	if err != nil {
		return nil // Setup names the fault
	}
	return slices.DeleteFunc(report.Servers, (*Server).isStaying)
}

// measure lists the tools of servers, and returns those servers that have nothing else to offer.
func (m *Manager) measure(
	ctx context.Context, servers []*Server,
) (measured []*Server, definitions []rawjson.Value, instructions string) {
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
	slots := make(chan struct{}, parallelTrials)
	var running sync.WaitGroup
	for i, s := range servers {
		running.Go(func() {
			defer enter(ctx, slots)()
			ctx, cancel := context.WithTimeout(ctx, measureTimeout)
			defer cancel()
			// One that does not answer stays in place, where its client shows its fault.
			found[i], _ = pool.Probe(ctx, scratch, s.upstream, scratch.Snapshot().Settings.ClientInfo(), m.UserHome)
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
// Of options, DryRun and Progress count.
func (m *Manager) Setup(ctx context.Context, choices []Choice, options ImportOptions) (Report, error) {
	var ids []string
	for _, choice := range choices {
		ids = append(ids, choice.Client)
	}
	chosen, err := m.choose(ids)
	if err != nil || len(ids) == 0 {
		return Report{}, err
	}
	isChosen := func(s *Server) bool {
		choice := choices[slices.Index(ids, s.Client)]
		return choice.Funnel && slices.Contains(choice.Servers, s.Name)
	}
	mv, report, err := m.moverFor(chosen, isChosen, ImportOptions{DryRun: options.DryRun, Progress: options.Progress})
	if err != nil {
		return Report{}, err
	}
	if err := mv.move(ctx, chosen, report); err != nil || ctx.Err() != nil {
		return report, err
	}
	for i, c := range chosen {
		if choices[slices.Index(ids, c.ID)].Guard && canGuard(c) {
			m.guardClient(ctx, c, options.DryRun, &report.Clients[i])
		}
	}
	if options.DryRun {
		return report, nil
	}
	return report, m.MarkOffered()
}

// moverFor reads the clients' servers, and keeps those that are to be funnelled.
func (m *Manager) moverFor(
	chosen []*catalog.Client, funnels func(*Server) bool, options ImportOptions,
) (_ *mover, report Report, _ error) {
	report.Clients = forEach(chosen, func(c *catalog.Client, result *Result) {
		report.Servers = append(report.Servers, m.readServers(c, "", result)...)
	})
	report.Servers = slices.DeleteFunc(report.Servers, func(s *Server) bool { return !funnels(s) })
	operations, err := m.operations(options.DryRun)
	return &mover{Manager: m, operations: operations, options: options}, report, err
}
