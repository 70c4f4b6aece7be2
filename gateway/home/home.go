// Package home is the config home: the plain JSON files that every gateway on
// this computer shares, read as immutable snapshots and written under one lock.
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"toolfunnel/gateway/auth"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/secrets"
	"toolfunnel/tools"
)

// The files of a home.
const (
	SettingsFile  = "toolfunnel.json"
	RegisterFile  = "tools/tools.register.json"
	ToolStateFile = "tools/tools.state.json"
	ServersFile   = "mcp/expose.json"
	ManifestFile  = "hooks/hooks.manifest.json"
	LogFile       = "logs/log.config.json"
	AuthFile      = auth.File

	hookStateName = "hooks.state.json"
)

// Home is one config home. It is safe for concurrent use.
type Home struct {
	Dir string // absolute

	mu        sync.Mutex // guards the fields below
	settings  watched[Settings]
	register  watched[tools.Register]
	toolState watched[tools.State]
	servers   watched[*Servers]
	manifest  watched[hooks.Manifest]
	hookState watched[hooks.State]
	log       watched[LogConfig]
	auth      watched[auth.Config]
	tokens    watched[auth.Tokens]
	secrets   watched[secrets.Index]
	current   *Snapshot
	lookedAt  time.Time // when the last look at the files began

	known   knownSecrets
	folders sync.Map // a folder for each path that Entries has listed
}

// Snapshot is the home at one moment. Nothing in it may be modified.
type Snapshot struct {
	Dir      string
	Settings Settings
	Register tools.Register
	State    tools.State
	Servers  *Servers
	Hooks    *hooks.Set
	Log      LogConfig

	// Broken lists the files that cannot be read as they are now.
	Broken []*FileError
}

// WindowsDefault is outside AppData, where a packaged client's gateway would write to a private copy.
const WindowsDefault = "~/.toolfunnel"

// Locate returns the home that a flag, the environment or the system names, in that order.
func Locate(flag string) (string, error) {
	if dir := cmp.Or(flag, os.Getenv("TOOLFUNNEL_HOME")); dir != "" {
		return filepath.Abs(paths.ExpandTilde(dir))
	}
	if runtime.GOOS == "windows" {
		return filepath.Abs(paths.ExpandTilde(WindowsDefault))
	}
	base, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no user config folder (%w): pass --config-dir", err)
	}
	return filepath.Join(base, "toolfunnel"), nil
}

// Open creates the home at dir if need be, and seeds it if it is new.
func Open(dir string) (*Home, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as the config home: %w", dir, err)
	}
	h := &Home{Dir: dir, known: knownSecrets{stamps: map[string]Stamp{}}}
	h.settings.bindPolicy(h, SettingsFile, parseSettings)
	h.register.bindPolicy(h, RegisterFile, tools.ParseRegister)
	h.toolState.bindPolicy(h, ToolStateFile, tools.ParseState)
	h.servers.bindPolicy(h, ServersFile, parseServers)
	h.manifest.bindPolicy(h, ManifestFile, hooks.ParseManifest)
	h.log.bindPolicy(h, LogFile, parseLogConfig)
	h.auth.bindPolicy(h, AuthFile, auth.ParseConfig)
	h.tokens.bindPolicy(h, auth.TokensFile, auth.ParseTokens)
	h.secrets.bind(h.Path(secrets.IndexFile), secrets.ParseIndex)
	h.seed()
	h.seedIgnoreFile()
	return h, nil
}

// Path is the absolute path of a file of the home. An absolute name stays as it is.
func (h *Home) Path(name string) string { return pathIn(h.Dir, name) }

func pathIn(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// Secrets is the home's secret store.
func (h *Home) Secrets() secrets.Store { return secrets.Store{Home: h.Dir} }

// Snapshot reflects every write that had returned when it was called. While
// nothing changes it returns the same pointer, at the cost of a stat for each file.
func (h *Home) Snapshot() *Snapshot { return h.SnapshotAsOf(time.Now()) }

// SnapshotAsOf has every change that was saved before a moment. Requests that arrive together so share one look at
// the files.
func (h *Home) SnapshotAsOf(moment time.Time) *Snapshot {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lookedAt.After(moment) {
		return h.current
	}
	h.lookedAt = time.Now()
	policyChanged := h.manifest.refresh()
	if policyChanged {
		if path := filepath.Join(h.hooksDirLocked(), hookStateName); path != h.hookState.path {
			h.hookState.bindPolicy(h, path, hooks.ParseState)
		}
	}
	policyChanged = h.hookState.refresh() || policyChanged
	changed := policyChanged
	for _, refresh := range [...]func() bool{h.settings.refresh, h.register.refresh, h.toolState.refresh, h.log.refresh} {
		changed = refresh() || changed
	}
	servers := h.serversLocked()
	if !changed && servers == h.current.Servers {
		return h.current
	}

	next := &Snapshot{
		Dir: h.Dir, Settings: h.settings.value, Register: h.register.value, State: h.toolState.value,
		Servers: servers, Log: h.log.value,
	}
	if policyChanged {
		next.Hooks = hooks.NewSet(h.manifest.value, h.hookState.value, h.Dir, h.hooksDirLocked())
	} else {
		next.Hooks = h.current.Hooks
	}
	for _, broken := range []*FileError{
		h.settings.err, h.register.err, h.toolState.err, h.servers.err, h.manifest.err, h.hookState.err, h.log.err,
	} {
		if broken != nil {
			next.Broken = append(next.Broken, broken)
		}
	}
	h.current = next
	return next
}

// serversLocked returns those of the last snapshot while neither their file nor a secret that they name has changed.
func (h *Home) serversLocked() *Servers {
	var previous *Servers
	if edited := h.servers.refresh(); !edited && h.current != nil {
		previous = h.current.Servers
	}
	if !h.secrets.refresh() && previous != nil {
		return previous
	}
	return withRevisions(cmp.Or(h.servers.value, &Servers{}), h.secrets.value, previous)
}

func (h *Home) hooksDirLocked() string {
	if dir := h.manifest.value.Dir; filepath.IsAbs(dir) {
		return dir
	}
	return h.Path("hooks")
}

// Auth is the HTTP server's auth configuration as it is now. While the file is
// broken the error is a *FileError, and no request may pass.
func (h *Home) Auth() (auth.Config, error) { return h.auth.current(&h.mu) }

// Tokens is the tokens that the home has issued, on the same terms as Auth.
func (h *Home) Tokens() (auth.Tokens, error) { return h.tokens.current(&h.mu) }

// AuthPolicy is Auth and Tokens together.
func (h *Home) AuthPolicy() (auth.Policy, error) {
	config, configErr := h.Auth()
	tokens, tokensErr := h.Tokens()
	return auth.Policy{Config: config, Tokens: tokens}, cmp.Or(configErr, tokensErr)
}

// HookStateFile is where the switches of the hooks are kept.
func (s *Snapshot) HookStateFile() string { return filepath.Join(s.Hooks.Dir, hookStateName) }

// Unread returns the error of the first of the named files that is broken and
// has no earlier good copy to stand in for it, or nil.
func (s *Snapshot) Unread(names ...string) error {
	for _, broken := range s.Broken {
		for _, name := range names {
			if !broken.HasCopy && filepath.Base(broken.Path) == filepath.Base(name) {
				return broken
			}
		}
	}
	return nil
}

// PolicyUnknown returns why no call can be judged, or nil.
func (s *Snapshot) PolicyUnknown() error {
	return s.Unread(SettingsFile, ToolStateFile, ManifestFile, hookStateName)
}
