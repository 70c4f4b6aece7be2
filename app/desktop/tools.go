package desktop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"toolfunnel/app/doctor"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/metatools"
	"toolfunnel/gateway/pool"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
	"toolfunnel/mcp"
	"toolfunnel/tools"
)

// maxShownChars bounds a result on its way to the page.
const maxShownChars = 200_000

// Tools is the Tools tab.
type Tools struct {
	*core
	trial latest
}

// latest is work of which only the newest is wanted.
type latest struct {
	mu     sync.Mutex
	cancel context.CancelFunc
}

// begin ends the work before it.
func (l *latest) begin(parent context.Context) (ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancel != nil {
		l.cancel()
	}
	ctx, l.cancel = context.WithCancel(parent)
	return ctx
}

// ToolQuery picks tools.
type ToolQuery struct {
	Text     string `json:"text"`
	Category string `json:"category"`
	// Only is "hot", "off" or "hidden". Hidden tools are otherwise left out, unless they are searched for.
	Only  string `json:"only"`
	Limit int    `json:"limit"`
}

// ToolRow is a tool in the list.
type ToolRow struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Summary    string `json:"summary"`
	Category   string `json:"category"`
	Upstream   string `json:"upstream"`
	Enabled    bool   `json:"enabled"`
	Hot        bool   `json:"hot"`
	Hidden     bool   `json:"hidden"`
	Curated    bool   `json:"curated"`
	Unreviewed bool   `json:"unreviewed"`
	Problem    string `json:"problem"`
}

// ToolList is the first rows that a query finds.
type ToolList struct {
	Rows       []ToolRow `json:"rows"`
	Found      int       `json:"found"`
	Categories []string  `json:"categories"`
	// These are the upstreams whose tools are not known: for now, or until something is done.
	Starting []string `json:"starting"`
	Unlisted []string `json:"unlisted"`
}

// search adds to the ranked tools those whose name holds the text, since a person sees each half-typed word.
func search(c *catalog.Catalog, text string) []*catalog.Tool {
	found, ranked := c.Search(text), map[*catalog.Tool]bool{}
	for _, t := range found {
		ranked[t] = true
	}
	text = strings.ToLower(strings.TrimSpace(text))
	for _, t := range c.Tools {
		if !ranked[t] && strings.Contains(strings.ToLower(t.ID+" "+t.Names.Name), text) {
			found = append(found, t)
		}
	}
	return found
}

func find(c *catalog.Catalog, query ToolQuery) []*catalog.Tool {
	found := slices.DeleteFunc(search(c, query.Text), func(t *catalog.Tool) bool {
		wanted := !t.Hidden || query.Text != ""
		switch query.Only {
		case "hot":
			wanted = t.Hot || t.Curated
		case "off":
			wanted = !t.Enabled
		case "hidden":
			wanted = t.Hidden
		}
		return !wanted || query.Category != "" && t.Category != query.Category
	})
	if query.Text != "" {
		return found
	}
	// The person's own tools come before those that every home has.
	var own, builtIn []*catalog.Tool
	for _, t := range found {
		if t.Builtin != nil {
			builtIn = append(builtIn, t)
		} else {
			own = append(own, t)
		}
	}
	return append(own, builtIn...)
}

// List ranks tools as a model's search would.
func (t *Tools) List(query ToolQuery) ToolList {
	c := t.catalog()
	found := find(c, query)
	list := ToolList{
		Rows: []ToolRow{}, Found: len(found), Categories: []string{}, Starting: []string{}, Unlisted: []string{},
	}
	for _, tool := range found[:min(len(found), max(query.Limit, 0))] {
		list.Rows = append(list.Rows, toolRow(c, tool))
	}
	seen := map[string]bool{"": true}
	for _, tool := range c.Tools {
		if !seen[tool.Category] {
			seen[tool.Category] = true
			list.Categories = append(list.Categories, tool.Category)
		}
	}
	for _, m := range c.Unlisted {
		if status := m.Status(); status.State == pool.Starting {
			list.Starting = append(list.Starting, status.ID)
		} else {
			list.Unlisted = append(list.Unlisted, status.ID)
		}
	}
	return list
}

