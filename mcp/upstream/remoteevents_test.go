package upstream

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestEventsSurviveAnyLineEndsAndPackets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
		events := rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`[a-z:{"é][a-z :é]{0,9}`), 1, 3), 1, 5).Draw(t, "events")
		wire := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark")
		var want []string
		for i, lines := range events {
			for _, line := range lines {
				wire += rapid.SampledFrom([]string{"data:", "data: "}).Draw(t, "field") + line + end + ": comment" + end
			}
			wire += "id: " + strconv.Itoa(i) + end + end + "data:" + end + end
			want = append(want, strings.Join(lines, "\n"))
		}
		var source io.Reader = strings.NewReader(wire + "id: unfinished" + end + "data: cut short" + end)
		if rapid.Bool().Draw(t, "trickle") {
			source = iotest.OneByteReader(source)
		}

		reader := newEventReader(source, &cursor{})
		var got []string
		for {
			_, data, err := reader.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, string(data))
		}
		if !slices.Equal(got, want) || reader.lastID != strconv.Itoa(len(events)-1) {
			t.Fatalf("got %q up to id %q, want %q", got, reader.lastID, want)
		}
	})
}
