// Package catalog is every tool that one client has at one moment, and the
// names by which it knows them. A Catalog is immutable.
package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/search"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/tools"
)

// ErrPaused refuses a call while the home is paused.
var ErrPaused = errors.New("ToolFunnel is paused, so nothing runs. The user can resume it in the app, " +
	"or with `toolfunnel resume`")

// Catalog is built anew whenever the home or an upstream's listing changes.
type Catalog struct {
	*Scope
	Tools     []*Tool // local ones first; disabled ones too
	Members   []*pool.Member
	Unlisted  []*pool.Member // those whose tools are not known yet
	DrawsApps bool           // the client shows the pages of its upstreams' Apps

	listings  []*listings.Listing // of Members; nil if unlisted
	byID      map[string]*Tool
	byDisplay map[string][]*Tool
	topLevel  func() *topLevel
	index     func() *search.Index
	extras    func() *Extras
}

// Build lists the scope's local tools and those of members, which are the scope's upstreams.
func Build(scope *Scope, members []*pool.Member) *Catalog {
	c := &Catalog{Scope: scope, Members: members, byID: map[string]*Tool{}, byDisplay: map[string][]*Tool{}}
	c.DrawsApps = len(members) > 0 && members[0].Client().DrawsApps()
	c.topLevel = sync.OnceValue(c.buildTopLevel)
	c.index = sync.OnceValue(c.buildIndex)
	c.extras = sync.OnceValue(c.buildExtras)
	if scope.Err != nil {
		return c
	}
	c.addLocalTools()
	c.addUpstreams()
	return c
}

func (t *Tool) setDials(dials tools.Dials) {
	t.Enabled = dials.IsEnabled()
	t.Hot = dials.IsHot(false)
	t.Hidden = dials.IsHidden()
	t.readOnly = dials.ReadOnly
}

func (c *Catalog) add(t *Tool) {
	c.Tools = append(c.Tools, t)
	c.byID[t.ID] = t
}

func (c *Catalog) addLocalTools() {
	for _, entry := range c.Register {
		if entry.ID != "" && c.byID[entry.ID] == nil && c.Wrapped == "" && c.HasTool(entry.ID) {
			t := localTool(entry)
			t.setDials(c.State.Dials[t.ID])
			c.add(t)
			c.byDisplay[t.Name] = append(c.byDisplay[t.Name], t)
		}
	}
	for _, t := range c.Tools {
		if other := c.byID[t.Name]; len(c.byDisplay[t.Name]) > 1 || other != nil && other != t {
			t.Name = t.ID // its display name would lead to another tool
		}
	}
}

func (c *Catalog) addUpstreams() {
	table := c.Names()
	for _, m := range c.Members {
		listing := m.Listing()
		c.listings = append(c.listings, listing)
		if listing == nil {
			c.Unlisted = append(c.Unlisted, m)
			continue
		}
		for _, definition := range listing.Tools {
			if t := c.offered(m, table, definition, listing.Reviews); t != nil {
				c.add(t)
			}
		}
	}
}

// offered is an upstream's tool under the user's dials and pins, or nil if this client is not to know of it.
func (c *Catalog) offered(m *pool.Member, table *names.Table, definition rawjson.Object, reviews pins.Reviews) *Tool {
	given := table.Give(names.Tool{Upstream: m.Config().ID, Original: definition.Text("name")})
	t := c.upstreamTool(m, given, definition)
	change, isPending := reviews.Tools[given.Original]
	if !c.Profile.Has(t.Names) || isPending && change.HasProseName() {
		return nil
	}
	if isPending {
		t.Review = &change
		// These say how it is called and by whom, in no words that a model reads.
		t.Definition = mcp.WithMeta(change.Guarded(), definition.Object("_meta").Only(uiKey, oldPageKey)).
			With("execution", definition.Get("execution"))
	}
	t.setDials(given.Dials(c.State))
	return t
}

