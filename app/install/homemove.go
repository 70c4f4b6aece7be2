package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/filelock"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/secrets"
	"toolfunnel/tools"
)

// These files in the home travel with it, and so say which side of the rename a move was on when it was cut short.
const (
	movedMark      = "run/moved"
	unfinishedMark = "run/moving"
)

// A HomeMove takes a config home to another place on the same volume. One
// rename does it. Everything before that only adds, and everything after it can be repeated.
type HomeMove struct {
	From, To string
	// InUse reports whether another ToolFunnel runs, which may be working in From.
	InUse func() bool
	// Follow points at To whatever outside the home names From.
	Follow func(ctx context.Context) error
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Current is where the home is now.
func (m HomeMove) Current() string {
	if isFolder(m.From) && !exists(filepath.Join(m.To, movedMark)) {
		return m.From
	}
	return m.To
}

// Pending reports whether Run has anything left to do.
func (m HomeMove) Pending() bool {
	return m.Current() == m.From || exists(filepath.Join(m.To, unfinishedMark))
}

// Lock keeps a move from starting, or waits for the end of one.
func (m HomeMove) Lock(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	unlock, err = filelock.Take(ctx, m.To+".lock")
	if err != nil {
		return nil, fmt.Errorf("waiting for another ToolFunnel to move the config home: %w", err)
	}
	return unlock, nil
}

// Obstacle says why the home stays where it is for now, or returns nil.
func (m HomeMove) Obstacle() error {
	info, err := os.Lstat(m.From)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is a link: make %s that link, and remove it", m.From, m.To)
	case exists(m.To):
		return fmt.Errorf("%s exists already: remove or rename it", m.To)
	}
	for _, folder := range []string{tools.ScriptsDir, "hooks/scripts"} {
		_ = filepath.WalkDir(filepath.Join(m.From, folder), func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			if text, _ := os.ReadFile(path); bytes.IndexByte(text, 0) < 0 && m.spellings().Match(text) {
				err = fmt.Errorf("%s names that folder: have it read TOOLFUNNEL_HOME instead", path)
				return fs.SkipAll
			}
			return nil
		})
	}
	if err == nil && m.InUse() {
		return errors.New("another ToolFunnel is running: quit the app and your AI clients, and run any toolfunnel command")
	}
	return err
}

// spellings matches From as a file may write it. Its group is what follows.
func (m HomeMove) spellings() *regexp.Regexp {
	const separator = `(?:\\+|/)`
	var parts []string
	for _, part := range regexp.MustCompile(`[\\/]`).Split(filepath.Dir(m.From), -1) {
		parts = append(parts, regexp.QuoteMeta(part))
	}
	return regexp.MustCompile(`(?i)(?:` + strings.Join(parts, separator) +
		`|%APPDATA%|\$\{env:APPDATA\}|\$(?:env:)?APPDATA)` +
		separator + regexp.QuoteMeta(filepath.Base(m.From)) + `([^\w.-]|$)`)
}

// Run moves the home, or finishes a move that was cut short. After an error the home is whole, at Current.
func (m HomeMove) Run(ctx context.Context) error {
	unlock, err := m.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for _, step := range m.steps(ctx) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (m HomeMove) steps(ctx context.Context) (steps []func() error) {
	if m.Current() == m.From {
		mark := func(name string) func() error {
			return func() error { return jsonfile.WriteAtomic(filepath.Join(m.From, name), []byte(m.From+"\n")) }
		}
		steps = append(steps, m.Obstacle, m.copyKeychain, mark(unfinishedMark), mark(movedMark),
			func() error { return os.Rename(m.From, m.To) })
	}
	if !m.Pending() {
		return nil
	}
	return append(steps, m.leaveNotice, m.rewritePaths, func() error { return m.Follow(ctx) }, m.clearKeychain,
		func() error { return os.Remove(filepath.Join(m.To, unfinishedMark)) })
}

// eachShelf gives the keychain's items for the old place and the new, which are named after those places.
func (m HomeMove) eachShelf(visit func(from, to secrets.Store) error) error {
	if (secrets.Store{Home: m.Current()}).Kind() != secrets.Keychain {
		return nil
	}
	for _, shelf := range []string{"", secrets.SignInShelf} {
		from := secrets.Store{Home: paths.Real(m.From), Shelf: shelf}
		if err := visit(from, secrets.Store{Home: paths.Real(m.To), Shelf: shelf}); err != nil {
			return err
		}
	}
	return nil
}

func (m HomeMove) copyKeychain() error { return m.eachShelf(secrets.Store.CopyKeychainTo) }

func (m HomeMove) clearKeychain() error {
	return m.eachShelf(func(from, _ secrets.Store) error { return from.ClearKeychain() })
}

// leaveNotice puts a file where the home was. An older ToolFunnel then refuses
// to start there, and does not make a fresh home that has none of the user's rules.
func (m HomeMove) leaveNotice() error {
	if exists(m.From) {
		return nil
	}
	return os.WriteFile(m.From, []byte("ToolFunnel's config home has moved to "+m.To+"\r\n"), 0o600)
}

// rewritePaths corrects the entries that name a file of the home by its full path.
func (m HomeMove) rewritePaths() error {
	to := strings.ReplaceAll(filepath.ToSlash(m.To), "$", "$$")
	if filepath.Separator == '\\' {
		to = strings.ReplaceAll(to, "/", `\\`) // as JSON writes it
	}
	for _, name := range []string{
		home.ManifestFile, home.ServersFile, home.RegisterFile, home.SettingsFile, home.LogFile,
	} {
		path := filepath.Join(m.To, name)
		old, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !m.spellings().Match(old) {
			continue
		}
		if name == home.ManifestFile {
			old = withHookIDs(old)
		}
		if err == nil {
			err = jsonfile.WriteAtomic(path, m.spellings().ReplaceAll(old, []byte(to+"${1}")))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withHookIDs writes out the ids that are derived from commands, so that the hooks keep their switches.
func withHookIDs(data []byte) []byte {
	doc, err := jsonfile.Parse(data)
	if err != nil {
		return data
	}
	manifest, _ := hooks.ParseManifest(doc.JSON())
	for i, entry := range rawjson.Items(rawjson.Members(doc.JSON()).Get("hooks")) {
		if i < len(manifest.Specs) && !rawjson.Members(entry).Has("id") {
			err = cmp.Or(err, doc.Set(manifest.Specs[i].ID, "hooks", i, "id"))
		}
	}
	if err != nil {
		return data
	}
	return doc.Bytes()
}
