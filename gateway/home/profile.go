package home

import (
	"slices"

	"toolfunnel/hooks"
)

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
