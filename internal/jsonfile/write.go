package jsonfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// WriteAtomic replaces the file at path, so that a reader sees all of the old
// content or all of the new. It writes through symbolic links and keeps an
// existing file's permissions. New files and folders are private to the user.
func WriteAtomic(path string, data []byte) error {
	return WriteAtomicIf(path, data, func() error { return nil })
}

// WriteAtomicIf is WriteAtomic for a file whose other writers take no lock. It
// calls check at the last moment, and an error from it leaves the file alone.
func WriteAtomicIf(path string, data []byte, check func() error) error {
	target, err := followLinks(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	}
	temp, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".*.tmp")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	_, err = temp.Write(data)
	err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close())
	if err == nil {
		err = check()
	}
	if err == nil {
		err = rename(temp.Name(), target)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// followLinks resolves path even when the file that it ends at does not exist.
func followLinks(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil // not a link
		}
		if !filepath.IsAbs(target) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return "", fmt.Errorf("%s is part of a loop of symbolic links", path)
}

// rename retries for about a second on Windows, which refuses to replace a file
// while a reader or a virus scanner has it open.
func rename(from, to string) error {
	const accessDenied, sharingViolation = syscall.Errno(5), syscall.Errno(32)
	for delay := time.Millisecond; ; delay *= 2 {
		err := os.Rename(from, to)
		busy := runtime.GOOS == "windows" && (errors.Is(err, accessDenied) || errors.Is(err, sharingViolation))
		if !busy || delay > time.Second/2 {
			return err
		}
		time.Sleep(delay)
	}
}
