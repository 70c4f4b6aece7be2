package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"

	"toolfunnel/gateway/home"
)

// Tokens are estimated from bytes at this rate.
const bytesPerToken = 4

// Overview sums up the calls of some time.
type Overview struct {
	Calls     int     `json:"calls"`
	Upstreams []Usage `json:"upstreams"` // the most used first
	// Unused are the enabled tools that nobody has called.
	Unused []string `json:"unused"`
	// TokensSaved is an estimate against attaching the servers directly: the definitions that
	// were not sent, counting one turn for each call, and the results that only a program read.
	TokensSaved int `json:"tokensSaved"`
}

// Usage is the calls of one upstream, or of the local tools.
type Usage struct {
	Upstream string `json:"upstream"` // "" for the local tools
	Calls    int    `json:"calls"`
	Failed   int    `json:"failed"`
	Denied   int    `json:"denied"`
}

// Offered is what the home offers today.
type Offered struct {
	Tools []string
	// Saving is the tokens that a client is spared on each turn, by being shown that surface.
	Saving func(client, surface string) int
}

// Summarize gives the overview of the calls since a moment.
func Summarize(ctx context.Context, h *home.Home, since time.Time, offered Offered) (Overview, error) {
	o := Overview{Upstreams: []Usage{}}
	used := map[string]bool{}
	turns := map[*Origin]int{}
	err := read(ctx, h, since, func(db *database, from ID) {
		for row := range db.rows(`SELECT origin, tool, outcome, parent != '', resultBytes FROM calls WHERE id >= ?`, from) {
			origin, tool := db.parts.origins[row.ColumnInt64(0)], db.parts.tools[row.ColumnInt64(1)]
			if origin == nil || tool == nil {
				db.fail(sqlite3.CORRUPT)
				return
			}
			used[tool.Name] = true
			o.add(tool.Upstream, row.ColumnText(2))
			if isInProgram := row.ColumnBool(3); isInProgram {
				o.TokensSaved += row.ColumnInt(4) / bytesPerToken
			} else if origin.Surface != "" {
				turns[origin]++
			}
		}
	})
	for origin, count := range turns {
		o.TokensSaved += count * offered.Saving(origin.Client, origin.Surface)
	}
	slices.SortFunc(o.Upstreams, func(a, b Usage) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Upstream, b.Upstream))
	})
	o.Unused = slices.DeleteFunc(append([]string{}, offered.Tools...), func(name string) bool { return used[name] })
	return o, err
}

func (o *Overview) add(upstream, outcome string) {
	at := slices.IndexFunc(o.Upstreams, func(u Usage) bool { return u.Upstream == upstream })
	if at < 0 {
		at = len(o.Upstreams)
		o.Upstreams = append(o.Upstreams, Usage{Upstream: upstream})
	}
	o.Calls++
	o.Upstreams[at].Calls++
	switch outcome {
	case "failed", "refused":
		o.Upstreams[at].Failed++
	case "denied", "withheld":
		o.Upstreams[at].Denied++
	}
}
