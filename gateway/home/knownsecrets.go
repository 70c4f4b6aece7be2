package home

import (
	"os"
	"path/filepath"
	"sync"

	"toolfunnel/internal/redact"
	"toolfunnel/tools"
)

// Files past these limits are not searched for tokens.
const (
	maxSearchedFiles = 2000
	maxSearchedBytes = 8 << 20
)

// knownSecrets are the secrets that must reach neither a model nor another upstream.
type knownSecrets struct {
	values redact.Known

	mu       sync.Mutex // guards the fields below
	snapshot *Snapshot  // the last whose tokens were added
	searched map[string]Stamp
}

// KnownSecrets are those that have stood in the home's entries while this process ran,
// and those that it has handed to an upstream. It never reads the keychain.
func (h *Home) KnownSecrets(s *Snapshot) *redact.Known {
	h.known.mu.Lock()
	defer h.known.mu.Unlock()
	if h.known.snapshot != s {
		h.known.snapshot = s
		h.known.values.Add(s.credentials()...)
	}
	return &h.known.values
}

func (s *Snapshot) credentials() (found []string) {
	for _, u := range s.Servers.Upstreams {
		found = append(found, u.Credentials()...)
	}
	for _, hook := range s.Hooks.Hooks {
		if !hook.IsRule() {
			found = append(found,
				(&Upstream{Args: append([]string{hook.Command}, hook.Args...), Env: hook.Env}).Credentials()...)
		}
	}
	for _, entry := range s.Register {
		if entry.Invoke.Command != "" {
			found = append(found, (&Upstream{Args: []string{entry.Invoke.Command}}).Credentials()...)
		}
	}
	return found
}

// NoteHanded adds the secrets of an expanded entry to KnownSecrets, with those that a local one inherits.
func (h *Home) NoteHanded(u *Upstream) {
	handed := append(u.Credentials(), u.Fetched...)
	if u.Kind() == Stdio {
		handed = append(handed, redact.Inherited()...)
	}
	h.known.values.Add(handed...)
}

// NoteSignIn adds the access token of a sign-in to KnownSecrets.
func (h *Home) NoteSignIn(token string) { h.known.values.Add(token) }

// SearchFiles adds to KnownSecrets those in the home's scripts, and in its copies of clients'
// files. That takes a while, so it is for calls that could read them: those that name a path.
func (h *Home) SearchFiles() {
	h.known.mu.Lock()
	defer h.known.mu.Unlock()
	if h.known.searched == nil {
		h.known.searched = map[string]Stamp{}
	}
	for _, folder := range []string{tools.ScriptsDir, "hooks/scripts", "clients"} {
		_ = filepath.WalkDir(h.Path(folder), func(path string, entry os.DirEntry, err error) error {
			switch {
			case err != nil: // what we cannot read, no tool can
			case entry.Name() == "node_modules" || entry.Name() == "__pycache__":
				return filepath.SkipDir
			case len(h.known.searched) == maxSearchedFiles:
				return filepath.SkipAll
			case !entry.IsDir():
				h.known.searchLocked(path)
			}
			return nil
		})
	}
}

func (t *knownSecrets) searchLocked(path string) {
	stamp := StampOf(path)
	if stamp == t.searched[path] || stamp.size > maxSearchedBytes {
		return
	}
	t.searched[path] = stamp
	data, _ := os.ReadFile(path) // what we cannot read, no tool can
	text := string(data)
	var found []string
	for _, span := range redact.InCode(text) {
		found = append(found, text[span.Start:span.End])
	}
	t.values.Add(found...)
}
