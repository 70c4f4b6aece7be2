package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pins"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// SetProfile adds or replaces a profile.
func (o Ops) SetProfile(ctx context.Context, name string, profile home.Profile) error {
	return o.apply(ctx, func(tx *change) error { return setProfile(tx, name, profile) }, "profile_set", "id", name)
}

// UpdateProfile replaces a profile, provided that it still is as before. With nil, the name must be new.
func (o Ops) UpdateProfile(ctx context.Context, name string, before *home.Profile, after home.Profile) error {
	return o.apply(ctx, func(tx *change) error {
		switch current, exists := tx.Settings.Profiles[name]; {
		case exists && before == nil:
			return profileTaken(name)
		case exists && !rawjson.Same(current, before):
			return stale("the profile %q", name)
		}
		return setProfile(tx, name, after)
	}, "profile_set", "id", name)
}

func profileTaken(name string) error {
	return problem.New(problem.Exists, "a profile with the name %q already exists", name).WithField("name").
		WithCure("choose another")
}

func checkProfileName(name string) error {
	if strings.TrimSpace(name) == "" {
		return problem.InField("name", "a profile needs a name")
	}
	if checkID(name, maxID) != nil {
		return problem.InField("name", "a profile's name must be short, and on one line")
	}
	return nil
}

func setProfile(tx *change, name string, profile home.Profile) error {
	if err := checkProfileName(name); err != nil {
		return err
	}
	for _, id := range profile.Upstreams {
		if _, err := findUpstream(tx, id); err != nil {
			return problem.Of(err).WithField("upstreams")
		}
	}
	for _, fault := range UnknownTools(tx.home, tx.Snapshot, profile) {
		tx.note("It names a tool that is not known: %v", fault)
	}
	old, exists := tx.Settings.Profiles[name]
	if !exists {
		tx.Set(home.SettingsFile, rawjson.Marshal(profile), "profiles", name)
		return profile.Validate()
	}
	if old.Limits() && !profile.Limits() {
		tx.note("The profile %s was limited, and now reaches everything.", name)
	}
	replace(tx, home.SettingsFile, old, profile, "profiles", name)
	return profile.Validate()
}

// UnknownTools has an error for each of a profile's names and patterns that matches no tool.
func UnknownTools(h *home.Home, snapshot *home.Snapshot, profile home.Profile) (faults []error) {
	if len(profile.Tools) == 0 {
		return nil
	}
	all := listedTools(h, snapshot)
	var known []string
	for _, tool := range all {
		known = append(known, cmp.Or(tool.Default, tool.ID))
	}
	owners, _ := upstreamTools(h, snapshot)
	for _, glob := range profile.Tools {
		mayExist := slices.ContainsFunc(snapshot.Servers.IDs(), func(id string) bool {
			_, isSeen := pins.Names(h, id)
			return !isSeen && hooks.MayFitToolOf(glob, id)
		})
		fits := func(tool hooks.Tool) bool { return tool.Is(glob) }
		if !slices.ContainsFunc(all, fits) && len(owners[glob]) == 0 && !mayExist {
			faults = append(faults, unknown("tool", glob, known, "tools").WithField("tools"))
		}
	}
	return faults
}

func findProfile(tx *change, name string) error {
	tx.Use(home.SettingsFile)
	if _, exists := tx.Settings.Profiles[name]; !exists {
		return unknown("profile", name, slices.Sorted(maps.Keys(tx.Settings.Profiles)), "profiles")
	}
	return nil
}

// RenameProfile gives a profile another name. Clients' entries are the caller's to change.
func (o Ops) RenameProfile(ctx context.Context, from, to string) error {
	return o.apply(ctx, func(tx *change) error {
		if err := findProfile(tx, from); err != nil {
			return err
		}
		if _, exists := tx.Settings.Profiles[to]; exists {
			return profileTaken(to)
		}
		profile := rawjson.Members(tx.JSON(home.SettingsFile)).Object("profiles").Get(from)
		tx.Set(home.SettingsFile, rawjson.Compact(profile), "profiles", to)
		tx.Delete(home.SettingsFile, "profiles", from)
		wouldLose := func(h *hooks.Hook) bool { return h.WouldLoseProfile(from, to) }
		return cmp.Or(checkProfileName(to), checkRename(tx, from, to, wouldLose), followProfile(tx, from, to))
	}, "profile_rename", "id", from, "to", to)
}

// RemoveProfile deletes a profile. A client that still names it gets an error, and no tools.
func (o Ops) RemoveProfile(ctx context.Context, name string) error {
	return o.apply(ctx, func(tx *change) error {
		tx.Delete(home.SettingsFile, "profiles", name)
		return cmp.Or(findProfile(tx, name), followProfile(tx, name, ""))
	}, "profile_remove", "id", name)
}
