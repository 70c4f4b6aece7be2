package home

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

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
