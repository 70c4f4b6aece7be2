package clients

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/home"
)

// Options adjust Connect, Disconnect and Repair.
type Options struct {
	// DryRun plans the changes, with their diffs, and writes nothing.
	DryRun bool `json:"dryRun"`
	// Profile is for Connect. Nil keeps the profile that an entry has, so that
	// connecting again never widens what a client can reach; "" removes it.
	Profile *string `json:"profile,omitempty"`
}

// Result is what happened to one client. No changes and no error mean that it
// already was as asked.
type Result struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Changes []Change `json:"changes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Advice  string   `json:"advice,omitempty"` // what to quit or restart
	Error   string   `json:"error,omitempty"`
}

// Change is an edit of one file.
type Change struct {
	Path   string `json:"path"`
	Diff   string `json:"diff"`
	Backup string `json:"backup,omitempty"`
}

func (r *Result) fail(err error) {
	r.Error = strings.TrimPrefix(r.Error+"\n"+err.Error(), "\n")
}

// Connect adds our entry to the clients named, or with no ids to all that are
// installed. A client that fails has that in its Result, and stops no other.
func (m *Manager) Connect(ids []string, options Options) ([]Result, error) {
	chosen, err := m.choose(ids)
	if err == nil {
		err = m.prepare(options)
	}
	if err != nil {
		return nil, err
	}
	return forEach(chosen, func(c *client, result *Result) {
		if _, installed := m.userFiles(c); !installed {
			result.Notes = append(result.Notes, "It does not seem to be installed, and will find the entry once it is.")
		}
		for _, path := range m.entryFiles(c) {
			m.rewrite(c, path, options.DryRun, result, func(file *config) error {
				return m.register(c, file, options.Profile, nil)
			})
		}
	}), nil
}

func forEach(chosen []*client, act func(*client, *Result)) []Result {
	results := make([]Result, len(chosen))
	for i, c := range chosen {
		results[i] = Result{ID: c.id, Name: c.name}
		act(c, &results[i])
	}
	return results
}

// prepare makes sure that an entry with these options would start.
func (m *Manager) prepare(options Options) error {
	if options.Profile != nil && *options.Profile != "" {
		h, err := home.Open(m.Home)
		if err != nil {
			return err
		}
		snapshot := h.Snapshot()
		if _, err := snapshot.Settings.Profile(*options.Profile); err != nil {
			return cmp.Or(snapshot.Unread(home.SettingsFile), err)
		}
	}
	if options.DryRun {
		return nil
	}
	return m.settleExecutable()
}

// entryFiles returns the files that should hold our entry.
func (m *Manager) entryFiles(c *client) []string {
	files, _ := m.userFiles(c)
	if !c.merges {
		return files
	}
	for _, path := range files {
		if file, err := readConfig(c, path); err != nil || file.Get(entryName).Exists() {
			return []string{path}
		}
	}
	return files[:1]
}

// register puts our entry in file, or brings it up to date.
func (m *Manager) register(c *client, file *config, profile *string, pass []string) error {
	older := filepath.Join(filepath.Dir(file.path), c.supersedes)
	if c.supersedes != "" && !file.existed && exists(older) {
		return fmt.Errorf("%s would stop reading %s if %s were created; let it convert its settings first", c.name,
			older, file.path)
	}
	current := file.Get(entryName)
	old, ours := ourLaunch(file.File)
	if current.Exists() && !ours {
		file.notes = append(file.notes, fmt.Sprintf("Another entry was called %q. Disconnecting puts it back.", entryName))
		current = gjson.Result{}
		old = launch{}
	}
	if other := m.otherEditor(c, file); other != nil {
		file.notes = append(file.notes,
			"It used the config home "+other.Home+". Servers that were moved there come back when you disconnect.")
	}
	if old.off {
		file.notes = append(file.notes, "ToolFunnel is switched off in "+c.name+"; switch it on there.")
	}
	l := m.newLaunch(old, profile)
	l.pass = pass
	entry, err := m.entryFor(c, l, current)
	if err != nil {
		return err
	}
	return file.put(entryName, entry)
}

// Repair points entries whose program is gone at this one, and changes nothing
// else in them. The app calls it at start, which also renews the copy of the
// executable that entries name when the app's own place is not stable.
func (m *Manager) Repair(ids []string, options Options) ([]Result, error) {
	chosen, err := m.choose(ids)
	if err == nil && (exists(m.stablePath()) || slices.ContainsFunc(chosen, m.needsRepair)) {
		err = m.prepare(options)
	}
	if err != nil {
		return nil, err
	}
	return forEach(chosen, func(c *client, result *Result) {
		if !m.needsRepair(c) {
			return
		}
		for _, path := range m.entryFiles(c) {
			m.rewrite(c, path, options.DryRun, result, func(file *config) error {
				l, ours := ourLaunch(file.File)
				if !ours || !l.gone() {
					return nil
				}
				l.command = m.stablePath()
				entry, err := m.entryFor(c, l, file.Get(entryName))
				if err != nil {
					return err
				}
				return file.put(entryName, entry)
			})
		}
	}), nil
}

func (m *Manager) needsRepair(c *client) bool { return m.status(c).State == NeedsRepair }