func (c *Catalog) upstreamTool(m *pool.Member, given names.Given, definition rawjson.Object) *Tool {
	t := &Tool{
		ID: given.Name, Name: given.Name, Category: UpstreamCategory + given.Upstream, Curated: given.Curated,
		Member: m, Definition: definition,
	}
	t.Names = hooks.UpstreamTool(given.Upstream, given.Original, given.Name)
	if c.Wrapped != "" {
		t.Names.ID = given.Original
	}
	return t
}

// IsCurrent reports whether no upstream's listing has changed since the catalogue was built.
func (c *Catalog) IsCurrent() bool {
	for i, listing := range c.listings {
		if c.Members[i].Listing() != listing {
			return false
		}
	}
	return true
}

// Find returns the tool with the given id, display name or listed name, enabled or not.
func (c *Catalog) Find(name string) (*Tool, error) {
	t, err := c.find(name)
	if err == nil && c.hides(t) {
		return nil, fmt.Errorf("%q is not runnable: it is only for its server's page", name)
	}
	return t, err
}

func (c *Catalog) find(name string) (*Tool, error) {
	if t := c.byID[name]; t != nil {
		return t, nil
	}
	switch named := c.byDisplay[name]; len(named) {
	case 0:
	case 1:
		return named[0], nil
	default:
		return nil, fmt.Errorf("several tools are called %q: use one of the ids %s and %s", name, named[0].ID, named[1].ID)
	}
	if t := c.TopLevel(name); t != nil {
		return t, nil
	}
	return nil, ErrUnknown
}

// ErrUnknown is Find's error for a name that no tool has. Explain says more.
var ErrUnknown = errors.New("unknown tool")

// Candidates returns the upstreams that could have a tool of the given name.
func (c *Catalog) Candidates(name string, among []*pool.Member) (members []*pool.Member) {
	for _, m := range among {
		id := m.Config().ID
		aliased := func(row home.Exposure) bool {
			return row.Upstream == id && names.Portable(row.Name()) == names.Portable(name)
		}
		if c.Wrapped != "" || strings.HasPrefix(name, names.Prefix(id)) ||
			slices.ContainsFunc(c.Servers.Expose, aliased) {
			members = append(members, m)
		}
	}
	return members
}

// Explain says why no tool has the given name, and which names come nearest.
func (c *Catalog) Explain(name string) error {
	if broken := c.Unread(home.RegisterFile, home.ServersFile); broken != nil {
		return fmt.Errorf("%q is not runnable, and a file that may list it is broken. %w", name, broken)
	}
	var known []string
	for _, t := range c.Tools {
		if t.Enabled && t.Names.Default == name && t.Member != nil {
			return fmt.Errorf("%q is not runnable: it is called %q here", name, t.Name)
		}
		if t.Enabled && !c.hides(t) {
			known = append(known, t.ID)
		}
	}
	for _, u := range c.Servers.Upstreams {
		if !u.IsEnabled() && c.HasUpstream(u.ID) && strings.HasPrefix(name, names.Prefix(u.ID)) {
			return fmt.Errorf("%q is not runnable: the upstream %q is disabled", name, u.ID)
		}
	}
	hint := "Search with toolfunnel_list_tools"
	if near := search.Nearest(name[:min(len(name), 200)], known, 3); len(near) > 0 {
		hint = "The nearest names are " + strings.Join(near, ", ")
	}
	return fmt.Errorf("%.200q is not runnable: no tool has that name. %s", name, hint)
}

// InCategory reports whether the tool is in a category. An upstream's may be named without its prefix.
func (t *Tool) InCategory(category string) bool {
	return strings.EqualFold(t.Category, category) || t.Member != nil && strings.EqualFold(t.Names.Upstream, category)
}

// Categories names the upstreams, and then the categories of the enabled local tools, less the demos.
func (c *Catalog) Categories() (categories []string) {
	for _, u := range c.Upstreams {
		categories = append(categories, u.ID)
	}
	for _, t := range c.Tools {
		isDemo := t.Builtin != nil && !t.IsManagement()
		if t.Entry != nil && t.Enabled && !isDemo && t.Category != "" && !slices.Contains(categories, t.Category) {
			categories = append(categories, t.Category)
		}
	}
	return categories
}
