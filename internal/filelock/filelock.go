// Package filelock lets one process or goroutine at a time change something.
package filelock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// patience outlasts another process's keychain prompt, or its refresh of a sign-in.
const patience = time.Minute

// With runs change while it holds the lock in the file at path. What names the thing locked, for an error.
func With(ctx context.Context, path, what string, change func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(path)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		_, err = lock.TryLockContext(ctx, 5*time.Millisecond)
	}
	if err != nil {
		return fmt.Errorf("cannot lock %s for writing: %w", what, err)
	}
	defer lock.Close()
	return change()
}
