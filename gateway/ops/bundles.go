package ops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry/bundle"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/filelock"
	"toolfunnel/internal/jsonfile"
)

// trialFolder, in home.BundlesDir, is where a new version is tried. Folders that start with a dot belong to no entry.
const trialFolder = ".trial"

func (o Ops) bundlePath(folder string) string { return o.Home.Path(home.BundlesDir + "/" + folder) }

// withBundles runs one install of a bundle at a time, and first clears up after any that was killed.
func (o Ops) withBundles(ctx context.Context, way *recipe.Way, install func() error) error {
	if way.Bundle == nil || o.DryRun {
		return install()
	}
	return filelock.With(ctx, o.Home.Path("run/bundles.lock"), "the bundles", func() error {
		entries, _ := os.ReadDir(o.Home.Path(home.BundlesDir)) // there is none before the first
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				o.discardBundle(entry.Name())
			}
		}
		return install()
	})
}

// freeFolder gives each install a folder of its own, since a server keeps its files there.
func (o Ops) freeFolder(way *recipe.Way) string {
	if way.Bundle == nil {
		return ""
	}
	return FreeName(way.Folder, func(folder string) bool {
		_, err := os.Lstat(o.bundlePath(folder))
		return err == nil
	})
}

// ownFilesDir is where an order's server has its files now: in the version that runs, or else where they were kept.
func (o Ops) ownFilesDir(order recipe.Order) string {
	if order.Replaces != nil {
		if dir := o.Home.BundleDir(order.Replaces); dir != "" && o.Home.MissingBundle(order.Replaces) == nil {
			return dir
		}
	}
	return o.keptDir(order.ID, order.Offer.Name)
}

// keptDir is apart for each server, so that a stranger's that gets the same id gets none of the files.
func (o Ops) keptDir(id, server string) string {
	return filepath.Join(o.Home.DataDir(id), recipe.ShortName(server)+"-"+home.Key(server)[:8])
}

// unpack makes an order's folder, with a copy of the files that its server has written.
func (o Ops) unpack(ctx context.Context, order recipe.Order) error {
	if order.Way.Bundle == nil || o.DryRun {
		return nil
	}
	from, dir := o.ownFilesDir(order), o.bundlePath(order.Folder)
	if err := order.Way.Bundle.Unpack(ctx, dir, order.Way.Programs); err != nil {
		return err
	}
	replaced, err := bundle.CarryOver(from, dir)
	if err != nil {
		return fmt.Errorf("the files that %s has written cannot be copied: %w", order.ID, err)
	}
	if len(replaced) > 0 {
		o.note("Its own version of %s stays, in place of the bundle's.", strings.Join(replaced, ", "))
	}
	return nil
}

// discardBundle removes a folder that no entry has ever used.
func (o Ops) discardBundle(folder string) {
	if folder != "" && !o.DryRun {
		_ = os.RemoveAll(o.bundlePath(folder)) // what stays only takes space
		_ = os.Remove(o.Home.Path(home.BundlesDir))
	}
}

// isBundleShared reports whether another upstream runs from an entry's folder, as one that was copied by hand does.
func (o Ops) isBundleShared(gone *home.Upstream) bool {
	dir := home.BundlesDir + "/" + gone.Installed.Folder
	namesDir := func(text string) bool { return strings.Contains(filepath.ToSlash(text)+"/", dir+"/") }
	return slices.ContainsFunc(o.Home.Snapshot().Servers.Upstreams, func(u *home.Upstream) bool {
		return slices.ContainsFunc(u.Texts(), namesDir) && (!o.DryRun || u.ID != gone.ID)
	})
}

// releaseBundle removes the code of an entry that has gone or been replaced. It returns where the server's own files
// are kept, if it had any. They are moved and not copied, so what a process that is still ending writes is kept too.
func (o Ops) releaseBundle(gone *home.Upstream) (kept string) {
	dir := o.Home.BundleDir(gone)
	if dir == "" || o.Home.Snapshot().Unread(home.ServersFile) != nil || o.isBundleShared(gone) {
		return ""
	}
	own, err := bundle.OwnFiles(dir)
	if err == nil && len(own) == 0 {
		o.discardBundle(gone.Installed.Folder)
		return ""
	}
	kept = o.keptDir(gone.ID, gone.Installed.Name)
	if o.DryRun {
		return kept
	}
	if err := o.moveToData(dir, kept); err != nil {
		return dir
	}
	bundle.Strip(kept)
	_ = os.Remove(filepath.Dir(dir)) // only if it is empty
	return kept
}

// moveToData replaces what was kept before, which the folder at dir has taken over and gone on from.
func (o Ops) moveToData(dir, kept string) error {
	if err := jsonfile.WriteAtomic(filepath.Join(filepath.Dir(kept), ".gitignore"), []byte("*\n")); err != nil {
		return err
	}
	if err := os.RemoveAll(kept); err != nil {
		return err
	}
	return jsonfile.Rename(dir, kept)
}

// KeptFiles is the folder that holds what an upstream has left behind, or "" if there is none.
func (o Ops) KeptFiles(id string) string {
	if _, err := os.Stat(o.Home.DataDir(id)); err != nil {
		return ""
	}
	return o.Home.DataDir(id)
}

// DeleteFiles deletes what an upstream that has been removed had written.
func (o Ops) DeleteFiles(ctx context.Context, id string) error {
	return o.apply(ctx, func(tx *change) error {
		tx.Use(home.ServersFile)
		if tx.Servers.Index(id) >= 0 {
			return fmt.Errorf("%s still uses its files: remove it first", id)
		}
		if o.DryRun {
			return nil
		}
		defer os.Remove(filepath.Dir(o.Home.DataDir(id))) // only if it is empty
		return os.RemoveAll(o.Home.DataDir(id))
	}, "mcp_state", "id", id, "action", "delete-files")
}
