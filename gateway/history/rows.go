package history

import (
	"errors"

	"github.com/ncruces/go-sqlite3"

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
func (db *database) putPart(kind string, value any, last ID) (id int64, err error) {
	key := [2]string{kind, string(rawjson.Marshal(value))}
	if id, known := db.parts.ids[key]; known {
		return id, nil
	}
	id, err = db.number(`INSERT INTO parts(kind, json, last) VALUES(?, ?, ?)
		ON CONFLICT(kind, json) DO UPDATE SET last = max(last, excluded.last) RETURNING id`, kind, key[1], last)
	if db.parts.ids == nil {
		db.parts.ids = map[[2]string]int64{}
	}
	db.parts.ids[key] = id
	return id, err
}

// readParts loads every origin and tool. There are few, and filters need them all.
func (db *database) readParts() (err error) {
	db.parts.origins, err = partsOf[Origin](db, originPart)
	if err != nil {
		return err
	}
	db.parts.tools, err = partsOf[Tool](db, toolPart)
	db.parts.verdicts = map[int64][]hooks.Step{}
	return err
}

func partsOf[T any](db *database, kind string) (found map[int64]*T, err error) {
	found = map[int64]*T{}
	var unreadable error
	err = db.query(`SELECT id, json FROM parts WHERE kind = ?`, []any{kind}, func(row *sqlite3.Stmt) bool {
		part := new(T)
		if rawjson.Unmarshal([]byte(row.ColumnText(1)), part) != nil {
			unreadable = sqlite3.CORRUPT
		}
		found[row.ColumnInt64(0)] = part
		return true
	})
	return found, errors.Join(err, unreadable)
}

// verdictsOf reads one list at a time, since hooks that word each reason anew make many.
func (db *database) verdictsOf(id int64) (steps []hooks.Step, err error) {
	if steps, known := db.parts.verdicts[id]; known {
		return steps, nil
	}
	err = db.query(`SELECT json FROM parts WHERE id = ?`, []any{id}, func(row *sqlite3.Stmt) bool {
		return rawjson.Unmarshal([]byte(row.ColumnText(0)), &steps) == nil
	})
	db.parts.verdicts[id] = steps
	return steps, err
}
