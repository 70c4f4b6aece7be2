package jsonfile

import (
	"cmp"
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
func WriteAtomic(path string, data []byte) error { return Replacement{}.Write(path, data) }

// Replacement is WriteAtomic for a file that belongs to another program.
type Replacement struct {
	// Check is called at the last moment, and an error from it leaves the file alone.
	Check func() error
	// Staging is a folder of ours for the new file, so that a kill leaves nothing beside the old one.
	Staging string
}

// Write keeps the file's owner too. A file with hard links is written in place, since a rename would part them.
func (r Replacement) Write(path string, data []byte) error {
	target, err := followLinks(path)
	if err != nil {
		return err
	}
	if err := MakeFolder(filepath.Dir(target)); err != nil {
		return err
	}
	err = r.write(target, cmp.Or(r.Staging, filepath.Dir(target)), data)
	if _, renameFailed := errors.AsType[*os.LinkError](err); renameFailed && r.Staging != "" {
		err = r.write(target, filepath.Dir(target), data) // it is on another volume
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func (r Replacement) write(target, staging string, data []byte) error {
	mode := fs.FileMode(0o600)
	old, err := os.Stat(target)
	existed := err == nil
	if existed {
		mode = old.Mode().Perm()
	} else {
		old, err = os.Stat(filepath.Dir(target)) // for its owner
	}
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(staging, "."+filepath.Base(target)+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name()) // fails once it has been renamed
	_, err = temp.Write(data)
	giveToOwnerOf(temp.Name(), old)
	err = errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close())
	if err == nil && r.Check != nil {
		err = r.Check()
	}
	switch {
	case err != nil:
		return err
	case existed && r.Staging != "" && hasHardLinks(target, old):
		return overwrite(target, data)
	}
	return Rename(temp.Name(), target)
}

// overwrite never leaves the file empty, which its program might take for a fresh one.
func overwrite(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Truncate(int64(len(data))), file.Sync(), file.Close())
}

// MakeFolder is os.MkdirAll for private folders. Under sudo they go to the owner of the folder above.
func MakeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := MakeFolder(parent); err != nil {
			return err
		}
		defer GiveToFolderOwner(path)
	}
	return os.MkdirAll(path, 0o700)
}

// GiveToFolderOwner keeps something that was just made under sudo from being root's.
func GiveToFolderOwner(path string) {
	if folder, err := os.Stat(filepath.Dir(path)); err == nil {
		giveToOwnerOf(path, folder)
	}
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

// Rename is os.Rename, but retries for about a second on Windows, which refuses
// while a reader or a virus scanner has the file, or one in the folder, open.
func Rename(from, to string) error {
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
