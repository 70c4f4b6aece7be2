package home

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// MaxFileBytes is the size limit of each config file.
const MaxFileBytes = 64 << 20

// FileError says why a config file cannot be used, and where.
type FileError struct {
	Path string
	Err  error
	// HasCopy is set if an earlier, good version of the file is in force meanwhile.
	HasCopy bool
}

func (e *FileError) Error() string {
	return fmt.Sprintf("%s: %v. Correct the file; nothing in it has been changed", e.Path, e.Err)
}

func (e *FileError) Unwrap() error { return e.Err }

// Stamp tells versions of a file apart without reading it. A missing file has the zero Stamp.
type Stamp struct {
	modified, changed, size int64
	id                      uint64 //nolint:unused,nolintlint // a stat gives none on Windows
}

// settled reports whether any later write must give another stamp. File times
// move in ticks: milliseconds on most file systems, up to two seconds on some.
func (s Stamp) settled() bool {
	tick := 20 * time.Millisecond
	if s.modified%int64(10*time.Millisecond) == 0 {
		tick = 2100 * time.Millisecond
	}
	return time.Since(time.Unix(0, max(s.modified, s.changed))).Abs() > tick
}

// Some editors save by moving the old file away first. Its absence is believed after this long.
const saveGap = 25 * time.Millisecond

// watched is the last good content of one file.
type watched[T any] struct {
	path  string
	parse func(plainJSON []byte) (T, error)
	value T
	err   *FileError

	good, settled bool
	stamp         Stamp
	data          []byte
}

func (w *watched[T]) bind(path string, parse func([]byte) (T, error)) {
	*w = watched[T]{path: path, parse: parse}
}

// refresh reads the file again if it may have changed, and reports whether it has.
func (w *watched[T]) refresh() bool {
	stamp := StampOf(w.path)
	if w.settled && stamp == w.stamp {
		return false
	}
	if stamp == (Stamp{}) && w.stamp != stamp {
		time.Sleep(saveGap)
		stamp = StampOf(w.path)
	}
	w.stamp = stamp
	w.settled = stamp.settled()
	data, err := readConfig(w.path)
	if err != nil {
		w.settled = false // a passing fault leaves the stamp as it is
		if w.err != nil && w.err.Err.Error() == err.Error() {
			return false
		}
	} else if w.data != nil && bytes.Equal(data, w.data) {
		return false
	}
	w.data = data
	w.err = nil
	var value T
	if err == nil {
		value, err = decode(data, w.parse)
	}
	if err != nil {
		w.err = &FileError{Path: w.path, Err: err, HasCopy: w.good}
		if w.good {
			slog.Warn("keeping the last good copy of a broken file", "file", w.path, "cause", err)
		}
		return true
	}
	w.value = value
	w.good = true
	return true
}

// readConfig gives a missing file's seed in its place. The data is never nil without an error.
func readConfig(path string) ([]byte, error) {
	if StampOf(path).size > MaxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxFileBytes>>20)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return seedFor(path), nil
	}
	return data, err
}

func decode[T any](data []byte, parse func([]byte) (T, error)) (value T, err error) {
	if len(bytes.TrimSpace(data)) == 0 {
		// A save in progress or a full disk leaves this, and it must not read as "no policy".
		return value, errors.New("line 1, column 1: it is empty; delete it to get the defaults")
	}
	plain, err := jsonfile.Standard(data)
	if err != nil {
		return value, err
	}
	value, err = parse(plain)
	if mismatch, ok := errors.AsType[*rawjson.TypeError](err); ok {
		line, column := jsonfile.Position(data, min(mismatch.Offset, len(data)))
		err = &jsonfile.SyntaxError{Line: line, Column: column, Reason: mismatch.Error()}
	}
	return value, err
}
