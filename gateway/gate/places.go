package gate

import (
	"context"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks/argpaths"
	"toolfunnel/internal/rawjson"
)

// pathsOf says how the call's tool would read a path.
func (p *pending) pathsOf(ctx context.Context) argpaths.Tool {
	project := p.gate.Session.ProjectDir
	tool := argpaths.Tool{WorkDir: project, Project: project, Declared: p.tool.ArgumentNames()}
	if p.tool.Names.OfClient {
		tool.Declared = ClientArguments[p.tool.Name]
		tool.Browses = p.tool.Name == ClientRead
	}
	if p.Foreign != nil && p.tool.Name != ClientRead {
		for _, file := range p.Foreign.Guarded {
			if !filepath.IsAbs(file) {
				file = filepath.Join(project, file)
			}
			tool.Guarded = append(tool.Guarded, file)
		}
	}
	if p.tool.Entry != nil && p.tool.Entry.Invoke.Type == "shell" {
		tool.WorkDir = p.catalog.Dir
	}
	if p.tool.Member == nil {
		return tool
	}
	u := p.tool.Member.Config()
	if launch := p.tool.Member.Launch(); launch != nil {
		u = launch.Upstream
		tool.Confined = launch.IsKeptFrom(p.gate.Home)
	}
	tool.Roots = func() []string { return p.roots(ctx) }
	if u.Kind() == home.Stdio {
		tool.WorkDir = u.Cwd
		tool.Arguments = u.Args
		tool.Env = u.Env
	} else {
		tool.Elsewhere = !isOnThisComputer(u.URL)
	}
	return tool
}

func isOnThisComputer(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return true
	}
	host := parsed.Hostname()
	ip := net.ParseIP(host)
	return ip.IsLoopback() || ip.IsUnspecified() || ip == nil && !strings.Contains(host, ".") ||
		strings.HasSuffix(host, ".localhost") || strings.HasSuffix(host, ".local")
}

const (
	rootsTimeout = 3 * time.Second
	// A 2026-07-28 client does not say when its roots change, so it is asked again after this long.
	rootsLifetime = time.Minute
)

// roots are all that the client has named in this session: an upstream may still work with an earlier one.
type roots struct {
	mu      sync.Mutex // held while the client is asked
	uris    []string
	askedAt time.Time // zero if it must be asked
}

// RootsChanged makes the gate ask the client for its roots again, when it next needs them.
func (g *Gate) RootsChanged() { g.rootsChanged.Store(true) }

func (p *pending) roots(ctx context.Context) []string {
	if p.gate.Roots != nil {
		p.rootsRead = p.gate.Roots()
		return p.rootsRead
	}
	client := p.Caller.Client()
	if !rawjson.Members(client.Capabilities).Has("roots") {
		return nil
	}
	known := &p.gate.roots
	known.mu.Lock()
	defer known.mu.Unlock()
	isOld := known.askedAt.IsZero() || client.Modern() && time.Since(known.askedAt) > rootsLifetime
	if p.gate.rootsChanged.Swap(false) || isOld {
		p.asked = true
		known.askedAt = time.Now()
		ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
		defer cancel()
		answer, _ := p.Caller.Ask(ctx, "roots/list", rawjson.Object{}) // an upstream would get none either
		known.add(answer)
	}
	for _, response := range p.Params.Object("inputResponses") { // on their way to an upstream that asked
		known.add(rawjson.Members(response.Value))
	}
	p.rootsRead = slices.Clone(known.uris)
	return p.rootsRead
}

const maxRoots = 256

func (r *roots) add(answer rawjson.Object) {
	for _, root := range rawjson.Items(answer.Get("roots")) {
		if uri := rawjson.Members(root).Text("uri"); uri != "" && !slices.Contains(r.uris, uri) {
			r.uris = append(r.uris[max(len(r.uris)+1-maxRoots, 0):], uri)
		}
	}
}
