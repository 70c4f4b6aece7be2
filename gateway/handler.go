package gateway

import (
	"context"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/names"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/relay"
	"toolfunnel/mcp/server"
	"toolfunnel/mcp/upstream"
)

const ownCapabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
	`"resources":{"subscribe":true,"listChanged":true},"completions":{},"logging":{}}`

// Describe answers a handshake. It waits only for upstreams that tools/list would wait for.
func (s *Session) Describe(ctx context.Context, req *server.Request) (mcp.Server, error) {
	s.noteRequest(req.Method)
	s.bind(req.Client(), req.Method == "initialize")
	var self mcp.Server
	if s.currentScope().Wrapped == "" {
		c := s.survey(ctx, (*catalog.Catalog).NeededAtTopLevel)
		self = mcp.Server{Info: s.Info(), Capabilities: rawjson.Members(rawjson.Value(ownCapabilities))}
		self.Capabilities = self.Capabilities.With("extensions", extensions(c))
		self.Instructions = s.binding.Load().tools.Greet(c, len(s.greeting()))
	} else {
		var err error
		self, err = s.describeWrapped(ctx, req.Client())
		if err != nil {
			return self, err
		}
	}
	if added := s.greeting(); added != "" {
		self.Instructions = strings.TrimSpace(self.Instructions + "\n\n" + added)
	}
	return self, nil
}

// extensions announces Apps to a client that has announced it, or if an upstream has. It may be nil.
func extensions(c *catalog.Catalog) rawjson.Value {
	for _, m := range c.Members {
		if apps := mcp.Apps(c.Server(m).Capabilities); apps != nil {
			return apps
		}
	}
	if c.DrawsApps {
		return rawjson.Of(mcp.AppsExtension, rawjson.EmptyObject).Value()
	}
	return nil
}

// describeWrapped gives the wrapped server's own identity.
func (s *Session) describeWrapped(ctx context.Context, client mcp.Client) (mcp.Server, error) {
	c := s.Catalog()
	if c.Err != nil || len(c.Members) == 0 {
		return mcp.Server{}, c.Err
	}
	if !c.Settings.Paused {
		if err := c.Members[0].Ready(ctx); err != nil {
			return mcp.Server{}, err
		}
	}
	listing := c.Members[0].Listing()
	if listing == nil {
		return mcp.Server{}, catalog.ErrPaused
	}
	wrapped := listing.Server
	if wrapped.Info.Kind() != '{' {
		wrapped.Info = rawjson.Of("name", c.Wrapped, "version", "0.0.0").Value()
	}
	if c.Settings.WrapName != "" && s.options.Wrap == "" {
		wrapped.Info = rawjson.Members(wrapped.Info).With("name", rawjson.Quote(c.Settings.WrapName)).Without("title").Value()
	}
	if client.Modern() != wrapped.Modern() { // tasks differ between the eras, and are not bridged
		wrapped.Capabilities = wrapped.Capabilities.Without("tasks")
	}
	s.info.Store(&wrapped.Info)
	return wrapped, nil
}

// Info is the serverInfo of the moment.
func (s *Session) Info() rawjson.Value {
	if info := s.info.Load(); info != nil {
		return *info
	}
	return s.gateway.Home.Snapshot().Settings.ServerInfo()
}

// ServesLegacy reports the setting. Once a client is in, Handle checks it on the call's own snapshot.
func (s *Session) ServesLegacy() bool {
	if b := s.binding.Load(); b != nil && !b.client.Modern() {
		return true
	}
	return !refusesLegacy(s.gateway.Home.Snapshot())
}

// Notified passes a client's notification to the upstreams that it concerns.
func (s *Session) Notified(method string, params rawjson.Object) {
	b := s.binding.Load()
	if b == nil || method == "notifications/initialized" {
		return
	}
	if method == "notifications/roots/list_changed" {
		b.tools.Gate.RootsChanged()
	}
	go func() {
		scope := s.currentScope()
		if scope.Refusal() == nil && (scope.Wrapped != "" || method == "notifications/roots/list_changed") &&
			strings.HasPrefix(method, "notifications/") { // a tools/call without an id must not slip past the gate
			for _, m := range b.pool.Members() {
				m.Notify(method, params)
			}
		}
	}()
}

