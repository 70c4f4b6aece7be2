package catalog

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/pool"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// Extras are the prompts, resources and templates of all upstreams, merged.
// A prompt is named like a tool. A URI stays as it is, since tool results link
// to it, unless an earlier upstream has it too: then it gets a mark of its upstream.
type Extras struct {
	Prompts, Resources, Templates []rawjson.Object
	// Providers are the upstreams that have resources.
	Providers []*pool.Member

	prompts, resources map[string]Route
	templates          []template
}

// Route leads from a name or URI that the client knows to an upstream's own.
type Route struct {
	Member   *pool.Member
	Original string
	IsMarked bool // the client knows the upstream's URIs as MarkURI gives them
}

type template struct {
	text  string
	route Route
}

// Extras merges the listings on first use.
func (c *Catalog) Extras() *Extras { return c.extras() }

// MarkURI sets an upstream's URI apart from the same one of another upstream. A page's keeps
// its scheme, which hosts insist on. Any other gets a valid start of a scheme.
func MarkURI(m *pool.Member, uri string) string {
	if rest, isPage := strings.CutPrefix(uri, pageScheme); isPage {
		return pageScheme + markOf(m) + "/" + rest
	}
	return markOf(m) + "+" + uri
}

const pageScheme = "ui://"

func markOf(m *pool.Member) string {
	return fmt.Sprintf("tf-%08x", crc32.ChecksumIEEE([]byte(m.Config().ID)))
}

// unmarkURI is the reverse of MarkURI.
func unmarkURI(m *pool.Member, uri string) (original string, isMarked bool) {
	if rest, isPage := strings.CutPrefix(uri, MarkURI(m, pageScheme)); isPage {
		return pageScheme + rest, true
	}
	return strings.CutPrefix(uri, MarkURI(m, ""))
}

func (c *Catalog) buildExtras() *Extras {
	e := &Extras{prompts: map[string]Route{}, resources: map[string]Route{}}
	for i, listing := range c.listings {
		m := c.Members[i]
		id := m.Config().ID
		for _, t := range c.Tools { // a page need not be listed
			if t.Member == m && t.Page() != "" {
				e.claim(m, rawjson.Of("uri", t.Page()), "uri")
			}
		}
		if listing == nil || !c.HasUpstream(id) {
			continue
		}
		if listing.Server.Capabilities.Has("resources") {
			e.Providers = append(e.Providers, m)
		}
		for _, prompt := range listing.Prompts {
			original := prompt.Text("name")
			name := names.Default(id, original)
			if _, taken := e.prompts[name]; taken {
				name = names.Spare(id, original)
			}
			e.prompts[name] = Route{Member: m, Original: original}
			e.Prompts = append(e.Prompts, prompt.With("name", rawjson.Quote(name)))
		}
		for _, resource := range listing.Resources {
			e.Resources = append(e.Resources, e.claim(m, resource, "uri"))
		}
		for _, resource := range listing.Templates {
			merged := e.claim(m, resource, "uriTemplate")
			e.Templates = append(e.Templates, merged)
			e.templates = append(e.templates, template{merged.Text("uriTemplate"), e.resources[merged.Text("uriTemplate")]})
		}
	}
	return e
}

func (e *Extras) claim(m *pool.Member, resource rawjson.Object, key string) rawjson.Object {
	route := Route{Member: m, Original: resource.Text(key)}
	if other, taken := e.resources[route.Original]; taken && other.Member != m {
		route.IsMarked = true
		resource = resource.With(key, rawjson.Quote(MarkURI(m, route.Original)))
	}
	e.resources[resource.Text(key)] = route
	return resource
}

// Prompt finds the upstream of a prompt.
func (e *Extras) Prompt(name string) (Route, bool) {
	route, found := e.prompts[name]
	return route, found
}

// Resource finds the upstream of a listed URI, a template or a URI that fits one.
func (e *Extras) Resource(uri string) (Route, bool) {
	if route, found := e.resources[uri]; found {
		return route, true
	}
	for _, m := range e.Providers {
		if original, isMarked := unmarkURI(m, uri); isMarked {
			return Route{Member: m, Original: original, IsMarked: true}, true
		}
	}
	for _, t := range e.templates {
		if literal, _, _ := strings.Cut(t.text, "{"); !strings.HasPrefix(uri, literal) {
			continue
		}
		if parsed, err := uritemplate.New(t.text); err == nil && parsed.Regexp().MatchString(uri) {
			return Route{Member: t.route.Member, Original: uri}, true
		}
	}
	return Route{}, false
}

// ClientURI is the URI by which the client reaches a resource of the given upstream.
func (e *Extras) ClientURI(m *pool.Member, uri string) string {
	if route, found := e.Resource(uri); found && route.Member != m {
		return MarkURI(m, uri)
	}
	return uri
}

// AsTool is resources/read or prompts/get of an upstream, as the read-only tool that the gate takes it for.
func (c *Catalog) AsTool(upstream, method string, args rawjson.Value) (*Tool, error) {
	at := slices.Index(c.Members, pool.Find(c.Members, upstream))
	isPage := method == "resources/read" && c.IsPageOf(upstream, rawjson.Members(args).Text("uri"))
	if at < 0 || at >= len(c.listings) || !c.HasUpstream(upstream) && !isPage {
		return nil, problem.New(problem.NotFound, "the upstream %q is gone, or outside this client's profile", upstream)
	}
	name := names.Default(upstream, method)
	t := &Tool{
		ID: name, Name: name, Enabled: true, Member: c.Members[at], Definition: rawjson.Of("annotations", readOnly),
		Names: hooks.Tool{Name: name, Default: name, Upstream: upstream, Original: method},
	}
	text := pins.ResourceName(rawjson.Members(args).Text("uri"))
	if method == "prompts/get" {
		text = pins.PromptName(rawjson.Members(args).Text("name"))
	}
	if listing := c.listings[at]; listing != nil {
		if change, pending := listing.Reviews.Texts[text]; pending {
			t.Review = &change
		}
	}
	return t, nil
}
