// Package guard is the hook that a client runs before each of its own calls. It reads the call in that client's
// form, takes it through the gate's two halves, and denies, asks or stays silent. It never says "allow", since
// that would skip the client's own questions.
package guard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"toolfunnel/app/clients"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/link"
	"toolfunnel/gateway"
	"toolfunnel/gateway/clientrun"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/ancestry"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

const maxPayloadBytes = 64 << 20

// Guard judges one call of one client.
type Guard struct {
	client string
	adapter
}

// For returns the guard of the client with that id.
func For(client string) (*Guard, error) {
	a, exists := adapters[client]
	if !exists {
		return nil, problem.New(problem.Invalid, "there is no guard for the client %q", client).
			WithCure("use --client with one of %s", strings.Join(slices.Sorted(maps.Keys(adapters)), ", "))
	}
	return &Guard{client, a}, nil
}

// Answer reads the client's payload, and returns what to print for it. That is nil if the guard has no objection.
func (g *Guard) Answer(ctx context.Context, in io.Reader, openHome func() (*home.Home, error)) rawjson.Object {
	// The hook's entry has the client wait longer than this. Past its own limit, it would run the call.
	ctx, cancel := context.WithTimeout(ctx, gate.MaxWait)
	defer cancel()
	p, err := readPayload(in)
	if err == nil && g.isStranger != nil && g.isStranger(p) {
		return nil
	}
	err = cmp.Or(err, p.check())
	if err != nil {
		return g.refuse(fmt.Errorf("it cannot read what the client sent: %w", err))
	}
	h, err := openHome()
	if err != nil {
		return g.refuse(err)
	}
	return g.judge(ctx, h, p)
}

func (g *Guard) refuse(err error) rawjson.Object {
	return g.say(hooks.Deny, fmt.Sprintf("ToolFunnel's guard denies this call, since %v. The user can run "+
		"`toolfunnel doctor`, update ToolFunnel, or take the guard out with `toolfunnel clients unguard %s`.", err, g.client))
}

// payload is what a client tells its hook.
type payload struct {
	rawjson.Object
	tool  string
	input rawjson.Object
}

func readPayload(in io.Reader) (payload, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxPayloadBytes+1))
	if len(data) > maxPayloadBytes {
		err = fmt.Errorf("it is over %d MB", maxPayloadBytes>>20)
	}
	if err == nil {
		data, err = jsonfile.Standard(data) // PowerShell may put a byte order mark first
	}
	if err != nil {
		return payload{}, err
	}
	fields := rawjson.Members(data)
	return payload{Object: fields, tool: fields.Text("tool_name"), input: fields.Object("tool_input")}, nil
}

func (p payload) check() error {
	if p.tool == "" {
		return problem.New(problem.Invalid, "it names no tool")
	}
	return nil
}

func (g *Guard) judge(ctx context.Context, h *home.Home, p payload) rawjson.Object {
	manager, project := clients.ForGateway(h.Dir), g.project(p)
	call, err := g.callOf(p, func() map[string]bool { return manager.PassesGate(g.client, project) })
	if err != nil {
		return g.refuse(fmt.Errorf("it cannot read the arguments of %s: %w", p.tool, err))
	}
	if call.Foreign == nil {
		home.FiringsOf(h.Dir, g.client).Note("")
		return nil
	}
	tool := call.Foreign.Tool.Names
	home.FiringsOf(h.Dir, g.client).Note(tool.Upstream)
	call.Conversation = p.Text("session_id")
	call.Foreign.ClientAsks = g.canAsk != nil && g.canAsk(p)
	call.Foreign.Guarded = manager.GuardFiles(g.client, call.Args)
	theGate, closeGate := g.openGate(h, project)
	defer closeGate()
	if !tool.OfClient { // "always" for a shell would be for every command
		theGate.Except = ops.Ops{Home: h, Via: ops.ViaUI}.Except
	}
	outcome := theGate.Admit(ctx, theGate.Tools.Catalog(), call).Finish(ctx, nil)
	switch {
	case outcome.Err != nil:
		return g.say(hooks.Deny, "ToolFunnel: "+outcome.Err.Error())
	case len(outcome.Questions) > 0:
		return g.say(hooks.Ask, wordsOf(outcome.Questions))
	}
	return nil
}

// callOf is the call as the gate takes it. It has no Foreign if it is on its way to a gate anyway.
// servers says of each of the client's servers whether that is so.
func (g *Guard) callOf(p payload, servers func() map[string]bool) (gate.Call, error) {
	if read, isKnown := g.tools[p.tool]; isKnown {
		name, args, err := read(p)
		return gate.Call{Args: args.Value(), Foreign: &gate.Foreign{Tool: gate.ClientTool(name)}}, err
	}
	if strings.HasPrefix(p.tool, fmt.Sprintf(g.serverPrefix, entry.OurName)+entry.OurName+"_") {
		return gate.Call{}, nil // a meta-tool, for which no file need be read
	}
	call := gate.Call{Args: p.input.Value()}
	server, tool, isGated := g.serverOf(p, servers)
	switch {
	case isGated:
	case server != "":
		call.Foreign = &gate.Foreign{Tool: gate.ServerTool(entry.IDFor(server), tool)}
	default:
		call.Foreign = &gate.Foreign{Tool: gate.ClientTool(gate.ClientPrefix + visible.Head(p.tool, 100)), Unknown: true}
	}
	return call, nil
}

// openGate returns a gate in the session of the client that has started us. It starts no upstream.
func (g *Guard) openGate(h *home.Home, project string) (_ *gate.Gate, closeGate func()) {
	run, err := clientrun.Open(h, g.client, ancestry.Shells...)
	if err != nil {
		slog.Warn("this call is a session of its own, so rules do not see the client's other calls", "cause", err)
	}
	linked, writer := gateway.New(h), &history.Writer{Home: h}
	detach := link.Attach(linked)
	theGate := &gate.Gate{
		Home: h, Tools: gate.PolicyOnly{Home: h}, ClientRun: run, App: linked.Approver, Emit: linked.Report, History: writer,
		Session: hooks.Session{ID: "toolfunnel-guard", Client: g.name, ClientID: g.client, ProjectDir: project},
	}
	return theGate, func() {
		writer.Flush()
		detach()
	}
}

func wordsOf(questions []gate.Question) string {
	words := []string{"ToolFunnel:"}
	for _, question := range questions {
		words = append(words, question.Reason)
		if question.Hook != "" {
			words = append(words, "("+question.Hook+")")
		}
	}
	return strings.Join(words, " ")
}
