package home

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolfunnel/gateway/quirks"
	"toolfunnel/hooks"
)

// Profile limits a client to some of the home. With neither list it limits nothing.
type Profile struct {
	Upstreams []string `json:"upstreams,omitzero"` // with their resources and prompts
	Tools     []string `json:"tools,omitzero"`     // local ids and surfaced names; * is a wildcard
	Surface   string   `json:"surface,omitzero"`   // one of quirks.Surfaces; lean by default
}

// Limits reports whether the profile leaves anything out.
func (p Profile) Limits() bool { return p.Upstreams != nil || p.Tools != nil }

// Direct reports whether the client gets the real tools in place of the meta-tools.
func (p Profile) Direct() bool { return p.Surface == quirks.Direct }

// Validate says what is wrong with the profile, or returns nil.
func (p Profile) Validate() error { return quirks.CheckSurface(p.Surface) }

// Profile returns the named profile. The name "" is the whole home.
func (s Settings) Profile(name string) (Profile, error) {
	profile, found := s.Profiles[name]
	if name == "" {
		return Profile{}, nil
	}
	if !found {
		known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(s.Profiles)), ", "), "none")
		return Profile{}, fmt.Errorf("there is no profile %q in %s (it has: %s): add it with `toolfunnel profiles set`, "+
			"or drop --profile", name, SettingsFile, known)
	}
	if err := profile.Validate(); err != nil {
		return Profile{}, fmt.Errorf("profile %q in %s: %w", name, SettingsFile, err)
	}
	return profile, nil
}

// HasUpstream reports whether the profile has all of an upstream, with its resources and prompts.
func (p Profile) HasUpstream(id string) bool { return !p.Limits() || slices.Contains(p.Upstreams, id) }

// Has reports whether the profile has a tool, under any of its names.
func (p Profile) Has(tool hooks.Tool) bool {
	return !p.Limits() || slices.Contains(p.Upstreams, tool.Upstream) || slices.ContainsFunc(p.Tools, tool.Is)
}

// Reaches reports whether the profile might have any tool of an upstream. The rows are the home's curated ones.
func (p Profile) Reaches(id string, rows []Exposure) bool {
	return p.HasUpstream(id) ||
		slices.ContainsFunc(p.Tools, func(glob string) bool { return hooks.MayFitToolOf(glob, id) }) ||
		slices.ContainsFunc(rows, func(row Exposure) bool { return row.Upstream == id && p.Has(row.Identity()) })
}

// Identity is the row's tool, under the names that the row gives it.
func (e Exposure) Identity() hooks.Tool {
	if !e.IsEnabled() {
		return hooks.UpstreamTool(e.Upstream, e.Tool, "")
	}
	return hooks.UpstreamTool(e.Upstream, e.Tool, e.As)
}
