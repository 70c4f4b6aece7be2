package main

import (
	"slices"
	"time"
)

const (
	warmUp  = 500 * time.Millisecond // lets a JIT compiler settle
	turn    = 100 * time.Millisecond // how long one contender runs before the next
	lull    = 10 * time.Millisecond  // so long without work, and a gateway has finished its turn
	settled = 400 * time.Millisecond // so long, and it has finished starting
)

// sample is the figure of one round, and the gateway's own CPU seconds for each operation in it.
type sample struct{ value, cpu float64 }

// probe runs a workload for about so long, and at least once.
type probe func(time.Duration) (sample, error)

// result is one contender's rounds. It has none if the contender did not take part.
type result struct {
	rounds []sample
	err    error
}

type results [contenders]result

func single(value float64) result { return result{rounds: []sample{{value: value}}} }

func (r result) measured() bool { return r.err == nil && len(r.rounds) > 0 }
func (r result) value() float64 { return r.median(func(s sample) float64 { return s.value }) }
func (r result) cpu() float64   { return r.median(func(s sample) float64 { return s.cpu }) }

func (r result) median(field func(sample) float64) float64 {
	var values []float64
	for _, s := range r.rounds {
		values = append(values, field(s))
	}
	return median(values)
}

// minus subtracts round from round, so that a busy moment of the machine falls on both sides.
func (r result) minus(baseline result) result {
	if !r.measured() {
		return r
	}
	if baseline.err != nil {
		return baseline
	}
	var difference result
	for i, s := range r.rounds {
		base := baseline.rounds[i]
		difference.rounds = append(difference.rounds, sample{s.value - base.value, s.cpu - base.cpu})
	}
	return difference
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// interleave warms each probe up and then runs them in turn, starting each round one further on.
// A nil probe is left out, and one that fails drops out.
func interleave(rounds int, probes ...probe) []result {
	all := make([]result, len(probes))
	for round := range rounds + 1 {
		for offset := range probes {
			i := (round + offset) % len(probes)
			if probes[i] == nil || all[i].err != nil {
				continue
			}
			if round == 0 {
				_, all[i].err = probes[i](warmUp)
				continue
			}
			s, err := probes[i](turn)
			all[i] = result{append(all[i].rounds, s), err}
		}
	}
	return all
}

// orFailure turns an error in setting a probe up into that probe's result.
func orFailure(p probe, err error) probe {
	if err != nil {
		return func(time.Duration) (sample, error) { return sample{}, err }
	}
	return p
}

// repeated makes a probe of an operation that measures itself.
func repeated(once func() (sample, error)) probe {
	return func(length time.Duration) (sample, error) {
		var r result
		for start := time.Now(); len(r.rounds) == 0 || time.Since(start) < length; {
			s, err := once()
			if err != nil {
				return s, err
			}
			r.rounds = append(r.rounds, s)
		}
		return sample{r.value(), r.cpu()}, nil
	}
}

// spaced makes the calls of a load one by one, each after a lull, as a model does.
func spaced(calls probe) probe {
	return func(length time.Duration) (sample, error) {
		var r result
		for start := time.Now(); len(r.rounds) == 0 || time.Since(start) < 2*length; {
			s, err := calls(0)
			if err != nil {
				return s, err
			}
			r.rounds = append(r.rounds, s)
		}
		return sample{r.value(), r.cpu()}, nil
	}
}

// load makes a probe that keeps inFlight copies of a call open. Its figure is the median latency
// of lone calls, or else the elapsed time for each call. gateway is nil for a direct connection.
func load(c client, gateway *process, call toolCall, inFlight int) probe {
	return func(length time.Duration) (sample, error) {
		cpuBefore := gateway.cpuSeconds()
		start := time.Now()
		var latencies []float64
		last := start
		err := c.repeat(call, inFlight, func() (more bool) {
			now := time.Now()
			latencies = append(latencies, now.Sub(last).Seconds())
			last = now
			return now.Sub(start) < length
		})
		gateway.awaitIdle(lull) // work that it put off is its own, and must not slow the next contender
		calls := float64(len(latencies))
		s := sample{last.Sub(start).Seconds() / calls, (gateway.cpuSeconds() - cpuBefore) / calls}
		if inFlight == 1 {
			s.value = median(latencies)
		}
		return s, err
	}
}
