package main

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// line is one line of the table.
type line struct {
	title   string
	unit    unit
	results results
	goal    goal // may be nil
	// cells, if set, make it a line of the table of tasks.
	cells []string
}

type unit int

const (
	inSeconds unit = iota
	inBytes
	inPercent
	inItems
)

func (u unit) format(value float64) string {
	switch size := math.Abs(value); {
	case u == inItems:
		return fmt.Sprintf("%.2f", value)
	case u == inPercent:
		return fmt.Sprintf("%.1f%%", value)
	case u == inBytes && size >= 1<<20:
		return rounded(value/(1<<20)) + " MiB"
	case u == inBytes:
		return fmt.Sprintf("%.0f B", value)
	case size >= 1e-3:
		return rounded(value*1e3) + " ms"
	}
	return rounded(value*1e6) + " µs"
}

func rounded(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', 1, 64)
}

// goal states itself and judges a line. Its verdict is empty when a figure that it needs is missing.
type goal func(line) (text, verdict string)

func judge(met bool, needs ...result) string {
	for _, r := range needs {
		if !r.measured() {
			return ""
		}
	}
	if met {
		return "yes"
	}
	return "**no**"
}

func timesLess(peer contender, times float64) goal {
	return func(l line) (string, string) {
		us, them := l.results[ours], l.results[peer]
		return fmt.Sprintf("%gx less than %s", times, peer), judge(us.value()*times <= them.value(), us, them)
	}
}

func atMost(limit float64) goal {
	return func(l line) (string, string) {
		return "at most " + l.unit.format(limit), judge(l.results[ours].value() <= limit, l.results[ours])
	}
}

func atLeast(limit float64) goal {
	return func(l line) (string, string) {
		return "at least " + l.unit.format(limit), judge(l.results[ours].value() >= limit, l.results[ours])
	}
}

func growsAtMost(times float64, usual result) goal {
	return func(l line) (string, string) {
		us := l.results[ours]
		text := fmt.Sprintf("at most %gx the line above", times)
		if us.measured() && usual.measured() {
			text += fmt.Sprintf(" (is %sx)", rounded(us.value()/usual.value()))
		}
		return text, judge(us.value() <= times*usual.value(), us, usual)
	}
}

func printHeader() {
	fmt.Printf("%s, %s/%s, %d cores, %s, load %s at the start.\n", time.Now().Format(time.DateOnly),
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), loadAverage())
}

// header is that of the table to which the line belongs.
func (l line) header() string {
	if l.cells != nil {
		return taskHeader
	}
	return "| Row | Workload | ToolFunnel | The original | ÷ ours | mcpproxy-go | ÷ ours | Goal | Met |\n" +
		"|---|---|--:|--:|--:|--:|--:|---|---|"
}

func (l line) markdown(rowName string) string {
	if l.cells != nil {
		return "| " + strings.Join(l.cells, " | ") + " |"
	}
	var goalText, verdict string
	if l.goal != nil {
		goalText, verdict = l.goal(l)
	}
	return "| " + strings.Join([]string{
		"`" + rowName + "`", l.title, l.cell(ours),
		l.cell(original), l.ratio(original), l.cell(mcpproxy), l.ratio(mcpproxy), goalText, verdict,
	}, " | ") + " |"
}

func (l line) cell(who contender) string {
	switch r := l.results[who]; {
	case r.err != nil:
		return "failed"
	case !r.measured():
		return ""
	case r.cpu() > 0:
		return fmt.Sprintf("%s (CPU %s)", l.unit.format(r.value()), inSeconds.format(r.cpu()))
	default:
		return l.unit.format(r.value())
	}
}

func (l line) ratio(peer contender) string {
	us, them := l.results[ours], l.results[peer]
	if l.unit == inPercent || !us.measured() || !them.measured() || us.value() <= 0 {
		return ""
	}
	text := rounded(them.value()/us.value()) + "x"
	if us.cpu() > 0 && them.cpu() > 0 {
		text += fmt.Sprintf(" (CPU %sx)", rounded(them.cpu()/us.cpu()))
	}
	return text
}
