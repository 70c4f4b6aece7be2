package gateway

import (
	"context"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/server"
)

var extraMethods = []string{
	"prompts/list", "prompts/get", "resources/list", "resources/templates/list",
	"resources/read", "resources/subscribe", "resources/unsubscribe", "completion/complete",
}

// handleExtras serves the prompts and resources of all upstreams as those of one server.
func (s *Session) handleExtras(ctx context.Context, req *server.Request) (rawjson.Object, error) {
	if !slices.Contains(extraMethods, req.Method) {
		return nil, mcp.Errorf(mcp.MethodNotFound, "unknown method %.100q", req.Method)
	}
	// Clients ask for these lists at launch, so a day-old listing is not refreshed here.
	c := s.survey(ctx, func(c *catalog.Catalog) []*pool.Member {
		return slices.DeleteFunc(slices.Clone(c.Members), func(m *pool.Member) bool {
			return !c.HasUpstream(m.Config().ID) && !c.DrawsApps || !m.Running() && !slices.Contains(c.Unlisted, m)
		})
	})
	extras := c.Extras()
	if capability, _, _ := strings.Cut(req.Method, "/"); strings.HasSuffix(req.Method, "/list") {
		s.noteGaps(capability, c.Members, c)
	}
	switch req.Method {
	case "prompts/list":
		return rawjson.Of("prompts", extras.Prompts), nil
	case "resources/list":
		return rawjson.Of("resources", extras.Resources), nil
	case "resources/templates/list":
		return rawjson.Of("resourceTemplates", extras.Templates), nil
	}
	if err := c.Refusal(); err != nil {
		return nil, err
	}
	switch req.Method {
	case "prompts/get":
		route, params, err := routeTo(extras, req.Params)
		if err != nil {
			return nil, err
		}
		return s.forward(ctx, c, route.Member, req, params)
	case "completion/complete":
		return complete(ctx, extras, req)
	}
	return s.useResource(ctx, c, req)
}

// forward sends a request to an upstream. One that reads its data goes through the gate.
func (s *Session) forward(
	ctx context.Context, c *catalog.Catalog, m *pool.Member, req *server.Request, params rawjson.Object,
) (rawjson.Object, error) {
	if req.Method != "resources/read" && req.Method != "prompts/get" {
		return m.Call(ctx, forwarded(req, params))
	}
	outcome := s.binding.Load().tools.Gate.Run(ctx, c, gate.Call{
		Upstream: m.Config().ID, Method: req.Method, Args: params.Only(gate.SubjectFields...).Value(), Params: params,
		Caller: req, Relay: req.Client().Modern(),
	})
	switch {
	case outcome.Answer() != nil:
		return nil, outcome.Answer()
	case outcome.Status == gate.Ran || outcome.Status == gate.NeedsInput:
		return outcome.Result, nil
	}
	return nil, mcp.Errorf(mcp.InternalError, "%s", mcp.ResultText(outcome.Result))
}

// routeTo finds the upstream of the prompt or resource that subject names, and gives subject the upstream's own name
// for it.
func routeTo(extras *catalog.Extras, subject rawjson.Object) (catalog.Route, rawjson.Object, error) {
	key := "name"
	find := extras.Prompt
	list := "prompts/list"
	if subject.Has("uri") {
		key = "uri"
		find = extras.Resource
		list = "resources/list"
	}
	route, found := find(subject.Text(key))
	if !found {
		return route, nil, mcp.Errorf(mcp.InvalidParams, "no upstream has the %s %.200q: see %s", key,
			subject.Text(key), list)
	}
	return route, subject.With(key, rawjson.Quote(route.Original)), nil
}

func complete(ctx context.Context, extras *catalog.Extras, req *server.Request) (rawjson.Object, error) {
	route, ref, err := routeTo(extras, req.Params.Object("ref"))
	if err != nil {
		return nil, err
	}
	result, err := route.Member.Call(ctx, forwarded(req, req.Params.With("ref", ref.Value())))
	if mcp.HasCode(err, mcp.MethodNotFound) { // we declared completions; this upstream need not have
		return rawjson.Of("completion", rawjson.Of("values", []string{})), nil
	}
	return result, err
}

// useResource reads, subscribes or unsubscribes. A URI that no list has may
// come from a tool's result, so the upstreams that are running are asked in turn.
func (s *Session) useResource(ctx context.Context, c *catalog.Catalog, req *server.Request) (rawjson.Object, error) {
	extras := c.Extras()
	uri := req.Params.Text("uri")
	route, params, unlisted := routeTo(extras, req.Params.With("uri", rawjson.Quote(uri)))
	if unlisted == nil {
		if upstream := route.Member.Config().ID; c.IsPageOf(upstream, route.Original) {
			s.binding.Load().tools.NotePage(upstream)
		}
		result, err := s.forward(ctx, c, route.Member, req, params)
		if !route.IsMarked || !result.Has("contents") {
			return result, err
		}
		contents := result.Objects("contents")
		for i, content := range contents {
			contents[i] = content.With("uri", rawjson.Quote(catalog.MarkURI(route.Member, content.Text("uri"))))
		}
		return result.With("contents", rawjson.Marshal(contents)), nil
	}
	for _, m := range extras.Providers {
		if len(extras.Providers) == 1 {
			return s.forward(ctx, c, m, req, req.Params)
		}
		if m.Running() {
			if result, err := s.forward(ctx, c, m, req, req.Params); err == nil {
				return result, nil
			}
		}
	}
	return nil, &mcp.Error{Code: mcp.ResourceNotFound, Message: unlisted.Error(), Data: rawjson.Of("uri", uri).Value()}
}
