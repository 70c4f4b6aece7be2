package home

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"toolfunnel/internal/filelock"
	"toolfunnel/internal/problem"
)

// BundlesDir has a folder for each unpacked bundle.
const BundlesDir = "mcp/bundles"

// BundleGone is the problem of an entry whose unpacked bundle is missing, as in a clone of the home.
const BundleGone problem.Code = "bundle-gone"

// DataDir is the folder for what an upstream keeps beyond any one of its versions, and beyond its removal.
func (h *Home) DataDir(id string) string { return h.Path("mcp/data/" + url.QueryEscape(id) + ".files") }

// BundleDir is the folder of an upstream's unpacked bundle, or "". It is never one outside BundlesDir.
func (h *Home) BundleDir(u *Upstream) string {
	if u.Installed == nil || !filepath.IsLocal(u.Installed.Folder) || strings.ContainsAny(u.Installed.Folder, `/\.`) {
		return ""
	}
	return h.Path(BundlesDir + "/" + u.Installed.Folder)
}

// MissingBundle says that an upstream's bundle is gone, or is nil.
func (h *Home) MissingBundle(u *Upstream) error {
	if _, err := os.Stat(cmp.Or(h.BundleDir(u), h.Dir)); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	gone := problem.New(BundleGone, "its bundle's files are gone from %s, so you must install it again", h.BundleDir(u))
	if u.Installed.Registry == "" {
		return gone.WithAction(problem.Upgrade, u.ID, "--from", "FILE")
	}
	return gone.WithAction(problem.Upgrade, u.ID, "--to", u.Installed.Version)
}

// ErrUpgraded ends the start of a bundle's version that another has just replaced.
var ErrUpgraded = errors.New("it has just been upgraded")

func (h *Home) upgradeLock(id string) string { return h.Path("run/upgrade-" + Key(id) + ".lock") }

// Upgrading runs swap while no gateway can start the upstream, which would write to files that have been copied.
func (h *Home) Upgrading(ctx context.Context, id string, swap func() error) error {
	return filelock.With(ctx, h.upgradeLock(id), "the upstream "+id, swap)
}

// AwaitUpgrade is for the start of an upstream. It waits until Upgrading is done with it.
func (h *Home) AwaitUpgrade(ctx context.Context, u *Upstream) error {
	if h.BundleDir(u) == "" || !exists(h.upgradeLock(u.ID)) {
		return nil
	}
	if release, err := filelock.Take(ctx, h.upgradeLock(u.ID)); err == nil { // a read-only home has no upgrades
		release()
	}
	if now, err := h.Snapshot().Servers.Find(u.ID); err == nil && h.BundleDir(now) != h.BundleDir(u) {
		return ErrUpgraded
	}
	return ctx.Err()
}

// Installed says where an upstream came from, so that it can be upgraded. It holds none of the user's values.
type Installed struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Registry string `json:"registry,omitzero"` // its address; empty for a file
	Via      string `json:"via"`               // npm, pypi, oci, nuget, bundle or remote
	Package  string `json:"package,omitzero"`  // its name there, without a version; a remote's address
	Folder   string `json:"folder,omitzero"`   // in BundlesDir

	Pattern Pattern `json:"pattern,omitzero"`
}

// Pattern is an entry as it was installed, with {{KEY}} in place of each of the user's answers.
// Set beside the entry as it is now, it tells what is the user's from what is the publisher's.
type Pattern struct {
	Command  string   `json:"command,omitzero"`
	Launcher []string `json:"launcher,omitempty"` // the arguments up to the package
	Args     []string `json:"args,omitempty"`     // and those after it
	Env      Values   `json:"env,omitempty"`
	URL      string   `json:"url,omitzero"`
	Headers  Values   `json:"headers,omitempty"`
	Switches Values   `json:"switches,omitempty"` // the answers that show only as a flag being there or not
}
