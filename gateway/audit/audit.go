// Package audit is the activity log: one JSON object on each line, appended by
// every gateway on a home. It never holds a tool's arguments or output.
package audit

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
)

// A full log becomes NAME.1, and that NAME.2, and so on.
const (
	RotateAtBytes = 10 << 20
	keptFiles     = 5
)

var warnOnce sync.Once

// Write appends a record of the given type, if the snapshot has the log on.
// Fields are names and values in turn. A failure never reaches the caller.
func Write(snapshot *home.Snapshot, kind string, fields ...any) {
	if !snapshot.Log.Enabled {
		return
	}
	record := append(rawjson.Of("ts", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), "type", kind),
		rawjson.Of(fields...)...)
	if err := appendLine(snapshot.LogPath(), append(record.Value(), '\n')); err != nil {
		warnOnce.Do(func() { slog.Warn("the audit log cannot be written; calls go on", "cause", err) })
	}
}

// The file stays open for this long after its first record, which serves a burst.
const openFor = time.Second

// current is the open log, if there is one.
var current struct {
	sync.Mutex
	file *os.File
	info os.FileInfo
}

// appendLine follows a rotation or a deletion by anyone. One write in append mode is never interleaved with another.
func appendLine(path string, line []byte) error {
	current.Lock()
	defer current.Unlock()
	info, err := os.Stat(path)
	if err != nil || current.file == nil || !os.SameFile(info, current.info) {
		info, err = openLocked(path)
		if err != nil {
			return err
		}
	}
	written, err := current.file.Write(line)
	if err != nil && written > 0 { // a full disk must not leave half a line
		if now, statErr := current.file.Stat(); statErr == nil {
			err = errors.Join(err, os.Truncate(path, now.Size()-int64(written)))
		}
	}
	full := info.Size() >= RotateAtBytes
	if full || runtime.GOOS == "windows" { // where an open file cannot be renamed
		closeLocked()
	}
	if full {
		rotate(path)
	}
	return err
}

func openLocked(path string) (info os.FileInfo, err error) {
	closeLocked()
	err = os.MkdirAll(filepath.Dir(path), 0o700)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	current.file = file
	time.AfterFunc(openFor, func() {
		current.Lock()
		defer current.Unlock()
		if current.file == file {
			closeLocked()
		}
	})
	current.info, err = file.Stat()
	return current.info, err
}

func closeLocked() {
	if current.file != nil {
		current.file.Close()
		current.file = nil
	}
}

// rotate gives up quietly if another process is at it, or on Windows has the file open. The next record tries again.
func rotate(path string) {
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	if locked, _ := lock.TryLock(); !locked {
		return
	}
	defer lock.Close()
	if info, err := os.Stat(path); err != nil || info.Size() < RotateAtBytes {
		return
	}
	// Moving the live file first means that a refusal costs no older one.
	if _, err := os.Stat(older(path, 0)); err != nil && os.Rename(path, older(path, 0)) != nil {
		return
	}
	for age := keptFiles - 1; age >= 0; age-- {
		_ = os.Rename(older(path, age), older(path, age+1)) // the older ones may not exist yet
	}
}

func older(path string, age int) string { return path + "." + strconv.Itoa(age) }
