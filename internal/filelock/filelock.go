// Package filelock lets one process or goroutine at a time change something.
package filelock

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// waitTimeout outlasts another process's keychain prompt, or its refresh of a sign-in.
const waitTimeout = time.Minute

// Take waits for the lock in the file at path until ctx ends, and then returns the cause.
func Take(ctx context.Context, path string) (release func(), err error) {
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return func() { _ = lock.Close() }, nil
}

// With runs change while it holds the lock in the file at path. What names the thing locked, for an error.
func With(ctx context.Context, path, what string, change func() error) error {
	busy := fmt.Errorf("another process has held %s for %v: end it, and try again", path, waitTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, waitTimeout, busy)
	defer cancel()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("cannot lock %s for writing: %w", what, err)
	}
	release, err := Take(ctx, path)
	if err != nil {
		return fmt.Errorf("cannot lock %s for writing: %w", what, err)
	}
	defer release()
	return change()
}