// Handle answers every request that the protocol itself does not.
func (s *Session) Handle(ctx context.Context, req *server.Request) (rawjson.Object, error) {
	s.noteRequest(req.Method)
	s.bind(req.Client(), false)
	c := s.catalogAsOf(req.Received)
	if !req.Client().Modern() && refusesLegacy(c.Snapshot) {
		return nil, server.ErrLegacyRefused
	}
	if c.Wrapped != "" && req.Client().Modern() && string(s.Info()) == string(c.Settings.ServerInfo()) {
		if _, err := s.describeWrapped(ctx, req.Client()); err != nil && req.Method != "tools/call" {
			return nil, err
		}
	}
	if req.Method == "tools/call" {
		return s.callTool(ctx, c, req)
	}
	result, err := s.handleOther(ctx, c, req)
	tokens := s.gateway.Home.KnownSecrets(c.Snapshot)
	return tokens.HideIn(result), tokens.HideInError(err)
}

func (s *Session) handleOther(ctx context.Context, c *catalog.Catalog, req *server.Request) (rawjson.Object, error) {
	switch {
	case req.Method == "tools/list":
		return s.listTools(ctx)
	case c.Wrapped == "":
		return s.handleExtras(ctx, req)
	case c.Refusal() != nil:
		return nil, c.Refusal()
	case !c.HasUpstream(c.Wrapped) && !strings.HasPrefix(req.Method, "tasks/"): // the profile has only some of its tools
		return s.handleExtras(ctx, req)
	}
	return s.handleWrapped(ctx, c, req)
}

// handleWrapped passes a request on. A list comes back in its pinned wording.
func (s *Session) handleWrapped(ctx context.Context, c *catalog.Catalog, req *server.Request) (rawjson.Object, error) {
	m := c.Members[0]
	if list, isList := relay.Lists[req.Method]; isList {
		if err := m.Ready(ctx); err != nil {
			return nil, err
		}
		result, err := m.Call(ctx, forwarded(req, req.Params))
		if err != nil || !result.Has(list) {
			return result, err
		}
		return result.With(list, m.Store().Guard(list, result.Get(list))), nil
	}
	return s.forward(ctx, c, m, req, req.Params)
}

func forwarded(req *server.Request, params rawjson.Object) upstream.Call {
	return upstream.Call{Method: req.Method, Params: params, Caller: req, RelayInput: req.Client().Modern()}
}

func (s *Session) listTools(ctx context.Context) (rawjson.Object, error) {
	c := s.survey(ctx, (*catalog.Catalog).NeededAtTopLevel)
	s.noteGaps("tools", c.NeededAtTopLevel(), c)
	if c.Err != nil && !c.IsLean() { // the meta-tools can at least say what is wrong
		return nil, c.Err
	}
	return rawjson.Of("tools", rawjson.Array(s.binding.Load().tools.Definitions(c)...)), nil
}

// InputSchema lets the HTTP server check the headers that mirror a tool's arguments.
func (s *Session) InputSchema(ctx context.Context, req *server.Request, name string) rawjson.Value {
	s.bind(req.Client(), false)
	if names.Reserved(name) {
		return nil
	}
	tool := s.Catalog().TopLevel(name)
	if tool == nil {
		tool = s.survey(ctx, (*catalog.Catalog).NeededAtTopLevel).TopLevel(name)
	}
	if tool == nil {
		return nil
	}
	return tool.InputSchema()
}

func (s *Session) callTool(ctx context.Context, c *catalog.Catalog, req *server.Request) (rawjson.Object, error) {
	call, err := toolCall(req)
	if err != nil {
		return nil, err
	}
	return s.binding.Load().tools.Call(ctx, c, call)
}

// toolCall reads a tools/call.
func toolCall(req *server.Request) (gate.Call, error) {
	name := req.Params.Text("name")
	args := req.Params.Get("arguments")
	switch {
	case name == "":
		return gate.Call{}, mcp.Errorf(mcp.InvalidParams, "tools/call needs the name of a tool")
	case rawjson.IsNull(args):
		args = rawjson.EmptyObject
	case args.Kind() != '{':
		return gate.Call{}, mcp.Errorf(mcp.InvalidParams, "the arguments of tools/call must be an object")
	}
	return gate.Call{Name: name, Args: args, Params: req.Params, Caller: req, Relay: req.Client().Modern()}, nil
}
