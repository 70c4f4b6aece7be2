package metatools

import (
	"slices"
	"strings"
	"sync"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/familiar"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/names"
	"toolfunnel/internal/visible"
)

const (
	maxFamiliarBytes = 2000
	familiarHeading  = "Used here before, so run these with " + names.RunTool + " without a search:"
)

// toolUse is what a session knows of the tools that run in its project.
type toolUse struct {
	choose   sync.Once
	familiar []string // the ids of the tools that this session is told of
	ran      sync.Map // the ids of those that it has run
}

func countsUse(c *catalog.Catalog) bool {
	return c.Err == nil && c.Settings.FamiliarTools && !c.ForPerson && offers(c, names.RunTool)
}

func (s *Server) uses() familiar.Uses {
	return familiar.In(s.Gate.Home, s.Gate.Session.ProjectDir, s.Gate.Session.Subject)
}

// noteUse counts each of the user's own tools once in a session.
func (s *Server) noteUse(c *catalog.Catalog, tools ...*catalog.Tool) {
	for _, tool := range tools {
		if _, counted := s.use.ran.Swap(tool.ID, true); !counted && tool.Builtin == nil && countsUse(c) {
			s.familiarIDs(c) // chosen first, so that this session's own calls do not count
			s.uses().Add(tool.ID)
		}
	}
}

// familiarTools are those that the model is told of. One drops out when the client may no longer have it.
func (s *Server) familiarTools(c *catalog.Catalog) []*catalog.Tool {
	if !countsUse(c) {
		return nil
	}
	return worthTelling(c, s.familiarIDs(c))
}

// familiarIDs are chosen once in a session.
func (s *Server) familiarIDs(c *catalog.Catalog) []string {
	s.use.choose.Do(func() {
		size := len(familiarHeading)
		for _, tool := range worthTelling(c, s.uses().Ranked()) {
			if line := familiarLine(tool); size+len(line) <= maxFamiliarBytes {
				size += len(line)
				s.use.familiar = append(s.use.familiar, tool.ID)
			}
		}
		slices.Sort(s.use.familiar) // a change of rank alone changes no text
	})
	return s.use.familiar
}

// worthTelling returns those of the tools that can run, await no review and are not in tools/list.
func worthTelling(c *catalog.Catalog, ids []string) (tools []*catalog.Tool) {
	for _, id := range ids {
		tool, err := c.Find(id)
		if err == nil && gate.Runnable(tool) == nil && tool.Review == nil && c.TopLevel(tool.ID) == nil {
			tools = append(tools, tool)
		}
	}
	return tools
}

func familiarLine(tool *catalog.Tool) string {
	line := tool.Name + " " + tool.Signature()
	if tool.IsReadOnly() {
		line += " readOnly"
	}
	return "\n" + visible.Line(line+" "+tool.Summary(summaryChars))
}

// describeFamiliar is "" for no tools.
func describeFamiliar(tools []*catalog.Tool) string {
	if len(tools) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n" + familiarHeading)
	for _, tool := range tools {
		text.WriteString(familiarLine(tool))
	}
	return text.String()
}

// isFamiliar reports whether the model was told of the tool, and so may call it without having looked it up.
func (s *Server) isFamiliar(c *catalog.Catalog, tool *catalog.Tool) bool {
	return countsUse(c) && slices.Contains(s.familiarIDs(c), tool.ID)
}

// upstreamsInUse are those whose tools this session has run, and which may hold its state, as a browser does.
func (s *Server) upstreamsInUse(c *catalog.Catalog) (ids []string) {
	s.use.ran.Range(func(id, _ any) bool {
		if tool, err := c.Find(id.(string)); err == nil && tool.Member != nil {
			ids = append(ids, tool.Names.Upstream)
		}
		return true
	})
	return ids
}
