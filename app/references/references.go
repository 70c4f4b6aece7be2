// Package references renames and removes what AI clients' entries may name: profiles and upstreams.
// Each function is the operation of its name, and then the same change in those entries.
package references

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/app/clients"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/link"
	"toolfunnel/gateway/ops"
)

// RenameProfile also changes --profile in clients' entries.
func RenameProfile(ctx context.Context, o ops.Ops, from, to string) error {
	if err := o.RenameProfile(ctx, from, to); err != nil {
		return err
	}
	running, _ := link.Running(o.Home.Dir)
	for _, client := range running {
		if client.Profile == from && client.Subject == "" { // a token's follows at its next request
			o.Note(fmt.Sprintf("%.60s is running with this profile, and has no tools until you restart it.", client.Name))
		}
	}
	return follow(ctx, o, entry.ProfileFlag, from, to)
}

// RenameUpstream also changes --wrap in clients' entries, and what a disconnect gives back.
func RenameUpstream(ctx context.Context, o ops.Ops, from, to string) error {
	if err := o.RenameUpstream(ctx, from, to); err != nil {
		return err
	}
	return follow(ctx, o, entry.WrapFlag, from, to)
}

func follow(ctx context.Context, o ops.Ops, flag, from, to string) error {
	manager, err := clients.New(o.Home.Dir)
	if err != nil || o.DryRun {
		return err
	}
	results, err := manager.Rename(ctx, flag, from, to)
	for _, result := range results {
		if result.Error != "" {
			err = errors.Join(err, fmt.Errorf("it is renamed, but %s still names %q: %s", result.Name, from, result.Error))
		} else if o.Note != nil {
			o.Note(strings.TrimSpace(fmt.Sprintf("The entry in %s follows. %s", result.Name, result.Advice)))
		}
	}
	return err
}

// RemoveProfile names the clients that lose their tools. Their entries stay, since with no profile they get all.
func RemoveProfile(ctx context.Context, o ops.Ops, name string) error {
	manager, err := clients.New(o.Home.Dir)
	if err != nil {
		return err
	}
	if err := o.RemoveProfile(ctx, name); err != nil {
		return err
	}
	for _, client := range manager.List() {
		if client.Profile == name {
			o.Note(fmt.Sprintf("%s gets no tools until it is given another profile.", client.Name))
		}
	}
	return nil
}

// RemoveUpstream names the clients whose profile has nothing else.
func RemoveUpstream(ctx context.Context, o ops.Ops, id string) (wrapCleared bool, err error) {
	manager, err := clients.New(o.Home.Dir)
	if err != nil {
		return false, err
	}
	profiles := o.Home.Snapshot().Settings.Profiles
	wrapCleared, err = o.RemoveUpstream(ctx, id)
	for name, profile := range profiles {
		if err != nil || !slices.Equal(profile.Upstreams, []string{id}) || len(profile.Tools) > 0 {
			continue
		}
		o.Note(fmt.Sprintf("The profile %s has nothing else.", name))
		for _, client := range manager.List() {
			if client.Profile == name {
				o.Note(fmt.Sprintf("%s has that profile, and so gets no tools.", client.Name))
			}
		}
	}
	return wrapCleared, err
}
