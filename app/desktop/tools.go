package desktop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pool"
	"toolfunnel/hooks"
	"toolfunnel/internal/visible"
	"toolfunnel/tools"
)

// Tools is the Tools tab.
type Tools struct{ *core }

// ToolQuery picks tools.
type ToolQuery struct {
	Text     string `json:"text"`
	Category string `json:"category"`
	// Upstream picks all the tools of one, hidden or not.
	Upstream string `json:"upstream,omitempty"`
	// Only is "hot", "off" or "hidden". Hidden tools are otherwise left out, unless they are searched for.
	Only  string `json:"only"`
	Limit int    `json:"limit"`
}

// ToolRow is a tool in the list.
type ToolRow struct {
	Key        string `json:"key"` // for Rows
	ID         string `json:"id" page:"raw"`
	Name       string `json:"name"`
	Summary    string `json:"summary"`
	Category   string `json:"category"`
	Upstream   string `json:"upstream"`
	Enabled    bool   `json:"enabled"`
	Hot        bool   `json:"hot"`
	Hidden     bool   `json:"hidden"`
	Unreviewed bool   `json:"unreviewed"`
	// OutsideWrap is set while clients see only another upstream.
	OutsideWrap bool `json:"outsideWrap"`
}

// ToolList is the first rows that a query finds.
type ToolList struct {
	Rows       []ToolRow `json:"rows"`
	Found      int       `json:"found"`
	Categories []string  `json:"categories"`
	// These are the upstreams whose tools are not known: for now, or until something is done.
	Starting []string `json:"starting"`
	Unlisted []string `json:"unlisted"`

	RemovedBuiltins []string `json:"removedBuiltins"`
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
		if query.Upstream != "" {
			return t.Names.Upstream != query.Upstream
		}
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
	own := slices.DeleteFunc(slices.Clone(found), func(t *catalog.Tool) bool { return t.Builtin != nil })
	return append(own, slices.DeleteFunc(found, func(t *catalog.Tool) bool { return t.Builtin == nil })...)
}

// List ranks tools as a model's search would.
func (t *Tools) List(query ToolQuery) ToolList {
	c := t.catalog()
	found := find(c, query)
	list := ToolList{Found: len(found)}
	if c.Unread(home.RegisterFile) == nil {
		for _, entry := range ops.MissingBuiltins(c.Snapshot) {
			list.RemovedBuiltins = append(list.RemovedBuiltins, entry.ID)
		}
	}
	for _, tool := range found[:min(len(found), max(query.Limit, 0))] {
		list.Rows = append(list.Rows, toolRow(c, tool))
	}
	for _, tool := range c.Tools {
		if tool.Category != "" && !slices.Contains(list.Categories, tool.Category) {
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

func toolRow(c *catalog.Catalog, t *catalog.Tool) ToolRow {
	row := ToolRow{
		Key: keyOf(t), ID: t.ID, Name: t.Names.Name, Summary: t.Summary(140), Category: t.Category,
		Upstream: t.Names.Upstream,
		Enabled:  t.Enabled, Hot: t.Hot || t.Curated, Hidden: t.Hidden, Unreviewed: t.Review != nil,
		OutsideWrap: c.State.Wrapped != "" && c.State.Wrapped != t.Names.Upstream,
	}
	if mark, rest, marked := strings.Cut(row.Summary, "]"); row.Unreviewed && marked && strings.HasPrefix(mark, "[") {
		row.Summary = strings.TrimSpace(rest) // the mark is for models; the row has a badge
	}
	return row
}

// ToolDetail is all that is shown of one tool.
type ToolDetail struct {
	Row         ToolRow    `json:"row"`
	Description string     `json:"description"`
	Schema      string     `json:"schema" page:"raw"`
	Kind        string     `json:"kind"`                // "upstream", or a local tool's invoke type
	Original    string     `json:"original" page:"raw"` // an upstream tool's own name
	Alias       string     `json:"alias"`
	Reference   bool       `json:"reference"`
	ReadOnly    bool       `json:"readOnly"`
	InPlace     bool       `json:"inPlace"` // only its server's own clients can call it
	Hooks       []ToolHook `json:"hooks"`
	Version     string     `json:"version"` // differs once it has been edited
}

// ToolHook is an enabled hook whose matcher hits a tool.
type ToolHook struct {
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
		Original: tool.Names.Original, ReadOnly: tool.Annotations(nil).IsTrue("readOnlyHint"),
	}
	if entry := tool.Entry; entry != nil {
		detail.Version = home.Key(entry, fmt.Sprint(home.StampOf(entry.ScriptPath(c.Dir))))
		detail.Kind = toolKind(entry)
		detail.Reference = entry.Mode == tools.Reference
		if entry.Instructions != "" {
			detail.Description += "\n\n" + entry.Instructions
		}
	} else if tool.Curated && tool.ID != tool.Names.Default {
		detail.Alias = tool.ID
	}
	if tool.Member != nil {
		detail.Version = home.Key(tool.Member.Config().LaunchKey(), detail.Schema)
		detail.InPlace = tool.Member.Config().IsInPlace()
	}
	detail.Description = visible.Brief(detail.Description, maxShownChars)
	for _, hook := range c.Hooks.Hooks {
		if hits, err := hook.Matches(tool.Names); hook.Enabled && !hooks.IsLifecycle(hook.Event) && (hits || err != nil) {
			about := cmp.Or(hook.Description, hook.Reason)
			detail.Hooks = append(detail.Hooks, ToolHook{hook.ID, hook.Event, hook.Decision, hook.When, about})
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
