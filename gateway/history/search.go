package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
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
		return time.Time{}, problem.InField("since", "%q is neither a length of time nor a date", text).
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
	words := wordsOf(q.Text)
	err = read(ctx, h, q.Since, func(db *database, from ID) {
		before := cmp.Or(q.Before, math.MaxInt64)
		found := db.calls(`calls WHERE id >= ? AND id < ? ORDER BY id DESC`, from, before)
		if terms := db.termsOf(q); len(terms) > 0 {
			found = db.calls(`words CROSS JOIN calls ON id = words.rowid
				WHERE words.rowid >= ? AND words.rowid < ? AND words MATCH ? ORDER BY words.rowid DESC`,
				from, before, strings.Join(terms, " AND "))
		}
		for call := range found {
			if q.fits(call, words) {
				calls = append(calls, call)
			}
			if q.Limit > 0 && len(calls) == q.Limit {
				break
			}
		}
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

// termsOf narrows a query down through the index. What that finds is checked again by fits.
func (db *database) termsOf(q Query) (terms []string) {
	for _, word := range wordsOf(spaced(q.Text + " " + q.Parent)) {
		terms = append(terms, strings.Replace(`"`+word+`"`, `*"`, `"*`, 1))
	}
	if q.Outcome != "" {
		terms = append(terms, tag(q.Outcome, 0))
	}
	return slices.Concat(terms,
		anyTag(originPart, db.parts.origins, q.fitsOrigin), anyTag(toolPart, db.parts.tools, q.fitsTool))
}

// anyTag is the term for the parts that fit. There is none if all do.
func anyTag[T any](kind string, parts map[int64]T, fits func(T) bool) []string {
	tags := []string{tag(kind, 0)} // which no call has, in case none fits
	for id, part := range parts {
		if fits(part) {
			tags = append(tags, tag(kind, id))
		}
	}
	if len(tags) > len(parts) {
		return nil
	}
	return []string{"(" + strings.Join(tags, " OR ") + ")"}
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
