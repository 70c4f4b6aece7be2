package home

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/hooks"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/layout"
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

// SeedTools returns the built-in tools of a fresh home, for restoring one that was removed.
func SeedTools() tools.Register {
	register, _ := tools.ParseRegister(seedFor(RegisterFile)) // ours, and tested
	return register
}

// SeedRules returns the rules of a fresh home, for offering those that an older one lacks.
func SeedRules() []hooks.Spec {
	manifest, _ := hooks.ParseManifest(seedFor(ManifestFile)) // ours, and tested
	return manifest.Specs
}

// SeedRule returns one of them.
func SeedRule(id string) (hooks.Spec, bool) {
	for _, spec := range SeedRules() {
		if spec.ID == id {
			return spec, true
		}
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

// IgnoreFile keeps what is private or local out of git.
const IgnoreFile = ".gitignore"

// ignoreHeading shows that the file has had our lines, so that the user's edits of them stay.
const ignoreHeading = "# ToolFunnel: private, or of this computer alone"

// clutter is left out wherever it lies.
var clutter = []string{"*.bak", ".*.tmp", "*.log.jsonl*", "__pycache__/", "node_modules/"}

// seedIgnoreFile adds our lines to whatever is there. A home that cannot be written gains no such files either.
func (h *Home) seedIgnoreFile() {
	own, err := os.ReadFile(h.Path(IgnoreFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) || bytes.Contains(own, []byte(ignoreHeading)) {
		return
	}
	if len(own) > 0 {
		own = append(own, '\n')
	}
	lines := slices.Concat([]string{ignoreHeading}, layout.Ignored(), clutter)
	_ = jsonfile.WriteAtomic(h.Path(IgnoreFile), append(own, strings.Join(lines, "\n")+"\n"...))
}
