package gateway

import (
	"context"
	"strings"
	"sync"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/mcp"
	"toolfunnel/mcp/relay"
	"toolfunnel/mcp/server"
)

// InPlace is the session of a client that has started us in place of one of its own servers. The two get each
// other's own words, but for what the user's policy does. It implements server.Relay and relay.Owner.
type InPlace struct {
	*Session
	relay   *relay.Relay
	tasks   sync.Map // for each task's id, the gate.Outcome of the call that began it
	edits   shownEdits
	renewal sync.Once

	exitOnce  sync.Once
	exitCode  int
	exitCause error
}

// ServeInPlace returns the session for the server in options.InPlace.
func (g *Gateway) ServeInPlace(options Options, peer *server.Session) *InPlace {
	w := new(InPlace)
	w.relay = relay.New(w)
	w.Session = g.newSession(options, peer)
	w.inPlace = w
	return w
}

// Accept implements server.Relay.
func (w *InPlace) Accept(ctx context.Context, req *server.Request) func() *mcp.Message {
	w.noteRequest(req.Method)
	if w.binding.Load() == nil { // once only, or a client that probes first would have its server started twice
		w.bind(req.Client(), true)
	}
	e := w.relay.Accept(ctx, &mcp.Message{ID: req.ID, Method: req.Method, Params: req.Params}, req.Client())
	return func() *mcp.Message {
		if e.IsOpening() {
			return e.Open(ctx, func(result rawjson.Object) rawjson.Object { return w.showOpening(req.Method, result) })
		}
		ctx, done := e.Within(ctx)
		defer done()
		return e.Reply(w.answer(ctx, e, req))
	}
}

// Pass implements server.Relay.
func (w *InPlace) Pass(m *mcp.Message) {
	if w.binding.Load() != nil {
		w.relay.Pass(m)
	}
}

func (w *InPlace) answer(ctx context.Context, e *relay.Exchange, req *server.Request) (rawjson.Object, error) {
	c := w.catalogAsOf(req.Received)
	if req.Method == "tools/call" {
		return w.call(ctx, c, req)
	}
	result, err := w.answerOther(ctx, c, e, req)
	tokens := w.gateway.Home.KnownSecrets(c.Snapshot)
	return tokens.HideIn(result), tokens.HideInError(err)
}

func (w *InPlace) answerOther(
	ctx context.Context, c *catalog.Catalog, e *relay.Exchange, req *server.Request,
) (rawjson.Object, error) {
	m := c.Members[0]
	switch {
	case relay.Lists[req.Method] != "":
		return w.list(ctx, m, e, req)
	case e.IsRecalled():
		return e.Recall()
	case req.Method != "ping" && c.Refusal() != nil:
		return nil, c.Refusal()
	}
	result, err := w.forward(ctx, c, m, req, req.Params)
	switch {
	case err != nil:
		return nil, err
	case req.Method == "tasks/result":
		return w.reviewResult(ctx, req.Params.Text("taskId"), result)
	}
	return w.reviewTask(ctx, result), nil
}

func (w *InPlace) call(ctx context.Context, c *catalog.Catalog, req *server.Request) (rawjson.Object, error) {
	call, err := toolCall(req)
	if err != nil {
		return nil, err
	}
	tools := w.binding.Load().tools
	outcome := tools.Gate.Run(ctx, c, call)
	w.noteTask(outcome)
	result, err := tools.Present(outcome)
	return w.reviewTask(ctx, result), err
}

func (w *InPlace) tokens() *redact.Known {
	return w.gateway.Home.KnownSecrets(w.gateway.Home.Snapshot())
}

func (w *InPlace) member() *pool.Member { return w.binding.Load().pool.Members()[0] }

// showOpening gives the server's instructions their pinned wording, and adds what SessionStart hooks have to say.
func (w *InPlace) showOpening(method string, result rawjson.Object) rawjson.Object {
	tokens := w.tokens()
	result = tokens.HideIn(result) // as it was when it was pinned
	if method == "initialize" || method == "server/discover" {
		sent := pins.Offer{Instructions: result.Text("instructions")}
		shown := w.member().Store().Review(sent).Guard(sent).Instructions
		if added := w.greeting(); added != "" {
			shown = strings.TrimSpace(shown + "\n\n" + tokens.HideInText(added))
		}
		if shown != sent.Instructions {
			result = result.With("instructions", rawjson.Quote(shown))
		}
	}
	return result
}

// Start implements relay.Owner.
func (w *InPlace) Start(ctx context.Context) error {
	c := w.Catalog()
	if !c.Members[0].Config().IsEnabled() {
		return c.Err
	}
	return c.Members[0].Ready(ctx)
}

// MayWait implements relay.Owner.
func (w *InPlace) MayWait() bool { return w.member().MayWait() }

// Recall implements relay.Owner.
func (w *InPlace) Recall(question string) []byte { return w.member().Store().Answer(question) }

// Remember implements relay.Owner.
func (w *InPlace) Remember(question string, line []byte) {
	w.member().Store().SetAnswer(question, w.tokens().Hide(line))
}

// Send implements relay.Owner.
func (w *InPlace) Send(m *mcp.Message) {
	tokens := w.tokens()
	if shown := tokens.HideIn(w.reviewTask(context.Background(), m.Params)); !shown.Identical(m.Params) {
		m = &mcp.Message{ID: m.ID, Method: m.Method, Params: shown}
	}
	w.peer.Forward(m)
}

// Exit implements relay.Owner.
func (w *InPlace) Exit(code int, cause error) {
	w.exitOnce.Do(func() {
		w.exitCode = code
		w.exitCause = cause
	})
	w.peer.End()
}

// Ending is the server's exit code if it ended the session, with the cause if it could not say that itself.
func (w *InPlace) Ending() (code int, cause error) {
	w.exitOnce.Do(func() {})
	return w.exitCode, w.exitCause
}
