package home

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"time"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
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
	if problem.Is(e.Err, Missing) {
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s: %v. Correct the file; nothing in it has been changed", e.Path, e.Err)
}

func (e *FileError) Unwrap() error { return e.Err }

// Stamp tells versions of a file apart without reading it. A missing file has the zero Stamp.
type Stamp struct {
	modified, changed, size int64
	id                      uint64 //nolint:unused,nolintlint // a stat gives none on Windows
}

// Settled reports whether any later write must give another stamp. File times
// move in ticks: milliseconds on most file systems, up to two seconds on some.
func (s Stamp) Settled() bool {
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

	// marker, if set, is the file in seenDir that says that this one has existed.
	marker        string
	existed       bool
	good, settled bool
	stamp         Stamp
	data          []byte
}

func (w *watched[T]) bind(path string, parse func([]byte) (T, error)) {
	*w = watched[T]{path: path, parse: parse}
}

// bindPolicy is bind for a file whose loss would loosen something.
func (w *watched[T]) bindPolicy(h *Home, name string, parse func([]byte) (T, error)) {
	w.bind(h.Path(name), parse)
	w.marker = h.seenMarker(w.path)
}

// current is the last good content, with the fault of the file as it is now. The mutex is the one that guards w.
func (w *watched[T]) current(mu *sync.Mutex) (T, error) {
	mu.Lock()
	defer mu.Unlock()
	w.refresh()
	if w.err != nil {
		return w.value, w.err
	}
	return w.value, nil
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
	w.settled = stamp.Settled()
	data, err := w.read()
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

// read gives the seed in place of a file that has never been there. The data is never nil without an error.
func (w *watched[T]) read() ([]byte, error) {
	if w.stamp.size > MaxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxFileBytes>>20)
	}
	data, err := os.ReadFile(w.path)
	isMissing := errors.Is(err, fs.ErrNotExist)
	switch {
	case isMissing && isDangling(w.path):
		return nil, missingError(w.path, "behind a link that leads nowhere")
	case isMissing && w.marker != "" && (w.existed || exists(w.marker)):
		return nil, missingError(w.path, "gone")
	case isMissing:
		return seedFor(w.path), nil
	case err != nil:
		return nil, err
	}
	if w.marker != "" {
		w.existed = true
		markSeen(w.marker)
	}
	if len(bytes.TrimSpace(data)) == 0 { // a save in progress or a full disk leaves this
		return nil, missingError(w.path, "empty")
	}
	return data, nil
}

func decode[T any](data []byte, parse func([]byte) (T, error)) (value T, err error) {
	plain, err := jsonfile.Standard(data)
	if err != nil {
		return value, err
	}
	if rawjson.Value(plain).Kind() == '{' {
		value, err = parse(plain)
	} else {
		err = &rawjson.TypeError{Want: "an object"}
	}
	if mismatch, ok := errors.AsType[*rawjson.TypeError](err); ok {
		line, column := jsonfile.Position(data, min(mismatch.Offset, len(data)))
		err = &jsonfile.SyntaxError{Line: line, Column: column, Reason: mismatch.Error()}
	}
	return value, err
}
