package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// Approved is an outcome to search for, beside Outcomes: that a person said yes.
const Approved = "approved"

// Query finds the calls that fit all of its fields that are set.
type Query struct {
	Text    string // words in the arguments, the tool's name or the reason; "word*" finds those that start so
	Since   time.Time
	Before  ID     // for the next page
	Tool    string // a glob over its names, or an upstream's id
	Client  string // part of its name, or of the name on its token
	Project string // this folder, or one below it
	Outcome string
	Parent  string
	Limit   int
}

// ParseSince reads a length of time such as "7d" or "90m", or a date, as the moment that it leads back to.
func ParseSince(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return moment, nil
		}
	}
	length, err := time.ParseDuration(text)
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		if number, has := strings.CutSuffix(text, suffix); has {
			var count float64
			count, err = strconv.ParseFloat(number, 64)
			length = time.Duration(min(count, 10_000) * float64(unit))
		}
	}
	if err != nil || length <= 0 {
		return time.Time{}, problem.InField("since", "%q is no length of time, and no date", text).
			WithCure("write one like 90m, 12h, 7d or 2026-12-31")
	}
	return time.Now().Add(-length), nil
}

// Search returns the newest calls that fit, newest first.
func Search(ctx context.Context, h *home.Home, q Query) (calls []*Call, err error) {
	if q.Outcome != "" && q.Outcome != Approved && !slices.Contains(Outcomes, q.Outcome) {
		return nil, problem.InField("outcome", "the outcome %q is unknown", q.Outcome).
			WithCure("use one of %s, or %s", strings.Join(Outcomes, ", "), Approved)
	}
	calls = []*Call{}
	err = read(ctx, h, func(db *database, oldest ID) error {
		return db.search(q, oldest, func(call *Call) bool {
			calls = append(calls, call)
			return len(calls) != q.Limit
		})
	})
	return calls, err
}

// Find returns one call.
func Find(ctx context.Context, h *home.Home, id ID) (*Call, error) {
	calls, err := Search(ctx, h, Query{Since: id.Time(), Before: id + 1})
	if len(calls) == 0 {
		return nil, cmp.Or(err, noSuchCall(id.String()))
	}
	return calls[0], err
}

// MadeBy returns the calls that a call's program made, newest first, or none if it ran no program.
func MadeBy(ctx context.Context, h *home.Home, call *Call) ([]*Call, error) {
	if call.Program == "" {
		return nil, nil
	}
	return Search(ctx, h, Query{Parent: call.Program})
}

// read gives work one state of the database, and the least id that is within the age limit.
func read(ctx context.Context, h *home.Home, work func(db *database, oldest ID) error) error {
	return use(ctx, h, false, func(db *database) error {
		if err := db.Exec(`BEGIN`); err != nil {
			return err
		}
		if err := db.readParts(); err != nil {
			return err
		}
		return work(db, IDAt(h.Snapshot().Settings.History.Oldest()))
	})
}

func (db *database) search(q Query, oldest ID, each func(*Call) bool) error {
	from, before := max(oldest, IDAt(q.Since)), cmp.Or(q.Before, math.MaxInt64)
	terms, possible := db.termsOf(q)
	if !possible {
		return nil
	}
	sql, args := `SELECT `+columns+` FROM calls WHERE id >= ? AND id < ? ORDER BY id DESC`, []any{from, before}
	if len(terms) > 0 {
		sql = `SELECT ` + columns + ` FROM words CROSS JOIN calls ON id = words.rowid
			WHERE words.rowid >= ? AND words.rowid < ? AND words MATCH ? ORDER BY words.rowid DESC`
		args = append(args, strings.Join(terms, " AND "))
	}
	words := wordsOf(q.Text)
	return db.each(sql, args, func(call *Call) bool { return !q.fits(call, words) || each(call) })
}

