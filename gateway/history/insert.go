package history

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"toolfunnel/gateway/home"
)

// One write drops at most this many old calls, so that it never keeps the others waiting for long.
const pruneStep = 2000

// insert writes calls, all or none.
func (db *database) insert(calls []*Call, limits home.History) (err error) {
	if len(calls) == 0 {
		return nil
	}
	// The index of words takes ids in order far more quickly.
	slices.SortFunc(calls, func(a, b *Call) int { return cmp.Compare(a.ID, b.ID) })
	if err := db.Exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	rows, _, err := db.Prepare(`INSERT INTO calls(` + columns + `) VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`)
	if err != nil {
		return err
	}
	defer rows.Close()
	words, _, err := db.Prepare(`INSERT INTO words(rowid, text) VALUES(?, ?)`)
	if err != nil {
		return err
	}
	defer words.Close()
	last := calls[len(calls)-1].ID + ID(time.Second.Microseconds())
	for _, call := range calls {
		if err := db.insertOne(call, rows, words, last); err != nil {
			return err // closing the database rolls back
		}
	}
	if err := db.prune(limits); err != nil {
		return err
	}
	return db.Exec(`COMMIT`)
}

const columns = `id, origin, tool, outcome, flags, parent, resultBytes, verdicts, session, admitted, ended,
	microseconds, argumentBytes, program, reason, arguments`

func (db *database) insertOne(call *Call, rows, words *sqlite3.Stmt, last ID) error {
	origin, originErr := db.putPart(originPart, call.Origin, last)
	tool, toolErr := db.putPart(toolPart, call.Tool, last)
	verdicts, verdictsErr := db.putPart(verdictsPart, call.Verdicts, last)
	err := errors.Join(originErr, toolErr, verdictsErr,
		bind(rows, call.ID, origin, tool, call.Outcome, call.bits(), call.Parent, call.ResultBytes, verdicts,
			call.Session, call.Admitted, call.Ended, int64(call.DurationMs*1000), call.ArgumentBytes, call.Program,
			call.Reason, string(call.Arguments)))
	if err != nil {
		return err
	}
	id := call.ID
	err = rows.Exec()
	for errors.Is(err, sqlite3.CONSTRAINT) { // another call was judged in the same microsecond
		id++
		err = errors.Join(bind(rows, id), rows.Exec())
	}
	if err != nil {
		return err
	}
	tags := []string{tag(originPart, origin), tag(toolPart, tool), tag(call.Outcome, 0)}
	if call.Approved {
		tags = append(tags, tag(Approved, 0))
	}
	if call.Parent != "" {
		tags = append(tags, call.Parent)
	}
	indexed := strings.Join(tags, " ") + distinctWords(call.text(maxIndexedBytes))
	return errors.Join(bind(words, id, indexed), words.Exec())
}

// tag is a word that stands for a part, or an outcome, in the index.
func tag(kind string, id int64) string { return "0" + kind + strconv.FormatInt(id, 10) }

// prune drops the oldest calls while they are past the age limit, or the file is past the size limit.
func (db *database) prune(limits home.History) error {
	used, err := db.number(`SELECT (page_count - freelist_count) * page_size
		FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()`)
	if err != nil {
		return err
	}
	step, before := pruneStep, IDAt(limits.Oldest())
	if used > limits.Bytes() {
		count, err := db.number(`SELECT count(*) FROM (SELECT 1 FROM calls LIMIT ?)`, 10*pruneStep)
		if err != nil {
			return err
		}
		step = int(count/10) + 1
		before = IDAt(time.Now())
	}
	upTo, err := db.number(`SELECT max(id) FROM (SELECT id FROM calls WHERE id < ? ORDER BY id LIMIT ?)`, before, step)
	if err != nil || upTo == 0 {
		return err
	}
	for _, sql := range []string{
		`DELETE FROM words WHERE rowid IN (SELECT id FROM calls WHERE id <= ?)`,
		`DELETE FROM calls WHERE id <= ?`,
		`DELETE FROM parts WHERE last <= ?`,
	} {
		if _, err := db.number(sql, upTo); err != nil {
			return err
		}
	}
	// Merging is what takes a dropped call's words out of the index.
	return db.Exec(`INSERT INTO words(words, rank) VALUES('merge', 64); PRAGMA incremental_vacuum(2000)`)
}
