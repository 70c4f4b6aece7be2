package desktop

import (
	"slices"
	"time"
)

const chartBars = 48

// Chart sums up some calls, and spreads them over equal spans of time that end with the latest.
type Chart struct {
	Total  Bar   `json:"total"`
	Bars   []Bar `json:"bars"`
	Start  int64 `json:"start"` // Unix milliseconds
	StepMs int64 `json:"stepMs"`
}

// Bar is the calls of one span. Its times are those of the calls that ran without waiting for a person.
type Bar struct {
	Calls    int     `json:"calls"`
	Denied   int     `json:"denied"`
	MedianMs float64 `json:"medianMs"`
	P95Ms    float64 `json:"p95Ms"`
}

func chartOf(records []Record) Chart {
	calls := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Kind != "tool" || r.Time == 0 })
	if len(calls) == 0 {
		return Chart{Bars: []Bar{}}
	}
	first, last := calls[0].Time, calls[0].Time
	for _, call := range calls {
		first = min(first, call.Time)
		last = max(last, call.Time)
	}
	step := stepFor(last - first)
	chart := Chart{Total: barOf(calls), StepMs: step, Start: (last/step - (chartBars - 1)) * step}
	var spans [chartBars][]Record
	for _, call := range calls {
		at := (call.Time - chart.Start) / step
		spans[at] = append(spans[at], call)
	}
	for _, span := range spans {
		chart.Bars = append(chart.Bars, barOf(span))
	}
	return chart
}

// stepFor is the shortest round step with which the bars cover spanMs.
func stepFor(spanMs int64) int64 {
	const day = 24 * time.Hour
	needed := time.Duration(spanMs/(chartBars-1)+1) * time.Millisecond
	for _, step := range []time.Duration{
		time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour,
		6 * time.Hour,
	} {
		if step >= needed {
			return step.Milliseconds()
		}
	}
	return (needed.Truncate(day) + day).Milliseconds()
}

func barOf(calls []Record) Bar {
	bar := Bar{Calls: len(calls)}
	var took []float64
	for _, call := range calls {
		switch call.Outcome {
		case "denied":
			bar.Denied++
		case "ok", "failed":
			took = append(took, call.DurationMs)
		}
	}
	slices.Sort(took)
	if len(took) > 0 {
		bar.MedianMs = took[len(took)/2]
		bar.P95Ms = took[len(took)*95/100]
	}
	return bar
}
