package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
)

// The files of the history, within the home.
const (
	File        = "history/history.db"
	lockFile    = "history/lock"    // shared by whoever has the database open, so that Clear can wait for them
	clearedFile = "history/cleared" // the id up to which Clear has dropped calls, some of which gateways may still hold
)

// The ways in which the history can be out of order.
const (
	Locked  problem.Code = "history-locked"
	Damaged problem.Code = "history-damaged"
)

const lockTimeout = 2 * time.Second

// version is the format of the database, in its user_version.
const version = 1

// Many calls share an origin, a tool and a list of verdicts, so each is stored once, as a part.
// The table words finds calls by the words of their arguments, and by tags that stand for the rest.
const tables = `
CREATE TABLE IF NOT EXISTS parts(
	id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, json TEXT, last INTEGER, UNIQUE(kind, json));
CREATE TABLE IF NOT EXISTS calls(
	id INTEGER PRIMARY KEY, origin INTEGER, tool INTEGER, outcome TEXT, flags INTEGER, parent TEXT, resultBytes INTEGER,
	verdicts INTEGER, session TEXT, admitted INTEGER, ended INTEGER, microseconds INTEGER, argumentBytes INTEGER,
	program TEXT, reason TEXT, arguments TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content='', contentless_delete=1, detail=none);
`

// database is one use of the file. Nobody keeps it open, so an idle gateway holds none of its memory.
type database struct {
	*sqlite3.Conn
	lock  *flock.Flock
	parts parts
}

// use runs work on the history. Without create, it does nothing if there is none yet.
func use(ctx context.Context, h *home.Home, create bool, work func(*database) error) error {
	if _, err := os.Stat(h.Path(File)); !create && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := open(ctx, h)
	if err == nil {
		err = errors.Join(work(db), db.Close(), db.lock.Close())
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return explain(h, err)
}

func lock(ctx context.Context, h *home.Home, exclusive bool) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(h.Path(File)), 0o700); err != nil {
		return nil, err
	}
	file := flock.New(h.Path(lockFile), flock.SetPermissions(0o600))
	try, limit := file.TryRLockContext, lockTimeout
	if exclusive {
		try = file.TryLockContext
		limit *= 10
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, err := try(ctx, 2*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, sqlite3.BUSY
	}
	return file, err
}

func open(ctx context.Context, h *home.Home) (*database, error) {
	held, err := lock(ctx, h, false)
	if err != nil {
		return nil, err
	}
	db := &database{lock: held}
	err = createPrivately(h.Path(File))
	if err == nil {
		db.Conn, err = sqlite3.OpenFlags(h.Path(File), sqlite3.OPEN_READWRITE)
	}
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	db.SetInterrupt(ctx)
	if err := db.prepare(); err != nil {
		return nil, errors.Join(err, db.Close(), held.Close())
	}
	return db, nil
}

// createPrivately never opens a file that exists: closing it would drop this process's locks on it.
func createPrivately(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (db *database) prepare() error {
	if err := errors.Join(db.BusyTimeout(lockTimeout), fts5.Register(db.Conn)); err != nil {
		return err
	}
	if err := db.Exec(`PRAGMA synchronous=NORMAL; PRAGMA secure_delete=FAST; PRAGMA cache_size=-512`); err != nil {
		return err
	}
	found, err := db.number(`PRAGMA user_version`)
	switch {
	case err != nil || found == version:
		return err
	case found > version:
		return problem.New(problem.Failed, "a later version of ToolFunnel has written it").WithCure("update this one")
	}
	return db.Exec(fmt.Sprintf(`PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL;
		BEGIN IMMEDIATE; %s PRAGMA user_version=%d; COMMIT`, tables, version))
}

// query calls each for every row, until it returns false.
func (db *database) query(sql string, args []any, each func(*sqlite3.Stmt) bool) error {
	statement, _, err := db.Prepare(sql)
	if err != nil {
		return err
	}
	defer statement.Close()
	if err := bind(statement, args...); err != nil {
		return err
	}
	for statement.Step() {
		if !each(statement) {
			break
		}
	}
	return statement.Err()
}

// number is the first value that a statement gives, or 0.
func (db *database) number(sql string, args ...any) (value int64, err error) {
	err = db.query(sql, args, func(row *sqlite3.Stmt) bool {
		value = row.ColumnInt64(0)
		return true // one that also writes must run to its end
	})
	return value, err
}

func bind(statement *sqlite3.Stmt, args ...any) (err error) {
	for i, arg := range args {
		switch value := arg.(type) {
		case string:
			err = statement.BindText(i+1, value)
		case int64:
			err = statement.BindInt64(i+1, value)
		case ID:
			err = statement.BindInt64(i+1, int64(value))
		default:
			err = statement.BindInt(i+1, value.(int))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func explain(h *home.Home, err error) error {
	path := h.Path(File)
	switch {
	case err == nil || problem.Is(err, problem.NotFound) || problem.Is(err, problem.Invalid):
		return err
	case errors.Is(err, sqlite3.BUSY) || errors.Is(err, sqlite3.LOCKED):
		return problem.New(Locked, "the history, %s, is locked", path).WithCure("close the program that has it open")
	case errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB):
		return problem.New(Damaged, "the history, %s, is damaged", path).
			WithCure("put back a copy of it").WithAction(problem.ClearHistory)
	case errors.Is(err, sqlite3.FULL):
		return problem.New(problem.Failed, "the disk that holds the history, %s, is full", path).WithCure("make room")
	case errors.Is(err, sqlite3.CANTOPEN) || errors.Is(err, sqlite3.IOERR):
		// WAL lets a gateway write while a search reads, but needs a file that both can map and lock.
		return problem.New(problem.Failed, "the history, %s: %w", path, err).
			WithCure("keep the config home on a local disk, not a network one, with room and the right to write")
	}
	return fmt.Errorf("the history, %s: %w", path, err)
}

// Check says why calls could not be recorded now, or returns nil.
func Check(ctx context.Context, h *home.Home) error {
	return use(ctx, h, false, func(db *database) error {
		return db.Exec(`BEGIN IMMEDIATE; SELECT max(id) FROM calls; SELECT max(id) FROM parts; ROLLBACK`)
	})
}

// Clear drops every call. It removes the files and does not edit them, so nothing is left in them, even of a damaged
// one.
func Clear(ctx context.Context, h *home.Home) error {
	held, err := lock(ctx, h, true)
	if err != nil {
		return explain(h, err)
	}
	defer held.Close()
	for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
		path := h.Path(File) + suffix
		_ = os.Truncate(path, 0) // for any other name or reader that the file has; removing it is what must succeed
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return explain(h, err)
		}
	}
	return os.WriteFile(h.Path(clearedFile), []byte(IDAt(time.Now()).String()), 0o600)
}

// clearedUpTo is 0 if the history has never been cleared.
func clearedUpTo(h *home.Home) ID {
	text, _ := os.ReadFile(h.Path(clearedFile))
	id, _ := ParseID(string(text))
	if id > IDAt(time.Now()) { // the clock has been set back
		return 0
	}
	return id
}
