package metatools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/results"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// maxUnaskedChars is how much of an upstream's instructions goes with an answer that was about something else.
const maxUnaskedChars = 4000

// Instructions are what a client with the given catalogue gets in its handshake, in a new project.
func Instructions(c *catalog.Catalog) string {
	text, _ := instructionsWith(c, nil, 0)
	return text
}

// instructionsWith holds the instructions of each upstream whose tools are listed or familiar, as
// far as the client shows them. reserved is the length of what the caller will add.
func instructionsWith(
	c *catalog.Catalog, familiar []*catalog.Tool, reserved int,
) (text string, included []*pool.Member) {
	if isEmpty(c) {
		return "", nil
	}
	var ids []string
	for _, u := range c.Upstreams {
		ids = append(ids, u.ID)
	}
	text = "ToolFunnel holds the user's tools"
	if ids != nil {
		text += " and MCP servers: " + nameSome(ids)
	}
	text += "."
	if offers(c, names.ListTool) {
		text += "\nSearch with " + names.ListTool + " before you conclude that you cannot do something."
	}
	if c.Client.RepeatsInstructions { // so each listed tool's description has only its own server's
		return text, c.ListedUpstreams()
	}
	text += "\nA denial is the user's policy: tell them, and do not work around it."
	text += describeFamiliar(familiar)
	upstreams := c.ListedUpstreams()
	for _, tool := range familiar {
		if tool.Member != nil && !slices.Contains(upstreams, tool.Member) {
			upstreams = append(upstreams, tool.Member)
		}
	}
	for _, m := range upstreams {
		own := c.Server(m).Instructions
		longer := text + "\n\n" + attributed(m, own)
		if limit := c.Client.InstructionChars; own != "" && (limit == 0 || len(longer)+reserved <= limit) {
			text = longer
			included = append(included, m)
		}
	}
	return text, included
}

// Greet is Instructions for the server's own client, whose model then counts as told.
func (s *Server) Greet(c *catalog.Catalog, reserved int) string {
	var familiar []*catalog.Tool
	if c.Client.ShowsInstructions { // other clients get them in tools/list
		familiar = s.familiarTools(c)
	}
	text, included := instructionsWith(c, familiar, reserved)
	for _, m := range included {
		s.told.Store(m.Config().ID, c.Server(m).Instructions)
	}
	return text
}

func attributed(m *pool.Member, instructions string) string {
	return fmt.Sprintf("The server %s says:\n%s", m.Config().ID, strings.TrimSpace(instructions))
}

// untold returns the instructions of those of the tools' upstreams that the model has yet to read.
// Clients that cannot be told apart get them each time.
func (s *Server) untold(c *catalog.Catalog, tools ...*catalog.Tool) (notes []string) {
	var seen []*pool.Member
	for _, tool := range tools {
		m := tool.Member
		text := c.Server(m).Instructions
		if text == "" || slices.Contains(seen, m) {
			continue
		}
		seen = append(seen, m)
		if last, _ := s.told.Swap(m.Config().ID, text); last == text && !s.Gate.Shared {
			continue
		}
		if start := fmt.Sprintf("%.*s", maxUnaskedChars, text); start != text && offers(c, names.InstructionsTool) {
			text = fmt.Sprintf("%s…\n%s with the name %q has the rest.", start, names.InstructionsTool, m.Config().ID)
		}
		notes = append(notes, attributed(m, text))
	}
	return notes
}

// usage answers toolfunnel_tool_instructions.
func (s *Server) usage(ctx context.Context, c *catalog.Catalog, name string) (rawjson.Object, error) {
	if name == "" {
		return nil, errNoName
	}
	if name == results.ToolName {
		return mcp.TextResult(results.ToolDescription+"\n\nInput schema: "+results.ToolSchema, false), nil
	}
	tool, err := c.Find(name)
	if err != nil || tool.Member != nil {
		c = s.Survey(ctx, func(c *catalog.Catalog) []*pool.Member {
			return append(c.Candidates(name, c.Members), upstreamsNamed(c, name)...)
		})
		tool, err = c.Find(name)
	}
	if errors.Is(err, catalog.ErrUnknown) {
		if named := upstreamsNamed(c, name); len(named) > 0 {
			return mcp.TextResult(s.upstreamUsage(c, named[0]), false), nil
		}
		err = errors.New(strings.Join(append([]string{c.Explain(name).Error()},
			gaps(c, c.Candidates(name, c.Unlisted))...), "\n"))
	}
	if err != nil {
		return nil, err
	}
	text := tool.Instructions()
	if refusal := gate.Runnable(tool); refusal != nil {
		text = refusal.Error() + ".\n\n" + text
	} else if tool.Member != nil && c.Refusal() == nil {
		tool.Member.Warm()
	}
	return mcp.WithNotes(mcp.TextResult(text, false), s.untold(c, tool)...), nil
}

// upstreamsNamed returns the upstream with the given id or category, or none.
func upstreamsNamed(c *catalog.Catalog, name string) []*pool.Member {
	id := strings.TrimPrefix(name, catalog.UpstreamCategory)
	return slices.DeleteFunc(slices.Clone(c.Members), func(m *pool.Member) bool {
		return !strings.EqualFold(id, m.Config().ID)
	})
}

func (s *Server) upstreamUsage(c *catalog.Catalog, m *pool.Member) string {
	id := m.Config().ID
	parts := []string{strings.TrimSpace(id + " is an MCP server. " + m.Config().Description)}
	if text := c.Server(m).Instructions; text != "" {
		parts = append(parts, attributed(m, text))
		s.told.Store(id, text)
	}
	if slices.Contains(c.Unlisted, m) {
		return strings.Join(append(parts, gaps(c, []*pool.Member{m})...), "\n\n")
	}
	var tools []string
	for _, tool := range c.Tools {
		if tool.Member == m && tool.Enabled && !tool.IsAppOnly() {
			tools = append(tools, tool.Name)
		}
	}
	return strings.Join(append(parts, "Its tools: "+strings.Join(tools, ", ")), "\n\n")
}
