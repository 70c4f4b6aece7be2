package main

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == fixtureCommand {
		main()
		return
	}
	m.Run()
}

func TestClientsCountEveryReplyAndNoFailure(t *testing.T) {
	for _, via := range []route{piped, served} {
		_, err := runTrial(t.Context(), options{}, row{run: func(tr *trial) ([]line, error) {
			const inFlight = 4
			c, _, err := forwarding{route: via, inFlight: inFlight}.connectDirectly(tr)
			if err != nil {
				return nil, err
			}
			call := newCall(payloadTool, payloadArguments(large))
			replies := 0
			if err := c.repeat(call, inFlight, func() bool { replies++; return replies < 3 }); err != nil {
				return nil, err
			}
			if replies != 2+inFlight {
				t.Errorf("route %d: counted %d replies, want %d", via, replies, 2+inFlight)
			}
			// A reply left unread would be taken for this one.
			call = newCall(payloadTool, payloadArguments(small))
			if got, err := texts(c, call); !slices.Equal(got, []string{payload(small)}) {
				t.Errorf("route %d: got %.80q, %v", via, got, err)
			}
			call.minBytes = large
			if c.repeat(call, 1, func() bool { return false }) == nil {
				t.Errorf("route %d: a short reply was counted", via)
			}
			return nil, nil
		}})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestInterleaveRotatesAndDropsFailures(t *testing.T) {
	var order string
	named := func(name string, err error) probe {
		return func(time.Duration) (sample, error) { order += name; return sample{value: 1}, err }
	}
	got := interleave(2, named("a", nil), named("b", nil), named("x", errors.New("broken")), nil)
	if order != "abx"+"ba"+"ab" || len(got[0].rounds) != 2 || got[2].measured() || got[3].measured() {
		t.Errorf("ran %s and got %v", order, got)
	}
}

func TestLineJudgesTheMedianDifference(t *testing.T) {
	rounds := func(microseconds ...float64) (r result) {
		for _, value := range microseconds {
			r.rounds = append(r.rounds, sample{value: value / 1e6})
		}
		return r
	}
	direct := rounds(10, 500, 10)
	all := results{ours: rounds(50, 540, 900).minus(direct), original: rounds(170, 660, 170).minus(direct)}
	for want, goal := range map[string]goal{
		"| 40.0 µs | 160 µs | 4.0x |  |  | 3x less than the original | yes |": timesLess(original, 3),
		"| 5x less than the original | **no** |":                              timesLess(original, 5),
		"| 5x less than mcpproxy-go |  |":                                     timesLess(mcpproxy, 5),
	} {
		if got := (line{results: all, goal: goal}).markdown("row"); !strings.HasSuffix(got, want) {
			t.Errorf("got %s\nwant … %s", got, want)
		}
	}
}
