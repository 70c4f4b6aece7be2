package metatools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// The shape of one answer of toolfunnel_list_tools.
const (
	pageSize         = 10
	detailedBriefs   = 3 // the first of a search also have a signature and a longer summary
	longSummaryChars = 120
	summaryChars     = 64
	maxQueryBytes    = 4096
	maxGapNotes      = 8
)

// search answers with a JSON array of briefs, and in a second block with whatever else the model should know.
func (s *Server) search(ctx context.Context, rawArgs rawjson.Value) (rawjson.Object, error) {
	var args struct {
		Filter   string `json:"filter"`
		Query    string `json:"query"` // what models often call it
		Category string `json:"category"`
		Page     int    `json:"page"`
	}
	if err := rawjson.Unmarshal(rawArgs, &args); err != nil {
		return nil, err
	}
	query := strings.TrimSpace(args.Filter + " " + args.Query)
	if len(query) > maxQueryBytes {
		return nil, fmt.Errorf("filter is longer than the limit of %d bytes: use a few words", maxQueryBytes)
	}
	needed := func(c *catalog.Catalog) []*pool.Member {
		return slices.DeleteFunc(slices.Clone(c.Members), func(m *pool.Member) bool {
			return args.Category != "" && !strings.EqualFold(strings.TrimPrefix(args.Category, catalog.UpstreamCategory),
				m.Config().ID)
		})
	}
	c := s.Survey(ctx, needed)
	found := slices.DeleteFunc(c.Search(query), func(t *catalog.Tool) bool {
		return !t.Enabled || t.Entry != nil && t.Entry.Problem != nil || args.Category != "" && !t.InCategory(args.Category)
	})
	page := min(max(args.Page, 1), len(found)+1)
	first := min((page-1)*pageSize, len(found))
	shown := found[first:min(first+pageSize, len(found))]
	var briefs []rawjson.Value
	for i, tool := range shown {
		briefs = append(briefs, brief(tool, query != "" && first+i < detailedBriefs).Value())
	}

	notes := gaps(c, slices.DeleteFunc(needed(c), func(m *pool.Member) bool { return !slices.Contains(c.Unlisted, m) }))
	switch {
	case len(found) == 0:
		notes = append(notes, "Nothing matches. Try other words, or browse a category: "+countCategories(c.Tools))
	case query == "" && len(found) > pageSize:
		notes = append(notes, fmt.Sprintf("Page %d of %d, %d tools. Pass page for more, or better a filter or a category: %s",
			page, (len(found)+pageSize-1)/pageSize, len(found), countCategories(found)))
	}
	for _, broken := range c.Broken {
		notes = append(notes, "Tell the user: "+broken.Error())
	}
	if c.Settings.Paused {
		notes = append(notes, catalog.ErrPaused.Error())
	}
	result := mcp.TextResult(string(rawjson.Array(briefs...)), false)
	if len(notes) > 0 {
		result = mcp.WithNotes(result, strings.Join(notes, "\n"))
	}
	return result, nil
}

func brief(tool *catalog.Tool, detailed bool) rawjson.Object {
	limit := summaryChars
	if detailed || tool.Entry != nil { // the user wrote a local tool's summary to be read whole
		limit = longSummaryChars
	}
	fields := rawjson.Of("name", tool.Name, "summary", tool.Summary(limit), "category", tool.Category)
	if tool.ID != tool.Name {
		fields = fields.With("id", rawjson.Quote(tool.ID))
	}
	if detailed {
		fields = fields.With("args", rawjson.Quote(tool.Signature()))
	}
	return fields
}

// gaps says why the tools of each of the unlisted upstreams are missing.
func gaps(c *catalog.Catalog, unlisted []*pool.Member) (notes []string) {
	for i, m := range unlisted {
		switch status := m.Status(); {
		case i == maxGapNotes:
			return append(notes, fmt.Sprintf("%d more upstreams are not listed yet.", len(unlisted)-i))
		case status.State == pool.Starting && status.Problem == nil:
			notes = append(notes, fmt.Sprintf("The upstream %q is still starting: search again shortly.", status.ID))
		case status.State == pool.Starting:
			notes = append(notes, fmt.Sprintf("The upstream %q is still starting. Earlier, %.400s", status.ID, status.Problem))
		case status.Problem != nil:
			notes = append(notes, fmt.Sprintf("Some tools are missing: %.600s", status.Problem))
		case !c.Settings.Paused:
			notes = append(notes, fmt.Sprintf("The upstream %q is not listed yet.", status.ID))
		}
	}
	return notes
}

func countCategories(tools []*catalog.Tool) string {
	var names []string
	counts := map[string]int{}
	for _, tool := range tools {
		if tool.Enabled && tool.Category != "" {
			counts[tool.Category]++
			if counts[tool.Category] == 1 {
				names = append(names, tool.Category)
			}
		}
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	return strings.Join(names, ", ")
}
