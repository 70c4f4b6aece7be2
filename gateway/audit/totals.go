package audit

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"sync"
)

// Totals counts the calls of a whole log. Asked again, it reads only what has been appended.
type Totals struct {
	mu     sync.Mutex // guards the fields below
	filter Filter
	tally  Tally
	read   []counted
}

// counted is how much of a file is in the tally.
type counted struct {
	info os.FileInfo
	end  int64
}

// Chart covers every call that the filter picks from the log at path and its rotated files.
func (t *Totals) Chart(ctx context.Context, path string, filter Filter) (Chart, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	files, now := openAll(path)
	for _, file := range files {
		defer file.Close()
	}
	isOutdated := func(old counted) bool {
		return !slices.ContainsFunc(now, func(c counted) bool { return os.SameFile(c.info, old.info) && c.end >= old.end })
	}
	if filter != t.filter || slices.ContainsFunc(t.read, isOutdated) {
		t.filter = filter
		t.tally = Tally{}
		t.read = nil
	}
	for i, file := range files {
		var start int64
		if at := slices.IndexFunc(t.read, func(old counted) bool { return os.SameFile(now[i].info, old.info) }); at >= 0 {
			start = t.read[at].end
		}
		now[i].end = t.count(ctx, file, start, now[i].end)
	}
	t.read = now
	if ctx.Err() != nil {
		t.tally = Tally{}
		t.read = nil
	}
	return t.tally.Chart(), ctx.Err()
}

func openAll(path string) (files []*os.File, sizes []counted) {
	for age := range keptFiles + 1 {
		name := path
		if age > 0 {
			name = older(path, age)
		}
		file, err := os.Open(name)
		if err != nil {
			continue
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			files = append(files, file)
			sizes = append(sizes, counted{info, info.Size()})
		} else {
			file.Close()
		}
	}
	return files, sizes
}

// count tallies the lines between two offsets, and returns where the last whole one ends.
func (t *Totals) count(ctx context.Context, file io.ReaderAt, start, end int64) int64 {
	lines := bufio.NewReaderSize(io.NewSectionReader(file, start, end-start), readBlockBytes)
	prefilter := newPrefilter(t.filter)
	var denial []byte // the line before, if it was one
	for ctx.Err() == nil {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		start += int64(len(line))
		if !bytes.Contains(line, gateMark) && prefilter.passes(line, denial) {
			if entry, whole := entryOf(line, denial); whole && t.filter.Has(entry) {
				t.tally.Add(entry)
			}
		}
		denial = nil
		if bytes.Contains(line, denialMark) {
			denial = line
		}
	}
	return start
}
