package audit

import (
	"context"
	"math"
	"sync"
)

const chartBars = 48

// Chart sums up some calls, and spreads them over equal spans of time that end with the latest.
type Chart struct {
	Total  Bar   `json:"total"`
	Bars   []Bar `json:"bars"`
	Start  int64 `json:"start"` // Unix milliseconds
	StepMs int64 `json:"stepMs"`
}

// Bar is the calls of one span. The counts are exact. The times are those of
// calls that ran without waiting for a person, and are right to within 7%.
type Bar struct {
	Calls    int     `json:"calls"`
	Denied   int     `json:"denied"`
	MedianMs float64 `json:"medianMs"`
	P95Ms    float64 `json:"p95Ms"`
}

// Durations are counted in classes, 16 to each doubling, from 2^-8 ms to 2^24 ms.
const (
	classShift = 52 - 4
	firstClass = (1023 - 8) << 4
	classes    = 32 << 4
)

type span struct {
	calls, denied, timed int
	durations            [classes]int32
}

func (s *span) add(other *span) {
	s.calls += other.calls
	s.denied += other.denied
	s.timed += other.timed
	for class, count := range other.durations {
		s.durations[class] += count
	}
}

func (s *span) bar() Bar {
	return Bar{Calls: s.calls, Denied: s.denied, MedianMs: s.duration(s.timed / 2), P95Ms: s.duration(s.timed * 95 / 100)}
}

// duration is the one that rank others are quicker than.
func (s *span) duration(rank int) float64 {
	for class, count := range s.durations {
		rank -= int(count)
		if rank < 0 {
			return math.Float64frombits(uint64(class+firstClass) << classShift)
		}
	}
	return 0
}

// Tally counts any number of calls in bounded memory. The zero value is empty.
type Tally struct {
	undated     span
	spans       map[int64]*span // by their start, in steps
	step        int64           // milliseconds
	first, last int64
}

// longerStep is a multiple of step, so that spans can be joined.
func longerStep(step int64) int64 {
	const second, minute, hour = 1000, 60 * 1000, 3600 * 1000
	for _, next := range []int64{
		second, 5 * second, 15 * second, minute, 5 * minute, 15 * minute, hour, 6 * hour, 24 * hour,
	} {
		if next > step {
			return next
		}
	}
	return 2 * step
}

// Add counts an entry, if it is a call, or a request that was turned away for its token.
func (t *Tally) Add(e Entry) {
	if e.Kind != CallKind && (e.Kind != "auth" || e.Outcome != Denied) {
		return
	}
	s := t.spanAt(e.Time)
	s.calls++
	switch e.Outcome {
	case Denied:
		s.denied++
	case Ran, Failed, Withheld:
		if e.DurationMs > 0 {
			s.timed++
			s.durations[min(max(int(math.Float64bits(e.DurationMs)>>classShift)-firstClass, 0), classes-1)]++
		}
	}
}

func (t *Tally) spanAt(time int64) *span {
	if time <= 0 {
		return &t.undated
	}
	if t.spans == nil {
		t.spans = map[int64]*span{}
		t.step = longerStep(0)
		t.first = time
	}
	t.first = min(t.first, time)
	t.last = max(t.last, time)
	if t.last/t.step-t.first/t.step >= chartBars {
		t.widen()
	}
	if t.spans[time/t.step] == nil {
		t.spans[time/t.step] = new(span)
	}
	return t.spans[time/t.step]
}

func (t *Tally) widen() {
	old, oldStep := t.spans, t.step
	t.spans = map[int64]*span{}
	for t.last/t.step-t.first/t.step >= chartBars {
		t.step = longerStep(t.step)
	}
	for at, s := range old {
		t.spanAt(max(at*oldStep, t.first)).add(s)
	}
}

// Chart draws what has been counted.
func (t *Tally) Chart() Chart {
	total := t.undated
	chart := Chart{Bars: []Bar{}, StepMs: t.step}
	if t.spans != nil {
		start := t.last/t.step - (chartBars - 1)
		chart.Start = start * t.step
		chart.Bars = make([]Bar, chartBars)
		for at, s := range t.spans {
			chart.Bars[at-start] = s.bar()
			total.add(s)
		}
	}
	chart.Total = total.bar()
	return chart
}

// Totals counts the calls of a whole log. Asked again, it reads only what has been appended.
type Totals struct {
	mu     sync.Mutex // guards the fields below
	filter Filter
	tally  Tally
	read   cursor
}

// Chart covers every call that the filter picks from the log at path and its rotated files.
func (t *Totals) Chart(ctx context.Context, path string, filter Filter) (Chart, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	picker := newPicker(filter)
	var before []byte
	count := func(line []byte) {
		if entry, isPicked := picker.pick(line, before); isPicked {
			t.tally.Add(entry)
		}
		before = line
	}
	if filter != t.filter || !t.read.advance(ctx, path, count) {
		t.filter = filter
		t.tally = Tally{}
		t.read = nil
		t.read.advance(ctx, path, count)
	}
	return t.tally.Chart(), ctx.Err()
}
