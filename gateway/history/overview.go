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

type group struct {
	origin, tool int64
	outcome      string
	inProgram    bool
}

// Summarize gives the overview of the calls since a moment.
func Summarize(ctx context.Context, h *home.Home, since time.Time, offered Offered) (Overview, error) {
	o := Overview{Upstreams: []Usage{}}
	used := map[string]bool{}
	err := read(ctx, h, func(db *database, oldest ID) error {
		// The groups are few, so counting them here is quicker than having SQLite sort every call.
		counts := map[group]int{}
		const sql = `SELECT origin, tool, outcome, parent != '', resultBytes FROM calls WHERE id >= ?`
		err := db.query(sql, []any{max(oldest, IDAt(since))}, func(row *sqlite3.Stmt) bool {
			g := group{row.ColumnInt64(0), row.ColumnInt64(1), row.ColumnText(2), row.ColumnBool(3)}
			counts[g]++
			if g.inProgram {
				o.TokensSaved += row.ColumnInt(4) / bytesPerToken
			}
			return true
		})
		for g, count := range counts {
			origin, tool := db.parts.origins[g.origin], db.parts.tools[g.tool]
			if origin == nil || tool == nil {
				return sqlite3.CORRUPT
			}
			used[tool.Name] = true
			o.add(tool.Upstream, g.outcome, count)
			if !g.inProgram && origin.Surface != "" {
				o.TokensSaved += count * offered.Saving(origin.Client, origin.Surface)
			}
		}
		return err
	})
	slices.SortFunc(o.Upstreams, func(a, b Usage) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Upstream, b.Upstream))
	})
	o.Unused = slices.DeleteFunc(append([]string{}, offered.Tools...), func(name string) bool { return used[name] })
	return o, err
}

func (o *Overview) add(upstream string, outcome string, count int) {
	at := slices.IndexFunc(o.Upstreams, func(u Usage) bool { return u.Upstream == upstream })
	if at < 0 {
		at = len(o.Upstreams)
		o.Upstreams = append(o.Upstreams, Usage{Upstream: upstream})
	}
	o.Calls += count
	o.Upstreams[at].Calls += count
	switch outcome {
	case "failed", "refused":
		o.Upstreams[at].Failed += count
	case "denied", "withheld":
		o.Upstreams[at].Denied += count
	}
}
