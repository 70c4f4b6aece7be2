package audit

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"iter"
	"os"
	"slices"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
)

const (
	readBlockBytes = 256 << 10
	followInterval = 200 * time.Millisecond
)

// newestLines yields the lines of the log at path and of its rotated files, newest
// first, reading only as far as it is asked to.
func newestLines(path string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, file := range filesOf(path) {
			if !linesBackward(file, yield) {
				return
			}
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

// Tail returns the last count records, oldest first. Damaged lines are skipped.
func Tail(path string, count int) []rawjson.Object {
	records := []rawjson.Object{}
	for line := range newestLines(path) {
		if len(records) >= count {
			break
		}
		if record := rawjson.Members(line); record != nil {
			records = append(records, record)
		}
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
	var read cursor
	for _, file := range filesOf(path) {
		if info, err := os.Stat(file); err == nil {
			read = append(read, &position{info, info.Size()})
		}
	}
	for chans.Sleep(ctx, followInterval) == nil {
		read.advance(ctx, path, func(line []byte) {
			if record := rawjson.Members(line); record != nil {
				each(record)
			}
		})
	}
}

// cursor is how far each file of a log has been read. It knows a file under any name, and so follows a rotation.
type cursor []*position

type position struct {
	file   os.FileInfo
	offset int64
}

// advance gives each whole line that has not been read yet, oldest first. It reports
// whether all that was read before is still in the log.
func (c *cursor) advance(ctx context.Context, path string, each func(line []byte)) (isIntact bool) {
	missing := len(*c)
	for _, name := range slices.Backward(filesOf(path)) {
		file, err := os.Open(name)
		if err != nil {
			continue
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			continue
		}
		read := &position{file: info}
		switch at := slices.IndexFunc(*c, func(p *position) bool { return os.SameFile(p.file, info) }); {
		case at < 0:
			*c = append(*c, read)
		case info.Size() < (*c)[at].offset: // it has been emptied
			(*c)[at] = read
		default:
			read = (*c)[at]
			missing--
		}
		lines := bufio.NewReader(io.NewSectionReader(file, read.offset, info.Size()-read.offset))
		for line, err := lines.ReadBytes('\n'); err == nil && ctx.Err() == nil; line, err = lines.ReadBytes('\n') {
			read.offset += int64(len(line))
			each(line)
		}
	}
	return missing == 0
}
