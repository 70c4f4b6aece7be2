package metatools

import (
	"context"
	"fmt"
	"slices"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// NotePage records that the client may be showing a page of an upstream.
func (s *Server) NotePage(upstream string) { s.shownPages.Store(upstream, true) }

// toolsForPage returns the tools that a call may mean, if it comes from an App's page.
// A call does not say which page it comes from, so of several only those count whose page has been shown.
func (s *Server) toolsForPage(c *catalog.Catalog, name string) []*catalog.Tool {
	if !c.DrawsApps || c.Wrapped != "" {
		return nil
	}
	if tool := c.TopLevel(name); tool != nil && tool.IsAppOnly() {
		return []*catalog.Tool{tool}
	}
	meant := c.PageTools(name)
	shown := slices.DeleteFunc(slices.Clone(meant), func(t *catalog.Tool) bool {
		_, isShown := s.shownPages.Load(t.Names.Upstream)
		return !isShown
	})
	if len(shown) == 0 {
		return meant
	}
	return shown
}

// answerPage gives a page what the gate lets through. Nothing is cut or added, since no model reads it.
func (s *Server) answerPage(
	ctx context.Context, c *catalog.Catalog, call gate.Call, meant []*catalog.Tool,
) (rawjson.Object, error) {
	if len(meant) > 1 {
		return mcp.TextResult(fmt.Sprintf("%s and %s both have a page and a tool called %s, and this call could be for "+
			"either. Wrap one of them in place with `toolfunnel clients wrap`.",
			meant[0].Names.Upstream, meant[1].Names.Upstream, call.Name), true), nil
	}
	call.Name = meant[0].ID
	call.Lean = c.TopLevel(call.Name) == nil
	outcome := s.Gate.Run(ctx, c, call)
	if answer := outcome.Answer(); answer != nil {
		return nil, answer
	}
	return outcome.Result, nil
}
