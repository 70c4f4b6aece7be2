package desktop

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/recipe"
)

const shownHits = 20

// Registry is Browse and Install, on the Upstreams tab.
type Registry struct {
	*core
	fetched atomic.Int64 // the servers so far, while the copy is being updated

	indexMu sync.Mutex // guards the two fields below
	index   *registry.Index
	indexed indexKey

	offerMu sync.Mutex // guards opened
	opened  opened
}

type indexKey struct {
	url   string
	stamp home.Stamp
}

// Hit is a server in the registry.
type Hit struct {
	registry.Server
	InstalledAs []string `json:"installedAs"`
	// Outdated names one of those for which the registry is known to have a later version, and Upgrade is that version.
	Outdated string `json:"outdated"`
	Upgrade  string `json:"upgrade"`
}

// Found is the answer to a search, and the state of the copy that gave it.
type Found struct {
	Hits      []Hit  `json:"hits"`
	Total     int    `json:"total"`
	Servers   int    `json:"servers"`
	UpdatedAt int64  `json:"updatedAt"` // in Unix milliseconds; 0 until the copy is whole
	Fresh     bool   `json:"fresh"`
	URL       string `json:"url"`
	Fetched   int64  `json:"fetched"` // the servers that the update under way has reached
}

func (r *Registry) loaded(of registry.Registry) *registry.Index {
	r.indexMu.Lock()
	defer r.indexMu.Unlock()
	if now := (indexKey{of.URL, of.Stamp()}); r.index == nil || now != r.indexed {
		r.index = of.Load()
		r.indexed = now
	}
	return r.index
}

// Search works from the copy alone. With no query it lists the installed servers.
func (r *Registry) Search(query string) Found {
	of := registry.Of(r.home)
	index, installed, standings := r.loaded(of), of.Installed(), of.Standings()
	found := Found{Servers: index.Servers, Fresh: index.IsFresh(), URL: of.URL, Fetched: r.fetched.Load()}
	if index.IsWhole() {
		found.UpdatedAt = index.UpdatedAt.UnixMilli()
	}
	var servers []registry.Server
	if strings.TrimSpace(query) != "" {
		servers, found.Total = index.Search(query, shownHits)
	} else {
		for name := range installed {
			if s, listed := index.Named(name); listed {
				servers = append(servers, s)
			}
		}
		slices.SortFunc(servers, func(a, b registry.Server) int { return strings.Compare(a.Name, b.Name) })
	}
	for _, s := range servers {
		hit := Hit{Server: s}
		hit.Title = cmp.Or(s.Title, recipe.ShortName(s.Name))
		for _, u := range installed[s.Name] {
			hit.InstalledAs = append(hit.InstalledAs, u.ID)
			if upgrade := standings.Of(u).Upgrade; upgrade != "" {
				hit.Outdated = u.ID
				hit.Upgrade = upgrade
			}
		}
		found.Hits = append(found.Hits, hit)
	}
	return found
}

// Release gives back the memory of the index, when Browse closes.
func (r *Registry) Release() {
	r.indexMu.Lock()
	defer r.indexMu.Unlock()
	r.index = nil
}

// Update fetches the copy, or what has changed, as a job. What it has got by then stays if it is stopped.
func (r *Registry) Update(job, query string) error {
	ctx, end := r.begin(job)
	defer end()
	defer r.fetched.Store(0)
	err := registry.Of(r.home).Update(ctx, query, func(servers int) {
		r.fetched.Store(int64(servers))
		r.announce(progressed)
	})
	if ctx.Err() != nil {
		err = nil // the person has stopped it
	}
	return r.changed(err)
}

// Check asks the registry about the installed servers alone, and returns what it says of one.
func (r *Registry) Check(id string) (Origin, error) {
	if _, err := r.ops.Upgradable(r.ctx, id, true); err != nil {
		return Origin{}, err
	}
	err := registry.Of(r.home).Check(r.ctx)
	return r.Origins()[id], r.changed(err)
}

// Origin is where an installed upstream came from, and what the registry last said of it.
type Origin struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	FromFile bool   `json:"fromFile"`
	registry.Standing
}

// Origins has one for each upstream that was installed, by its id.
func (r *Registry) Origins() map[string]Origin {
	origins := map[string]Origin{}
	standings := registry.Of(r.home).Standings()
	for _, u := range r.home.Snapshot().Servers.Upstreams {
		if from := u.Installed; from != nil {
			origins[u.ID] = Origin{from.Name, from.Version, from.Registry == "", standings.Of(u)}
		}
	}
	return origins
}
