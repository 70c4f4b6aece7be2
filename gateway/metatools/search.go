package metatools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// The shape of one answer of toolfunnel_list_tools.
const (
	pageSize         = 10
	detailedBriefs   = 3 // the first for a filter also have a signature and a longer summary
	longSummaryChars = 120
	summaryChars     = 64
	maxQueryBytes    = 4096
	maxGapNotes      = 8
	maxQueries       = 10
	briefsPerQuery   = 5 // on the later pages of queries
	maxUnmatched     = 5
)

type searchArgs struct {
	Queries  rawjson.Value `json:"queries"`
	Filter   string        `json:"filter"`
	Query    string        `json:"query"` // what models often call it
	Category string        `json:"category"`
	Page     int           `json:"page"`
}

// all returns the queries. There are none for browsing.
func (a searchArgs) all() (queries []string, err error) {
	list := a.Queries
	if list.Kind() == '"' { // some clients send a list as a string, and some models send one query
		list = rawjson.Value(rawjson.Text(list))
		if list.Kind() != '[' {
			list = rawjson.Array(a.Queries)
		}
	}
	if !rawjson.IsNull(list) && rawjson.Unmarshal(list, &queries) != nil {
		return nil, errors.New("queries must be a list of strings")
	}
	queries = append(queries, strings.TrimSpace(a.Filter+" "+a.Query))
	queries = slices.DeleteFunc(queries, func(query string) bool { return strings.Trim(query, "* \t\r\n") == "" })
	switch {
	case len(queries) > maxQueries:
		return nil, fmt.Errorf("there are more than %d queries: search for the first steps now", maxQueries)
	case slices.ContainsFunc(queries, func(query string) bool { return len(query) > maxQueryBytes }):
		return nil, fmt.Errorf("a query or filter is longer than the limit of %d bytes: use a few words", maxQueryBytes)
	case len(queries) == 0:
		return nil, nil
	}
	return queries, nil
}

// answer gathers the hits of one search.
type answer struct {
	*catalog.Catalog
	searchArgs
	shown    []*catalog.Tool
	detailed map[*catalog.Tool]bool
	notes    []string
}

// search answers with a JSON array of briefs, and in further blocks with whatever else the model should know.
func (s *Server) search(ctx context.Context, rawArgs rawjson.Value) (rawjson.Object, error) {
	var args searchArgs
	if err := rawjson.Unmarshal(rawArgs, &args); err != nil {
		return nil, err
	}
	queries, err := args.all()
	if err != nil {
		return nil, err
	}
	needed := func(c *catalog.Catalog) []*pool.Member {
		if args.Category == "" {
			return c.Members
		}
		return upstreamsNamed(c, args.Category)
	}
	c := s.Survey(ctx, needed)
	unlisted := slices.DeleteFunc(slices.Clone(needed(c)), func(m *pool.Member) bool {
		return !slices.Contains(c.Unlisted, m)
	})
	a := answer{Catalog: c, searchArgs: args, detailed: map[*catalog.Tool]bool{}, notes: gaps(c, unlisted)}
	if queries == nil {
		a.browse()
	}
	for i, list := range c.Shortlists(queries, a.allows, s.upstreamsInUse(c)) {
		a.add(queries[i], list)
	}
	a.notes = append(a.notes, s.suggest(c, queries)...)
	// A hit without a signature is a long shot, which the model looks up before it calls it.
	likely := slices.DeleteFunc(slices.Clone(a.shown), func(t *catalog.Tool) bool {
		return len(a.detailed) > 0 && !a.detailed[t]
	})
	return mcp.WithNotes(a.result(), s.untold(c, likely...)...), nil
}

func (a *answer) allows(t *catalog.Tool) bool {
	return t.Enabled && !t.IsAppOnly() && (t.Entry == nil || t.Entry.Problem == nil) &&
		(a.Category == "" || t.InCategory(a.Category))
}

// pageOf counts from 1.
func pageOf(tools []*catalog.Tool, page, size int) []*catalog.Tool {
	first := min((min(max(page, 1), len(tools)+1)-1)*size, len(tools))
	return tools[first:min(first+size, len(tools))]
}

