package ops

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
)

// ResetFile starts a config file afresh. It returns where the old one is kept, or "" if there was none.
func (o Ops) ResetFile(ctx context.Context, name string) (backup string, err error) {
	files := o.Home.Snapshot().ConfigFiles()
	var known []string
	for _, file := range files {
		known = append(known, filepath.Base(file))
	}
	at := slices.Index(known, filepath.Base(name))
	if at < 0 {
		return "", problem.New(problem.NotFound, "there is no config file %q", name).
			WithCure("use one of %s", strings.Join(known, ", "))
	}
	backup = backupName(o.Home.Path(files[at]))
	if o.DryRun {
		return backup, nil
	}
	if err := o.Home.Reset(ctx, files[at], backup); err != nil {
		return "", err
	}
	o.audit("file_reset", "id", known[at])
	if home.StampOf(backup) == (home.Stamp{}) {
		return "", nil
	}
	return backup, nil
}
