package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// someLines are calls as this version and earlier ones write them, among other records and damage.
func someLines(random *rand.Rand, from time.Time, count int) string {
	var lines strings.Builder
	for i := range count {
		ts := from.Add(time.Duration(i) * 700 * time.Millisecond).UTC().Format("2006-01-02T15:04:05.000Z")
		line := func(rest string) { fmt.Fprintf(&lines, `{"ts":"%s",%s}`+"\n", ts, rest) }
		call := fmt.Sprintf(`"type":"tool","name":"Tool%d","mode":"gateway",`, random.IntN(3))
		took := fmt.Sprintf(`"durationMs":%.3f,"client":"editor"`, 50*random.Float64())
		switch random.IntN(12) {
		case 0:
			line(`"type":"gate","tool":"x","decision":"deny","reason":"Not Today.","hook":"old","client":"editor"`)
			line(call + `"ok":false,"blocked":true,` + took)
		case 1:
			line(call + `"ok":false,"blocked":true,"outcome":"denied","reason":"it has \"ok\":true {","hook":"new",` + took)
		case 2:
			line(call + `"ok":false,"blocked":false,"outcome":"withheld",` + took)
		case 3:
			line(call + `"ok":true,"blocked":false,"outcome":"ran",` + took + `,"approved":true`)
		case 4:
			line(`"type":"config","via":"tool","event":"tool_add"`)
		case 5:
			lines.WriteString(`{"ts":"` + ts + `","type":"tool","name":"torn` + "\n")
		default:
			line(`"type":"gate","tool":"x","decision":"allow","reason":null`)
			line(call + `"ok":true,"blocked":false,` + took)
		}
	}
	return lines.String()
}

func appendTo(t testing.TB, path, text string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(text)
		file.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTotalsAgreeWithTheList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	start := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	for _, filter := range []Filter{{}, {Outcome: Denied}, {Outcome: Approved}, {Text: "today tool1"}, {Text: "denied"}} {
		path := filepath.Join(t.TempDir(), "log")
		var totals Totals
		agree := func(when string) {
			var listed Tally
			for entry := range Entries(t.Context(), path, filter) {
				listed.Add(entry)
			}
			got, err := totals.Chart(t.Context(), path, filter)
			if want := listed.Chart(); err != nil || want.Total.Calls == 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("%+v, %s: counted %+v, listed %+v, %v", filter, when, got.Total, want.Total, err)
			}
		}
		appendTo(t, older(path, 1), someLines(random, start, 4000))
		agree("at first")
		more := someLines(random, start.Add(50*time.Hour), 300)
		half := strings.Index(more[len(more)/2:], `"decision":"allow"`) + len(more)/2
		appendTo(t, path, more[:half])
		agree("in the middle of a line")
		appendTo(t, path, more[half:])
		agree("after more")
		if err := os.Rename(path, older(path, 1)); err != nil {
			t.Fatal(err)
		}
		agree("after the oldest file has gone")
	}
}

func TestACallIsOneEntryWithItsReason(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	appendTo(t, path, `{"ts":"2026-01-01T10:00:00.000Z","type":"gate","tool":"Hash","decision":"deny","reason":"No.","hook":"h"}
{"ts":"2026-01-01T10:00:00.000Z","type":"tool","name":"hash","ok":false,"blocked":true}
{"ts":"2026-01-01T10:00:01.000Z","type":"gate","tool":"Echo","decision":"allow"}
{"ts":"2026-01-01T10:00:01.000Z","type":"tool","name":"echo","ok":true,"blocked":false,"durationMs":3}
`)
	for text, want := range map[string][]string{
		"": {"echo ran ", "hash denied No. (h)"}, "DENIED": {"hash denied No. (h)"}, "no.": {"hash denied No. (h)"}, "blocked": nil,
	} {
		var got []string
		for e := range Entries(t.Context(), path, Filter{Text: text}) {
			got = append(got, e.Subject+" "+e.Outcome+" "+e.Detail)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q finds %q", text, got)
		}
	}
}

func TestMedianIsNearTheTruth(t *testing.T) {
	var tally Tally
	for i := range 1001 {
		tally.Add(Entry{Time: int64(1 + i*60_000), Kind: CallKind, Outcome: Ran, DurationMs: float64(i + 1)})
	}
	chart := tally.Chart()
	if total := chart.Total; total.Calls != 1001 || total.MedianMs > 501 || total.MedianMs < 501*0.93 || chart.StepMs != 3_600_000 {
		t.Errorf("got %+v in steps of %d", total, chart.StepMs)
	}
}