// IDs are those of all the tools that a query finds.
func (t *Tools) IDs(query ToolQuery) []string {
	ids := []string{}
	for _, tool := range find(t.local.Catalog(), query) {
		ids = append(ids, tool.ID)
	}
	return ids
}

func toolRow(c *catalog.Catalog, t *catalog.Tool) ToolRow {
	row := ToolRow{
		ID: t.ID, Name: visible.Text(t.Names.Name), Summary: visible.Text(t.Summary(140)), Category: t.Category,
		Upstream: t.Names.Upstream,
		Enabled:  t.Enabled, Hot: t.Hot, Hidden: t.Hidden, Curated: t.Curated, Unreviewed: t.Review != nil,
	}
	if mark, rest, marked := strings.Cut(row.Summary, "]"); row.Unreviewed && marked && strings.HasPrefix(mark, "[") {
		row.Summary = strings.TrimSpace(rest) // the mark is for models; the row has a badge
	}
	if t.Entry != nil {
		row.Problem = message(doctor.ToolProblem(c.Snapshot, t.Entry))
	}
	return row
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return visible.Text(err.Error())
}

// Cost is the size of the tool definitions that a model is sent on every turn.
type Cost struct {
	Tools       int `json:"tools"`
	Bytes       int `json:"bytes"`
	DirectTools int `json:"directTools"` // if the person's own tools and servers were all listed
	DirectBytes int `json:"directBytes"`
}

// Cost measures what a client with no profile gets.
func (t *Tools) Cost() (cost Cost) {
	c := t.local.Catalog()
	for _, definition := range metatools.Definitions(c) {
		cost.Tools++
		cost.Bytes += len(definition)
	}
	for _, tool := range c.Tools {
		if tool.Enabled && tool.Builtin == nil {
			cost.DirectTools++
			cost.DirectBytes += c.Definition(tool).Size()
		}
	}
	return cost
}

// ToolDetail is all that is shown of one tool.
type ToolDetail struct {
	Row         ToolRow `json:"row"`
	Description string  `json:"description"`
	Schema      string  `json:"schema"`
	Kind        string  `json:"kind"`     // "upstream", or a local tool's invoke type
	Original    string  `json:"original"` // an upstream tool's own name
	Alias       string  `json:"alias"`
	Reference   bool    `json:"reference"`
	ReadOnly    bool    `json:"readOnly"`
	Guards      []Guard `json:"guards"`
}

// Guard is an enabled hook whose matcher hits a tool.
type Guard struct {
	ID       string `json:"id"`
	Event    string `json:"event"`
	Decision string `json:"decision"` // of a rule
	When     string `json:"when"`
	About    string `json:"about"`
}

// Detail describes one tool, or returns nil if there is none of that id any more.
func (t *Tools) Detail(id string) *ToolDetail {
	c := t.local.Catalog()
	tool, err := c.Find(id)
	if err != nil {
		return nil
	}
	detail := &ToolDetail{
		Row: toolRow(c, tool), Description: tool.Description(), Schema: string(tool.InputSchema()), Kind: "upstream",
		Original: tool.Names.Original, ReadOnly: tool.Annotations(nil).IsTrue("readOnlyHint"), Guards: []Guard{},
	}
	if entry := tool.Entry; entry != nil {
		detail.Kind = toolKind(entry)
		detail.Reference = entry.Mode == tools.Reference
		if entry.Instructions != "" {
			detail.Description += "\n\n" + entry.Instructions
		}
		detail.Row.Problem = cmp.Or(detail.Row.Problem, message(tool.SchemaProblem()))
	} else if tool.Curated && tool.ID != tool.Names.Default {
		detail.Alias = tool.ID
	}
	detail.Description = visible.Text(clip(detail.Description, maxShownChars))
	for _, hook := range c.Hooks.Hooks {
		if hits, err := hook.Matches(tool.Names); hook.Enabled && !hooks.IsLifecycle(hook.Event) && (hits || err != nil) {
			detail.Guards = append(detail.Guards, Guard{
				hook.ID, hook.Event, hook.Decision, hook.When, cmp.Or(hook.Description, hook.Reason),
			})
		}
	}
	return detail
}

