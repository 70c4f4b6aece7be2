// Package audit is the activity log: one JSON object on each line, appended by
// every gateway on a home. It never holds a tool's arguments or output.
package audit

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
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

var appending sync.Mutex

// appendLine opens the file each time, and so follows a rotation or a deletion by anyone.
// One write in append mode is never interleaved with another.
func appendLine(path string, line []byte) error {
	appending.Lock()
	defer appending.Unlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	written, writeErr := file.Write(line)
	info, err := file.Stat()
	file.Close() // Windows cannot rename an open file
	switch {
	case err != nil:
	case writeErr != nil && written > 0: // a full disk must not leave half a line
		err = os.Truncate(path, info.Size()-int64(written))
	case info.Size() >= RotateAtBytes:
		rotate(path)
	}
	return errors.Join(writeErr, err)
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

// filesOf names the log at path and its rotated files, newest first. Some may not exist.
func filesOf(path string) []string {
	files := []string{path}
	for age := 1; age <= keptFiles; age++ {
		files = append(files, older(path, age))
	}
	return files
}