func (a *answer) browse() {
	found := slices.DeleteFunc(slices.Clone(a.Tools), func(t *catalog.Tool) bool { return !a.allows(t) })
	a.shown = pageOf(found, a.Page, pageSize)
	switch {
	case len(found) == 0:
		a.note("Nothing matches. The categories are: %s", countCategories(a.Tools))
	case len(found) > pageSize:
		a.note("Page %d of %d, %d tools. Pass page for more, or better queries or a category: %s",
			max(a.Page, 1), (len(found)+pageSize-1)/pageSize, len(found), countCategories(found))
	}
}

// add shows the tools that are likely to do a step, and on later pages the others. A filter gets a full page.
func (a *answer) add(query string, list catalog.Shortlist) {
	shown, detailed := list.Likely, list.Likely
	switch {
	case a.Queries == nil && len(list.Likely) > 0:
		shown = pageOf(list.Ranked, a.Page, pageSize)
		detailed = pageOf(list.Ranked, 1, detailedBriefs)
		a.explain(query, catalog.Shortlist{Ranked: list.Ranked, Likely: list.Likely})
	case a.Page > 1:
		isLikely := func(t *catalog.Tool) bool { return slices.Contains(list.Likely, t) }
		shown = pageOf(slices.DeleteFunc(list.Ranked, isLikely), a.Page-1, briefsPerQuery)
		detailed = shown
	default:
		a.explain(query, list)
	}
	for _, tool := range shown {
		if !slices.Contains(a.shown, tool) {
			a.shown = append(a.shown, tool)
		}
		if slices.Contains(detailed, tool) {
			a.detailed[tool] = true
		}
	}
}

// explain says what a step's tools lack, or why it has none.
func (a *answer) explain(query string, list catalog.Shortlist) {
	if unmatched := a.Unmatched(query); len(unmatched) > 0 {
		a.note("No tool mentions %s.", strings.Join(unmatched[:min(len(unmatched), maxUnmatched)], " or "))
	}
	switch {
	case len(list.Ranked) == 0:
		a.note("Nothing matches %.100q.", query)
		a.note("Try other words, or browse a category: %s", countCategories(a.Tools))
	case len(list.Likely) == 0:
		a.note("Nothing fits %.100q. Page 2 has weak matches.", query)
	case list.Twin != "":
		a.note("%s has such tools too: name it in a query to get them.", list.Twin)
	}
}

// note says a thing once.
func (a *answer) note(format string, values ...any) {
	if text := fmt.Sprintf(format, values...); !slices.Contains(a.notes, text) {
		a.notes = append(a.notes, text)
	}
}

func (a *answer) result() rawjson.Object {
	var briefs []rawjson.Value
	for _, tool := range a.shown {
		fields := brief(tool, a.detailed[tool])
		if a.Queries != nil && tool.Member != nil && tool.Name == tool.Names.Default {
			fields = fields.Without("category") // the name starts with it
		}
		briefs = append(briefs, fields.Value())
		if a.DrawsApps && tool.Page() != "" {
			a.note("%s is in your tool list: call it directly, so that the user sees its page.", tool.Name)
		}
	}
	notes := a.notes
	for _, broken := range a.Broken {
		notes = append(notes, "Tell the user: "+broken.Error())
	}
	if !lists(a.Catalog, names.HowtoTool) && offers(a.Catalog, names.HowtoTool) {
		notes = append(notes, fmt.Sprintf("%s also runs %s {name} and %s {topic}.",
			names.RunTool, names.InstructionsTool, names.HowtoTool))
	}
	if a.Settings.Paused {
		notes = append(notes, catalog.ErrPaused.Error())
	}
	result := mcp.TextResult(string(rawjson.Array(briefs...)), false)
	if len(notes) == 0 {
		return result
	}
	return mcp.WithNotes(result, strings.Join(notes, "\n"))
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
	if detailed && tool.IsReadOnly() {
		fields = fields.With("readOnly", rawjson.True)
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
	var categories []string
	counts := map[string]int{}
	for _, tool := range tools {
		if tool.Enabled && !tool.IsAppOnly() && tool.Category != "" {
			counts[tool.Category]++
			if counts[tool.Category] == 1 {
				categories = append(categories, tool.Category)
			}
		}
	}
	for i, name := range categories {
		categories[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	return strings.Join(categories, ", ")
}
