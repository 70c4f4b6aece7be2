package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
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
		case exists && !same(current, before):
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
	owners, unseen := upstreamTools(h, snapshot)
	known := localIDs(snapshot)
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		if owners[name][0].Identity().Name == name {
			known = append(known, name)
		}
	}
	for _, pattern := range profile.Tools {
		start, _, wild := strings.Cut(pattern, "*")
		mayExist := slices.ContainsFunc(unseen, func(prefix string) bool {
			return strings.HasPrefix(start, prefix) || wild && strings.HasPrefix(prefix, start)
		})
		matches := func(name string) bool { return inProfile([]string{pattern}, name) }
		if !mayExist && !slices.ContainsFunc(known, matches) && len(owners[pattern]) == 0 {
			faults = append(faults, unknown("tool", pattern, known, "tools").WithField("tools"))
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
		return cmp.Or(checkProfileName(to), followProfile(tx, from, to))
	}, "profile_rename", "id", from, "to", to)
}

// RemoveProfile deletes a profile. A client that still names it gets an error, and no tools.
func (o Ops) RemoveProfile(ctx context.Context, name string) error {
	return o.apply(ctx, func(tx *change) error {
		tx.Delete(home.SettingsFile, "profiles", name)
		return cmp.Or(findProfile(tx, name), followProfile(tx, name, ""))
	}, "profile_remove", "id", name)
}