func toolKind(entry *tools.Entry) string {
	if entry.Builtin() != "" {
		return "builtin"
	}
	return entry.Invoke.Type
}

// SetDials sets the dials that are given on each of the tools.
func (t *Tools) SetDials(dials tools.Dials, ids []string) error {
	return t.changed(t.ops.SetDials(t.ctx, dials, ids...))
}

// SetReference makes a local tool one that only hands the model its instructions, or one that runs.
func (t *Tools) SetReference(id string, reference bool) error {
	tool, err := t.local.Catalog().Find(id)
	if err != nil || tool.Entry == nil {
		return errors.New("only a local tool has a mode")
	}
	after := *tool.Entry
	after.Mode = modeOf(reference)
	return t.changed(t.ops.UpdateTool(t.ctx, *tool.Entry, after, nil))
}

func modeOf(reference bool) string {
	if reference {
		return tools.Reference
	}
	return tools.Gateway
}

// Curate lists an upstream's tool at the top level, under the alias if there is one.
func (t *Tools) Curate(upstream, tool, alias string) error {
	row := home.Exposure{Upstream: upstream, Tool: tool, As: alias}
	for _, old := range t.home.Snapshot().Servers.Expose {
		if old.Upstream == upstream && old.Tool == tool {
			row.Category = old.Category
		}
	}
	return t.changed(t.ops.Curate(t.ctx, row))
}

// Uncurate puts an upstream's tool back behind the meta-tools, under its default name.
func (t *Tools) Uncurate(upstream, tool string) error {
	return t.changed(t.ops.Uncurate(t.ctx, upstream, tool))
}

// Remove deletes a local tool's entry. Its script stays.
func (t *Tools) Remove(id string) error { return t.changed(t.ops.RemoveTool(t.ctx, id)) }

// Outcome is the result of trying a tool.
type Outcome struct {
	Failed     bool    `json:"failed"`
	Blocked    bool    `json:"blocked"`
	Text       string  `json:"text"`
	Raw        string  `json:"raw"` // the whole result, as a client gets it
	DurationMs float64 `json:"durationMs"`
}

// Run calls a tool through the gate. It cancels the try before it.
func (t *Tools) Run(id, args, selectPath string) Outcome {
	began := time.Now()
	result := t.local.Run(t.trial.begin(t.ctx), id, rawjson.Value(args), selectPath)
	text := mcp.ResultText(result)
	envelope := rawjson.Members(rawjson.Value(text))
	if selectPath == "" && envelope.Has("code") && envelope.Has("stdout") {
		text = cmp.Or(envelope.Text("stdout")+envelope.Text("stderr"), text)
	}
	return Outcome{
		Failed: result.IsTrue("isError"), Blocked: result.Object("structuredContent").IsTrue("blocked"),
		Text: shownJSON(text), Raw: shownJSON(string(result.Value())),
		DurationMs: float64(time.Since(began).Microseconds()) / 1000,
	}
}

// shownJSON lays text out if it is JSON.
func shownJSON(text string) string {
	if value := rawjson.Value(text); len(text) <= maxShownChars && rawjson.IsValid(value) {
		text = rawjson.Indent(value)
	}
	return visible.Text(clip(text, maxShownChars))
}

// Cancel ends the try that is under way.
func (t *Tools) Cancel() { t.trial.begin(t.ctx) }
