package home

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"toolfunnel/gateway/auth"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// seenDir has an empty file for each config file that the home has had. One that
// then goes missing must not read as "no policy", in this gateway or a later one.
const seenDir = ".seen"

// Missing is the problem of a config file that has gone, or is empty.
const Missing problem.Code = "missing"

func missingError(path, how string) error {
	return problem.New(Missing, "it is %s", how).
		WithCure("put it back").WithAction(problem.ResetFile, filepath.Base(path))
}

func (h *Home) seenMarker(path string) string {
	name := filepath.Base(path)
	if !paths.Within(h.Dir, path) { // the hooks' state can lie anywhere
		name += fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(path)))
	}
	return filepath.Join(h.Dir, seenDir, name)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// isDangling reports whether a missing file, or its folder, is a link.
func isDangling(path string) bool {
	folder := filepath.Dir(path)
	return exists(path) && StampOf(path) == Stamp{} || exists(folder) && StampOf(folder) == Stamp{}
}

// markSeen is best effort: a home that cannot be written loses no file either.
func markSeen(marker string) {
	if !exists(marker) {
		_ = os.Mkdir(filepath.Dir(marker), 0o700)
		_ = os.WriteFile(marker, nil, 0o600)
	}
}

// SnapshotFiles lists the files that a snapshot is read from.
func (s *Snapshot) SnapshotFiles() []string {
	return []string{SettingsFile, RegisterFile, ToolStateFile, ServersFile, ManifestFile, s.HookStateFile(), LogFile}
}

// ConfigFiles lists those, and the HTTP server's.
func (s *Snapshot) ConfigFiles() []string {
	return append(s.SnapshotFiles(), AuthFile, auth.TokensFile)
}

// Reset gives a config file the content that it has in a new home. Whatever was there is kept under the name backup.
func (h *Home) Reset(ctx context.Context, name, backup string) error {
	path := h.Path(name)
	return h.Locked(ctx, func() error {
		if err := os.Rename(path, backup); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return jsonfile.WriteAtomic(path, seedFor(path))
	})
}
