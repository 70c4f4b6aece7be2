package listings

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"toolfunnel/internal/jsonfile"
)

// A wrapped server's own answers lie in a folder beside its listing, one to a file.
const answersSuffix = ".answers"

// A wrapped server is cached for each project, so those that have not run for this long are dropped.
const unusedLifetime = 30 * 24 * time.Hour

func (s *Store) answerPath(question string) string {
	return filepath.Join(strings.TrimSuffix(s.path, ".json")+answersSuffix, question)
}

// Answer returns the line that SetAnswer has kept for a question, or nil.
func (s *Store) Answer(question string) []byte {
	line, _ := os.ReadFile(s.answerPath(question)) // without it, the server is asked
	return line
}

// SetAnswer keeps a line of the server's, or forgets the old one if line is nil. It is best effort, like any cache.
func (s *Store) SetAnswer(question string, line []byte) {
	path := s.answerPath(question)
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		dropUnused(filepath.Dir(s.path))
	}
	switch {
	case line == nil:
		_ = os.Remove(path)
	case !bytes.Equal(line, s.Answer(question)):
		_ = jsonfile.WriteAtomic(path, line)
	}
}

func dropUnused(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, holdsAnswers := strings.CutSuffix(entry.Name(), answersSuffix)
		listing := filepath.Join(dir, name+".json")
		if holdsAnswers && !isRecent(listing) && !isRecent(filepath.Join(dir, entry.Name())) {
			_ = os.Remove(listing)
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

func isRecent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) < unusedLifetime
}