// termsOf narrows a query down through the index. What that finds is checked again by fits.
func (db *database) termsOf(q Query) (terms []string, possible bool) {
	for _, word := range wordsOf(spaced(q.Text)) {
		start, isPrefix := strings.CutSuffix(word, "*")
		if isPrefix {
			terms = append(terms, `"`+start+`"*`)
		} else {
			terms = append(terms, `"`+word+`"`)
		}
	}
	if q.Outcome != "" {
		terms = append(terms, tag(q.Outcome, 0))
	}
	if q.Parent != "" {
		terms = append(terms, `"`+strings.ReplaceAll(q.Parent, `"`, "")+`"`)
	}
	for _, tags := range [][]string{
		tagsOf(originPart, db.parts.origins, q.fitsOrigin), tagsOf(toolPart, db.parts.tools, q.fitsTool),
	} {
		if tags != nil && len(tags) == 0 {
			return nil, false
		}
		if tags != nil {
			terms = append(terms, "("+strings.Join(tags, " OR ")+")")
		}
	}
	return terms, true
}

// tagsOf gives the tags of the parts that fit, or nil if all do.
func tagsOf[T any](kind string, parts map[int64]*T, fits func(*T) bool) []string {
	tags := []string{}
	for id, part := range parts {
		if fits(part) {
			tags = append(tags, tag(kind, id))
		}
	}
	if len(tags) == len(parts) {
		return nil
	}
	return tags
}

func (q Query) fitsOrigin(origin *Origin) bool {
	return strings.Contains(strings.ToLower(origin.Client+"\n"+origin.Subject), strings.ToLower(q.Client)) &&
		(q.Project == "" || paths.Within(q.Project, origin.Project))
}

func (q Query) fitsTool(tool *Tool) bool {
	return q.Tool == "" || q.Tool == tool.Upstream || q.Tool == tool.Name || tool.Facts.Names.Fits(q.Tool)
}

func (q Query) fits(call *Call, words []string) bool {
	fitsOutcome := q.Outcome == "" || q.Outcome == call.Outcome || q.Outcome == Approved && call.Approved
	if !fitsOutcome || q.Parent != "" && q.Parent != call.Parent || !q.fitsOrigin(call.Origin) || !q.fitsTool(call.Tool) {
		return false
	}
	if len(words) == 0 {
		return true
	}
	text := strings.ToLower(call.text(math.MaxInt))
	return !slices.ContainsFunc(words, func(word string) bool {
		return !strings.Contains(text, strings.TrimSuffix(word, "*"))
	})
}

// each reads the rows of a statement that selects columns.
func (db *database) each(sql string, args []any, visit func(*Call) bool) error {
	var unreadable error
	err := db.query(sql, args, func(row *sqlite3.Stmt) bool {
		var call *Call
		call, unreadable = db.callIn(row)
		return unreadable == nil && visit(call)
	})
	return cmp.Or(err, unreadable)
}

func (db *database) callIn(row *sqlite3.Stmt) (call *Call, err error) {
	call = &Call{
		ID:            ID(row.ColumnInt64(0)),
		Origin:        db.parts.origins[row.ColumnInt64(1)],
		Tool:          db.parts.tools[row.ColumnInt64(2)],
		Outcome:       row.ColumnText(3),
		Flags:         flagsOf(row.ColumnInt64(4)),
		Parent:        row.ColumnText(5),
		ResultBytes:   row.ColumnInt(6),
		Session:       row.ColumnText(8),
		Admitted:      ID(row.ColumnInt64(9)),
		Ended:         ID(row.ColumnInt64(10)),
		DurationMs:    float64(row.ColumnInt64(11)) / 1000,
		ArgumentBytes: row.ColumnInt(12),
		Program:       row.ColumnText(13),
		Reason:        row.ColumnText(14),
		Arguments:     rawjson.Value(row.ColumnBlob(15, nil)),
	}
	if call.Origin == nil || call.Tool == nil || len(call.Arguments) == 0 {
		return nil, sqlite3.CORRUPT
	}
	call.Time = call.ID.Time()
	call.Verdicts, err = db.verdictsOf(row.ColumnInt64(7))
	return call, err
}
