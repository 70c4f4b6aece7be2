// Package references renames and removes what AI clients' entries may name: profiles and upstreams.
// Each function is the operation of its name, and then the same change in those entries.
package references

import (
	"context"
	"fmt"

	"toolfunnel/app/clients"
	"toolfunnel/gateway/ops"
)

// RenameProfile also changes --profile in clients' entries.
func RenameProfile(ctx context.Context, o ops.Ops, from, to string) error {
	return o.RenameProfile(ctx, from, to)
}

// RenameUpstream also changes --wrap in clients' entries, and what a disconnect gives back.
func RenameUpstream(ctx context.Context, o ops.Ops, from, to string) error {
	return o.RenameUpstream(ctx, from, to)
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
