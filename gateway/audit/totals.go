package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"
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

// count shares the lines between two offsets among the processors, and returns where the last whole one ends.
func (t *Totals) count(ctx context.Context, file io.ReaderAt, start, end int64) int64 {
	parts := min(int64(runtime.GOMAXPROCS(0)), (end-start)/readBlockBytes+1)
	counters := make([]counter, parts)
	var group sync.WaitGroup
	for i := range parts {
		group.Go(func() {
			c := &counters[i]
			*c = counter{filter: t.filter, prefilter: newPrefilter(t.filter)}
			c.run(ctx, file, start+(end-start)*i/parts, start+(end-start)*(i+1)/parts, start, end)
		})
	}
	group.Wait()
	for i := range counters {
		t.tally.merge(&counters[i].tally)
		start = max(start, counters[i].reached)
	}
	return start
}

// counter tallies one part of a file.
type counter struct {
	filter    Filter
	prefilter *prefilter
	tally     Tally
	reached   int64

	denial []byte // the line before, if it was one
	second []byte // the latest time stamp, to the second
	unixMs int64  // of second
}

// run counts the lines that start from one offset up to another. Whole lines lie between start and end.
func (c *counter) run(ctx context.Context, file io.ReaderAt, from, to, start, end int64) {
	const leadIn = 4 << 10 // for the start of a line, and the denial before it
	at := max(start, from-leadIn)
	lines := bufio.NewReaderSize(io.NewSectionReader(file, at, end-at), readBlockBytes)
	for n := 0; at < to && (n%4096 != 0 || ctx.Err() == nil); n++ {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		c.take(line, at >= from)
		at += int64(len(line))
		c.reached = at
	}
}

// The start of a record as we write it. The zeros vary.
const (
	stampEnd = len(`{"ts":"0000-00-00T00:00:00`)
	typeAt   = len(`{"ts":"0000-00-00T00:00:00.000Z",`)
)

var (
	callMark     = []byte(`"type":"tool"`)
	ranMark      = []byte(`"ok":true,"blocked":false,`)
	durationMark = []byte(`"durationMs":`)
)

func (c *counter) take(line []byte, counts bool) {
	denial := c.denial
	c.denial = c.denial[:0]
	rest := line[min(typeAt, len(line)):]
	if bytes.HasPrefix(rest, gateMark) {
		if c.filter.Text != "" && bytes.Contains(rest, denialMark) {
			c.denial = append(c.denial, line...)
		}
		return
	}
	if !counts || !c.prefilter.passes(line, denial) {
		return
	}
	entry, whole := Entry{}, false
	if c.filter.Text == "" && cmp.Or(c.filter.Outcome, Denied) == Denied && bytes.HasPrefix(rest, callMark) {
		entry, whole = c.figuresOf(line)
	}
	if !whole && bytes.Contains(line, []byte(`"tool"`)) {
		entry, whole = entryOf(line, denial)
	}
	if whole && c.filter.Has(entry) {
		c.tally.Add(entry)
	}
}

// figuresOf reads what a Tally needs from a call that ran or was denied, several times faster than decoding it.
func (c *counter) figuresOf(line []byte) (e Entry, whole bool) {
	if !bytes.HasSuffix(line, []byte("}\n")) || bytes.IndexByte(line[1:], '{') >= 0 { // a torn line may run into the next
		return e, false
	}
	if stamp := line[len(`{"ts":"`):stampEnd]; !bytes.Equal(stamp, c.second) {
		when, _ := time.Parse(time.RFC3339, string(stamp)+"Z")
		c.second = append(c.second[:0], stamp...)
		c.unixMs = when.UnixMilli()
	}
	e = Entry{Time: c.unixMs, Kind: CallKind, Outcome: Ran}
	at := bytes.Index(line[typeAt:], ranMark[1:]) // a quote first would stop the search at every field
	switch {
	case at < 0:
		e.Outcome = Denied
		return e, bytes.Contains(line, blockedMark)
	case line[typeAt+at-1] != '"' || bytes.HasSuffix(line, []byte("true}\n")): // it may have been approved
		return e, false
	}
	if _, number, found := bytes.Cut(line[typeAt+at+len(ranMark)-1:], durationMark); found {
		e.DurationMs, _ = strconv.ParseFloat(string(number[:max(bytes.IndexAny(number, ",}"), 0)]), 64)
	}
	return e, true
}
