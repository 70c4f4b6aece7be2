package desktop

import (
	"maps"
	"slices"

	"toolfunnel/app/references"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
)

// Profile is a named part of the home.
type Profile struct {
	Name      string   `json:"name"`
	Limited   bool     `json:"limited"` // to the two lists
	Upstreams []string `json:"upstreams"`
	Tools     []string `json:"tools"`
	Surface   string   `json:"surface"`
	Base      string   `json:"base"` // as in ToolDraft
}

// Profiles lists them by name.
func (c Clients) Profiles() []Profile {
	all := c.home.Snapshot().Settings.Profiles
	var profiles []Profile
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p := all[name]
		profiles = append(profiles, Profile{
			Name: name, Limited: p.Limits(), Upstreams: p.Upstreams,
			Tools: p.Tools, Surface: p.Surface, Base: base[home.Profile]{Entry: p}.String(),
		})
	}
	return profiles
}

// SaveProfile adds or updates a profile. With dryRun, it says what that would widen, and which tools are unknown.
func (c Clients) SaveProfile(draft Profile, dryRun bool) ([]string, error) {
	opened, err := parseBase[home.Profile](draft.Base)
	if err != nil {
		return nil, err
	}
	before := &opened.Entry
	if draft.Base == "" {
		before = nil
	}
	after := opened.Entry
	after.Surface = draft.Surface
	after.Upstreams = nil
	after.Tools = nil
	if draft.Limited {
		after.Upstreams = append([]string{}, draft.Upstreams...)
		after.Tools = draft.Tools
	}
	return c.write(dryRun, func(o ops.Ops) error { return o.UpdateProfile(c.ctx, draft.Name, before, after) })
}

// RenameProfile gives a profile another name, in clients' entries too.
func (c Clients) RenameProfile(name, to string, dryRun bool) ([]string, error) {
	return c.write(dryRun, func(o ops.Ops) error { return references.RenameProfile(c.ctx, o, name, to) })
}

// RemoveProfile deletes a profile.
func (c Clients) RemoveProfile(name string, dryRun bool) ([]string, error) {
	return c.write(dryRun, func(o ops.Ops) error { return references.RemoveProfile(c.ctx, o, name) })
}
