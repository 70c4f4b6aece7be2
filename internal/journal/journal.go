// Package journal is a file of lines that several processes append to and follow.
package journal

import (
	"bytes"
	"context"
	"io"
	"math"
	"os"
	"sync"
	"time"

	"toolfunnel/internal/filelock"
)

// lockLimit bounds the wait for a process that has been suspended while it held the lock.
const lockLimit = 2 * time.Second

// Journal is one process's view of the file. It is safe for concurrent use, and a nil Journal keeps nothing.
type Journal struct {
	path string

	mu   sync.Mutex // guards the fields below
	file *os.File
	read int64 // how much News has returned
}

// At opens nothing yet.
func At(path string) *Journal { return &Journal{path: path} }

func (j *Journal) openLocked() bool {
	if j.file == nil {
		j.file, _ = os.OpenFile(j.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600) // tried again at the next use
	}
	return j.file != nil
}

// Append adds a line, and reports whether it could.
func (j *Journal) Append(line []byte) bool {
	if j == nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.openLocked() {
		return false
	}
	// The first line end closes any line that a full disk has cut short.
	_, err := j.file.Write(append(append([]byte{'\n'}, line...), '\n'))
	return err == nil
}

// News returns the whole lines that any process has added since the last call.
func (j *Journal) News() [][]byte {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.openLocked() {
		return nil
	}
	data, _ := io.ReadAll(io.NewSectionReader(j.file, j.read, math.MaxInt64-j.read)) // what is missed comes next time
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	j.read += int64(len(data))
	return bytes.FieldsFunc(data, func(char rune) bool { return char == '\n' })
}

// Lock keeps out the other processes that call it, until unlock is called.
func (j *Journal) Lock() (unlock func()) {
	if j == nil {
		return func() {}
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockLimit)
	defer cancel()
	unlock, err := filelock.Take(ctx, j.path+".lock")
	if err != nil {
		return func() {}
	}
	return unlock
}
