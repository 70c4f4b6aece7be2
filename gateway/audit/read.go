package audit

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"toolfunnel/internal/rawjson"
)

const (
	readBlockBytes = 256 << 10
	followInterval = 200 * time.Millisecond
)

// Newest yields the records of the log at path and of its rotated files, newest
// first, reading only as far as it is asked to. Damaged lines are skipped.
func Newest(path string) func(yield func(rawjson.Object) bool) {
	return func(yield func(rawjson.Object) bool) {
		for line := range NewestLines(path) {
			if record := rawjson.Members(line); record != nil && !yield(record) {
				return
			}
		}
	}
}

// NewestLines is Newest without parsing, for a caller that skips most lines.
func NewestLines(path string) func(yield func([]byte) bool) {
	return func(yield func([]byte) bool) {
		more := linesBackward(path, yield)
		for age := 1; more && age <= keptFiles; age++ {
			more = linesBackward(older(path, age), yield)
		}
	}
}

func linesBackward(path string, yield func([]byte) bool) (more bool) {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	var rest []byte // the end of a line that starts in an earlier block
	for end > 0 {
		size := min(end, readBlockBytes)
		end -= size
		block := make([]byte, size, int(size)+len(rest))
		if _, err := file.ReadAt(block, end); err != nil {
			return true
		}
		rest = append(block, rest[:min(len(rest), readBlockBytes)]...)
		for at := bytes.LastIndexByte(rest, '\n'); at >= 0; at = bytes.LastIndexByte(rest, '\n') {
			if line := rest[at+1:]; len(line) > 0 && !yield(line) {
				return false
			}
			rest = rest[:at]
		}
	}
	return len(rest) == 0 || yield(rest)
}

// Tail returns the last count records, oldest first.
func Tail(path string, count int) []rawjson.Object {
	records := []rawjson.Object{}
	for record := range Newest(path) {
		if len(records) >= count {
			break
		}
		records = append(records, record)
	}
	slices.Reverse(records)
	return records
}

// Count is the number of records in the current file.
func Count(path string) (count int) {
	linesBackward(path, func(line []byte) bool {
		if rawjson.Check(line) == nil {
			count++
		}
		return true
	})
	return count
}

// Follow calls each for every record appended from now on, across rotations, until ctx ends.
func Follow(ctx context.Context, path string, each func(rawjson.Object)) {
	var offset int64
	last, err := os.Stat(path)
	if err == nil {
		offset = last.Size()
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followInterval):
		}
		current, err := os.Stat(path)
		if err != nil {
			continue
		}
		if last != nil && (!os.SameFile(last, current) || current.Size() < offset) {
			if rotated, err := os.Stat(older(path, 1)); err == nil && os.SameFile(last, rotated) {
				readFrom(older(path, 1), offset, each)
			}
			offset = 0
		}
		last = current
		offset = readFrom(path, offset, each)
	}
}

// readFrom reads whole lines from offset, and returns where it stopped.
func readFrom(path string, offset int64, each func(rawjson.Object)) int64 {
	file, err := os.Open(path)
	if err != nil {
		return offset
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, offset, 1<<62))
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return offset
		}
		offset += int64(len(line))
		if record := rawjson.Members(line); record != nil {
			each(record)
		}
	}
}
