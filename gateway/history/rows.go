package history

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
)

// The kinds of part.
const (
	originPart   = "origin"
	toolPart     = "tool"
	verdictsPart = "verdicts"
)

// parts are those that have been read or written since the database was opened.
type parts struct {
	ids      map[[2]string]int64 // by kind and JSON
	origins  map[int64]*Origin
	tools    map[int64]*Tool
	verdicts map[int64][]hooks.Step
}

// putPart stores a part if it is new, and notes that it is in use up to the call last.
func (db *database) putPart(kind string, value any, last ID) int64 {
	key := [2]string{kind, string(rawjson.Marshal(value))}
	if db.parts.ids[key] == 0 {
		db.parts.ids[key] = db.run(`INSERT INTO parts(kind, json, last) VALUES(?, ?, ?)
			ON CONFLICT(kind, json) DO UPDATE SET last = max(last, excluded.last) RETURNING id`, kind, key[1], last)
	}
	return db.parts.ids[key]
}

// readParts decodes those that a condition with one argument picks.
func readParts[T any](db *database, where string, arg any) map[int64]T {
	found := map[int64]T{}
	for row := range db.rows(`SELECT id, json FROM parts WHERE `+where, arg) {
		var part T
		if rawjson.Unmarshal([]byte(row.ColumnText(1)), &part) != nil {
			db.fail(sqlite3.CORRUPT)
		}
		found[row.ColumnInt64(0)] = part
	}
	return found
}

// read gives work one state of the database, and the least id at or after since that is within the age limit.
func read(ctx context.Context, h *home.Home, since time.Time, work func(db *database, from ID)) error {
	return use(ctx, h, false, func(db *database) {
		db.exec(`BEGIN`)
		// Origins and tools are few, and filters need them all. Hooks that word each reason anew make many verdicts.
		db.parts.origins = readParts[*Origin](db, "kind = ?", originPart)
		db.parts.tools = readParts[*Tool](db, "kind = ?", toolPart)
		db.parts.verdicts = map[int64][]hooks.Step{}
		work(db, max(IDAt(since), IDAt(h.Snapshot().Settings.History.Oldest())))
	})
}

// calls reads the rows that the rest of a statement selects.
func (db *database) calls(from string, args ...any) iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		for row := range db.rows(`SELECT `+columns+` FROM `+from, args...) {
			if call := db.callIn(row); db.err == nil && !yield(call) {
				return
			}
		}
	}
}

func (db *database) callIn(row *sqlite3.Stmt) *Call {
	verdicts := row.ColumnInt64(7)
	if _, isRead := db.parts.verdicts[verdicts]; !isRead {
		maps.Copy(db.parts.verdicts, readParts[[]hooks.Step](db, "id = ?", verdicts))
	}
	call := &Call{
		ID:            ID(row.ColumnInt64(0)),
		Origin:        db.parts.origins[row.ColumnInt64(1)],
		Tool:          db.parts.tools[row.ColumnInt64(2)],
		Outcome:       row.ColumnText(3),
		Flags:         flagsOf(row.ColumnInt64(4)),
		Parent:        row.ColumnText(5),
		ResultBytes:   row.ColumnInt(6),
		Verdicts:      db.parts.verdicts[verdicts],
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
		db.fail(sqlite3.CORRUPT)
	}
	call.Time = call.ID.Time()
	return call
}

// One write drops at most this many old calls, so that it never keeps the others waiting for long.
const pruneStep = 2000

const columns = `id, origin, tool, outcome, flags, parent, resultBytes, verdicts, session, admitted, ended,
	microseconds, argumentBytes, program, reason, arguments`

// insert writes calls, all or none.
func (db *database) insert(calls []*Call, limits home.History) {
	if len(calls) == 0 {
		return
	}
	// The index of words takes ids in order far more quickly.
	slices.SortFunc(calls, func(a, b *Call) int { return cmp.Compare(a.ID, b.ID) })
	last := calls[len(calls)-1].ID + ID(time.Second.Microseconds())
	db.exec(`BEGIN IMMEDIATE`)
	db.parts.ids = map[[2]string]int64{}
	for _, call := range calls {
		db.insertOne(call, last)
	}
	db.prune(limits)
	db.exec(`COMMIT`)
}

func (db *database) insertOne(call *Call, last ID) {
	origin, tool := db.putPart(originPart, call.Origin, last), db.putPart(toolPart, call.Tool, last)
	verdicts := db.putPart(verdictsPart, call.Verdicts, last)
	id := call.ID
	for ; db.err == nil; id++ { // another call may have been judged in the same microsecond
		db.run(`INSERT OR IGNORE INTO calls(`+columns+`) VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
			id, origin, tool, call.Outcome, call.bits(), call.Parent, call.ResultBytes, verdicts, call.Session, call.Admitted,
			call.Ended, int64(call.DurationMs*1000), call.ArgumentBytes, call.Program, call.Reason, call.Arguments)
		if db.Changes() > 0 {
			break
		}
	}
	tags := []string{tag(originPart, origin), tag(toolPart, tool), tag(call.Outcome, 0), call.Parent}
	if call.Approved {
		tags = append(tags, tag(Approved, 0))
	}
	db.run(`INSERT INTO words(rowid, text) VALUES(?, ?)`, id,
		strings.Join(tags, " ")+distinctWords(call.text(maxIndexedBytes)))
}

// tag is a word that stands for a part, or an outcome, in the index.
func tag(kind string, id int64) string { return "0" + kind + strconv.FormatInt(id, 10) }

// prune drops the oldest calls while they are past the age limit, or the file is past the size limit.
func (db *database) prune(limits home.History) {
	used := db.run(`SELECT (page_count - freelist_count) * page_size
		FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()`)
	step, before := int64(pruneStep), IDAt(limits.Oldest())
	if used > limits.Bytes() {
		step = db.run(`SELECT count(*) FROM (SELECT 1 FROM calls LIMIT ?)`, 10*pruneStep)/10 + 1
		before = IDAt(time.Now())
	}
	upTo := db.run(`SELECT max(id) FROM (SELECT id FROM calls WHERE id < ? ORDER BY id LIMIT ?)`, before, step)
	if upTo == 0 {
		return
	}
	db.run(`DELETE FROM words WHERE rowid IN (SELECT id FROM calls WHERE id <= ?)`, upTo)
	db.run(`DELETE FROM calls WHERE id <= ?`, upTo)
	db.run(`DELETE FROM parts WHERE last <= ?`, upTo)
	// Merging is what takes a dropped call's words out of the index.
	db.exec(`INSERT INTO words(words, rank) VALUES('merge', 64); PRAGMA incremental_vacuum(2000)`)
}
