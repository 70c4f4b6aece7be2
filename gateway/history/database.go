package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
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
// After its first error it does nothing more, and use returns that error.
type database struct {
	*sqlite3.Conn
	err        error
	statements map[string]*sqlite3.Stmt
	parts      parts
}

// use runs work on the history. Without create, it does nothing if there is none yet.
func use(ctx context.Context, h *home.Home, create bool, work func(*database)) error {
	if _, err := os.Stat(h.Path(File)); !create && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	held, err := lock(ctx, h, false)
	if err == nil {
		err = errors.Join(withDatabase(ctx, h.Path(File), work), held.Close())
	}
	return cmp.Or(context.Cause(ctx), explain(h, err))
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

func withDatabase(ctx context.Context, path string, work func(*database)) error {
	// A file that exists is never opened here: closing it would drop this process's locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return err
	}
	conn.SetInterrupt(ctx)
	db := &database{Conn: conn, statements: map[string]*sqlite3.Stmt{}}
	db.fail(errors.Join(conn.BusyTimeout(lockTimeout), fts5.Register(conn)))
	db.exec(`PRAGMA synchronous=NORMAL; PRAGMA secure_delete=FAST; PRAGMA cache_size=-512`)
	if found := db.run(`PRAGMA user_version`); found > version {
		db.fail(problem.New(problem.Failed, "a later version of ToolFunnel has written it").WithCure("update this one"))
	} else if found < version {
		// Each page is a system call, twice over, so small ones make long arguments costly.
		db.exec(fmt.Sprintf(`PRAGMA page_size=16384; PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL;
			BEGIN IMMEDIATE; %s PRAGMA user_version=%d; COMMIT`, tables, version))
	}
	work(db)
	for _, statement := range db.statements {
		statement.Close()
	}
	return errors.Join(db.err, conn.Close()) // which rolls back what has not been committed
}

func (db *database) fail(err error) { db.err = cmp.Or(db.err, err) }

// exec runs statements that take no arguments.
func (db *database) exec(sql string) {
	if db.err == nil {
		db.err = db.Exec(sql)
	}
}

// rows runs one statement, which is prepared only once.
func (db *database) rows(sql string, args ...any) iter.Seq[*sqlite3.Stmt] {
	return func(yield func(*sqlite3.Stmt) bool) {
		if db.err == nil && db.statements[sql] == nil {
			db.statements[sql], _, db.err = db.Prepare(sql)
		}
		statement := db.statements[sql]
		if db.err != nil {
			return
		}
		for i, arg := range args {
			switch arg := arg.(type) {
			case string:
				db.fail(statement.BindText(i+1, arg))
			case rawjson.Value:
				db.fail(statement.BindRawText(i+1, arg))
			default:
				db.fail(statement.BindInt64(i+1, reflect.ValueOf(arg).Int()))
			}
		}
		for db.err == nil && statement.Step() {
			if !yield(statement) {
				break
			}
		}
		db.fail(cmp.Or(statement.Err(), statement.Reset()))
	}
}

// run takes one statement to its end, and returns the number that it gives, or 0.
func (db *database) run(sql string, args ...any) (number int64) {
	for row := range db.rows(sql, args...) {
		number = row.ColumnInt64(0)
	}
	return number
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
	return use(ctx, h, false, func(db *database) {
		db.exec(`BEGIN IMMEDIATE; SELECT max(id) FROM calls; SELECT max(id) FROM parts; ROLLBACK`)
	})
}

// Clear drops every call. It removes the files, so that nothing is left even of a damaged history.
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
