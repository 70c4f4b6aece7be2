package home

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"toolfunnel/hooks"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/tools"
)

//go:embed seed
var seeds embed.FS

// seedFor is what a missing file stands for.
func seedFor(path string) []byte {
	if data, err := seeds.ReadFile("seed/" + filepath.Base(path)); err == nil {
		return data
	}
	return []byte("{}\n")
}

// SeedRule returns one of the rules of a fresh home, for adding to an older one.
func SeedRule(id string) (hooks.Spec, bool) {
	manifest, _ := hooks.ParseManifest(seedFor(ManifestFile)) // ours, and tested
	if at := slices.IndexFunc(manifest.Specs, func(s hooks.Spec) bool { return s.ID == id }); at >= 0 {
		return manifest.Specs[at], true
	}
	return hooks.Spec{}, false
}

// seed writes into a new home the files that people are meant to find and edit.
// A home that cannot be written works all the same, from the seeds in memory.
func (h *Home) seed() {
	files := []string{RegisterFile, ManifestFile, ServersFile}
	missing := func(name string) bool { return !exists(h.Path(name)) && !exists(h.seenMarker(h.Path(name))) }
	if !slices.ContainsFunc(files, missing) {
		return
	}
	if exists(h.Path(lockFile)) && exists(h.Path(tools.ScriptsDir)) { // seeded before it had a seenDir
		for _, name := range files {
			markSeen(h.seenMarker(h.Path(name)))
		}
		return
	}
	err := h.Locked(context.Background(), func() (err error) {
		for _, name := range files {
			if missing(name) {
				err = errors.Join(err, jsonfile.WriteAtomic(h.Path(name), seedFor(name)))
			}
		}
		return errors.Join(err, os.MkdirAll(h.Path(tools.ScriptsDir), 0o700), os.MkdirAll(h.Path("hooks/scripts"), 0o700))
	})
	if err != nil {
		slog.Warn("could not write the default files; using them from memory", "cause", err)
	}
}
