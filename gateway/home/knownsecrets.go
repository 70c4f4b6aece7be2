package home

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"toolfunnel/internal/paths"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/secrets"
	"toolfunnel/tools"
)

const (
	// Scripts past these limits are not searched for tokens.
	maxSearchedFiles = 500
	maxSearchedBytes = 256 << 10
	searchDepth      = 2
	// The files are looked at again after this long for each of them, so that a burst of calls pays for one look.
	restPerFile = time.Millisecond
)

// knownSecrets are the tokens that must reach neither a model nor another upstream.
type knownSecrets struct {
	values redact.Known

	mu       sync.Mutex        // guards the fields below
	snapshot *Snapshot         // the last whose tokens were added
	files    map[string]string // that its entries read with ${file:}, with the name that each goes under
	stamps   map[string]Stamp
	nextLook time.Time
}

// KnownSecrets hides the user's tokens: those in our environment, in the home's entries and scripts, in the
// encrypted store and in ${file:} files. It reads no keychain and runs no ${cmd:}, since either may prompt a
// person. Their values are added when an upstream gets them.
func (h *Home) KnownSecrets(s *Snapshot) *redact.Known {
	k := &h.known
	k.mu.Lock()
	defer k.mu.Unlock()
	var found []string
	isNew := k.snapshot != s
	if isNew {
		k.snapshot = s
		found = slices.Concat(redact.Inherited(), h.tokensInEntries(s))
	}
	if isNew || time.Now().After(k.nextLook) {
		found = append(found, h.tokensInChangedFiles(s)...)
	}
	if len(found) > 0 {
		k.values.Add(found...)
	}
	return &k.values
}

// tokensInEntries also notes the files that the entries read.
func (h *Home) tokensInEntries(s *Snapshot) (found []string) {
	entries := slices.Clone(s.Servers.Upstreams)
	for _, hook := range s.Hooks.Hooks {
		if !hook.IsRule() {
			entries = append(entries, &Upstream{Args: append([]string{hook.Command}, hook.Args...), Env: hook.Env})
		}
	}
	for _, entry := range s.Register {
		if entry.Invoke.Command != "" {
			entries = append(entries, &Upstream{Args: []string{entry.Invoke.Command}})
		}
	}
	h.known.files = map[string]string{}
	for _, u := range entries {
		withEnvironment := u.MapText(func(_, key, text string) string {
			return ReplaceVariables(text, func(variable string) (string, bool) {
				kind, name, _ := strings.Cut(variable, ":")
				if kind == "file" {
					h.known.files[h.Path(paths.ExpandTilde(name))] = key
				}
				name, fallback, _ := strings.Cut(name, ":-")
				value, isSet := os.LookupEnv(name)
				if !isSet {
					value = fallback
				}
				return value, kind == "env"
			})
		})
		found = append(found, withEnvironment.tokens()...)
	}
	return found
}

func (h *Home) tokensInChangedFiles(s *Snapshot) (found []string) {
	k := &h.known
	if k.hasChanged(h.Path(secrets.EncryptedFile)) {
		for name, value := range h.Secrets().FileValues() {
			found = append(found, redact.Declared(name, value)...)
		}
	}
	for path, name := range k.files {
		if k.hasChanged(path) {
			found = append(found, redact.Declared(name, SecretText(readSmall(path)))...)
		}
	}
	scripts := h.filesIn(nil, h.Path(tools.ScriptsDir), searchDepth)
	scripts = h.filesIn(scripts, filepath.Join(s.Hooks.Dir, "scripts"), searchDepth)
	for _, path := range scripts {
		if k.hasChanged(path) {
			found = append(found, redact.TokensInCode(string(readSmall(path)))...)
		}
	}
	k.nextLook = time.Now().Add(time.Duration(1+len(k.files)+len(scripts)) * restPerFile)
	return found
}

// hasChanged reports whether a file may differ from what it was at the last look.
func (k *knownSecrets) hasChanged(path string) bool {
	stamp := StampOf(path)
	if stamp == k.stamps[path] {
		return false
	}
	if stamp.Settled() {
		k.stamps[path] = stamp
	}
	return true
}

// filesIn adds the files in a folder of scripts, less those of other people's packages.
func (h *Home) filesIn(files []string, dir string, depth int) []string {
	for _, entry := range h.Entries(dir) {
		path := filepath.Join(dir, entry.Name())
		switch {
		case len(files) == maxSearchedFiles:
			return files
		case !entry.IsDir():
			files = append(files, path)
		case depth > 1 && !slices.Contains([]string{"node_modules", "__pycache__", ".git", ".venv", "venv"}, entry.Name()):
			files = h.filesIn(files, path, depth-1)
		}
	}
	return files
}

// readSmall leaves a pipe alone, as which a password manager may mount a secret.
func readSmall(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSearchedBytes {
		return nil
	}
	data, _ := os.ReadFile(path) // what we cannot read, no tool can
	return data
}

// tokens are those that stand in the entry, or have been filled into it.
func (u *Upstream) tokens() []string {
	found := slices.Clone(u.Fetched)
	u.MapText(func(field, key, text string) string {
		if field != "command" && field != "cwd" {
			found = append(found, redact.Tokens(nameOf(field, key, text), text)...)
		}
		return text
	})
	return found
}

// NoteHanded adds the tokens of an expanded entry to KnownSecrets, and returns them.
func (h *Home) NoteHanded(u *Upstream) []string {
	tokens := u.tokens()
	h.NoteTokens(tokens...)
	return tokens
}

// NoteTokens adds to KnownSecrets values that surely are tokens, such as that of a sign-in.
func (h *Home) NoteTokens(tokens ...string) { h.known.values.Add(tokens...) }
