package ops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp/oauth"
	"toolfunnel/tools"
)

// AddUpstream attaches a server and curates some of its tools. It returns the entry as written.
func (o Ops) AddUpstream(ctx context.Context, u home.Upstream, expose []home.Exposure) (*home.Upstream, error) {
	u.Transport = u.Kind()
	u.Cwd = o.CwdFor(&u)
	if u.Enabled == nil {
		u.Enabled = new(true)
	}
	return &u, o.apply(ctx, func(tx *home.Tx) error {
		tx.Use(home.ServersFile)
		if err := u.Validate(); err != nil {
			return err
		}
		if len(u.ID) > 64 || strings.ContainsFunc(u.ID, unicode.IsControl) {
			return errors.New("id must be a short name on one line")
		}
		if tx.Servers.Index(u.ID) >= 0 {
			return fmt.Errorf("an upstream with the id %q already exists: choose another id, or remove that one first", u.ID)
		}
		tx.Append(home.ServersFile, rawjson.Marshal(u), "upstreams")
		rows := slices.Clone(tx.Servers.Expose)
		for _, row := range expose {
			row.Upstream = u.ID
			if slices.ContainsFunc(rows, sameTool(row)) {
				return fmt.Errorf("expose names the tool %q twice", row.Tool)
			}
			if err := checkExposure(tx, rows, row); err != nil {
				return err
			}
			rows = append(rows, row)
			tx.Append(home.ServersFile, rawjson.Marshal(row), "expose")
		}
		return nil
	}, "mcp_add", "id", u.ID)
}

// CwdFor is the cwd that a new upstream is written with.
func (o Ops) CwdFor(u *home.Upstream) string {
	if u.Kind() == home.Stdio && u.Cwd == "" && !o.pointsIntoHome(u) {
		return home.ProjectDir
	}
	return u.Cwd
}

// pointsIntoHome reports whether the command or an argument is a relative path to something in the home.
func (o Ops) pointsIntoHome(u *home.Upstream) bool {
	return slices.ContainsFunc(append([]string{u.Command}, u.Args...), func(word string) bool {
		if !filepath.IsLocal(word) || !strings.ContainsAny(word, `/\.`) || filepath.Clean(word) == "." {
			return false
		}
		_, err := os.Stat(o.Home.Path(word))
		return err == nil || strings.HasPrefix(filepath.ToSlash(filepath.Clean(word)), "mcp/servers/")
	})
}

func findUpstream(tx *home.Tx, id string) (int, error) {
	tx.Use(home.ServersFile)
	if at := tx.Servers.Index(id); at >= 0 {
		return at, nil
	}
	return -1, unknown("upstream", id, tx.Servers.IDs(), "upstreams")
}

// UpdateUpstream replaces an upstream's entry, provided that it still is as before.
func (o Ops) UpdateUpstream(ctx context.Context, before, after home.Upstream) error {
	after.ID = before.ID
	return o.apply(ctx, func(tx *home.Tx) error {
		at, err := findUpstream(tx, before.ID)
		if err != nil {
			return err
		}
		if !same(tx.Servers.Upstreams[at], before) {
			return fmt.Errorf("the upstream %q: %w", before.ID, ErrStale)
		}
		if !after.IsEnabled() {
			unwrap(tx, before.ID)
		}
		replace(tx, home.ServersFile, before, after, "upstreams", at)
		return after.Validate()
	}, "mcp_update", "id", before.ID)
}

// EnableUpstream switches an upstream. Switching the wrapped one off ends the wrap, which it reports.
func (o Ops) EnableUpstream(ctx context.Context, id string, enabled bool) (wrapCleared bool, err error) {
	err = o.apply(ctx, func(tx *home.Tx) error {
		at, err := findUpstream(tx, id)
		if err == nil {
			wrapCleared = !enabled && unwrap(tx, id)
			tx.Set(home.ServersFile, enabled, "upstreams", at, "enabled")
		}
		return err
	}, "mcp_state", "id", id, "action", action(enabled))
	return wrapCleared, err
}

func action(enabled bool) string {
	if enabled {
		return "enable"
	}
	return "disable"
}

// RemoveUpstream deletes an upstream with its curated rows and pins. Its tools' dials stay, in case it comes back.
func (o Ops) RemoveUpstream(ctx context.Context, id string) (wrapCleared bool, err error) {
	err = o.apply(ctx, func(tx *home.Tx) error {
		at, err := findUpstream(tx, id)
		if err != nil {
			return err
		}
		wrapCleared = unwrap(tx, id)
		tx.Delete(home.ServersFile, "upstreams", at)
		for i, row := range slices.Backward(tx.Servers.Expose) {
			if row.Upstream == id {
				tx.Delete(home.ServersFile, "expose", i)
				moveDials(tx, row, home.Exposure{Upstream: id, Tool: row.Tool})
			}
		}
		return nil
	}, "mcp_state", "id", id, "action", "remove")
	if err == nil {
		err = os.Remove(pins.Path(o.Home, id))
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		if signOut := (oauth.Account{Home: o.Home.Dir, UpstreamID: id}).Logout(); signOut != nil {
			err = errors.Join(err,
				fmt.Errorf("%s is removed, but its sign-in stays until `toolfunnel upstreams logout %[1]s` succeeds: %w",
					id, signOut))
		}
	}
	return wrapCleared, err
}

func sameTool(row home.Exposure) func(home.Exposure) bool {
	return func(other home.Exposure) bool { return other.Upstream == row.Upstream && other.Tool == row.Tool }
}

func checkExposure(tx *home.Tx, rows []home.Exposure, row home.Exposure) error {
	name := row.Name()
	clashes := func(other home.Exposure) bool {
		return !sameTool(row)(other) && other.IsEnabled() && other.Name() == name
	}
	switch {
	case row.Tool == "":
		return errors.New("a curated row needs a tool")
	case row.As != "" && names.Portable(row.As) != row.As:
		return fmt.Errorf("the alias %q must be at most 64 letters, digits, _ and -", row.As)
	case tx.Register.Index(name) >= 0 || names.Reserved(name) || name == tools.WrapKey ||
		slices.ContainsFunc(rows, clashes):
		return fmt.Errorf("the name %q is taken: choose another alias", name)
	}
	return nil
}

// Curate lists an upstream's tool at the top level, or changes its row. The tool's dials follow it to its new name.
func (o Ops) Curate(ctx context.Context, row home.Exposure) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		if _, err := findUpstream(tx, row.Upstream); err != nil {
			return err
		}
		if names, seen := pins.Names(o.Home, row.Upstream); seen && !slices.Contains(names, row.Tool) {
			return unknown("tool of "+row.Upstream+" called", row.Tool, names, "tools")
		}
		old := home.Exposure{Upstream: row.Upstream, Tool: row.Tool}
		if at := slices.IndexFunc(tx.Servers.Expose, sameTool(row)); at >= 0 {
			old = tx.Servers.Expose[at]
			replace(tx, home.ServersFile, old, row, "expose", at)
		} else {
			tx.Append(home.ServersFile, rawjson.Marshal(row), "expose")
		}
		moveDials(tx, old, row)
		return checkExposure(tx, tx.Servers.Expose, row)
	}, "mcp_expose", "id", row.Upstream, "tool", row.Tool, "as", row.Name())
}

// Uncurate removes a tool's curated row, and with it its alias.
func (o Ops) Uncurate(ctx context.Context, upstream, tool string) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		tx.Use(home.ServersFile)
		plain := home.Exposure{Upstream: upstream, Tool: tool}
		at := slices.IndexFunc(tx.Servers.Expose, sameTool(plain))
		if at < 0 {
			return fmt.Errorf("the tool %q of %q is not curated", tool, upstream)
		}
		moveDials(tx, tx.Servers.Expose[at], plain)
		tx.Delete(home.ServersFile, "expose", at)
		return nil
	}, "mcp_expose", "id", upstream, "tool", tool, "action", "remove")
}

// moveDials keeps a renamed tool from being switched on by the renaming.
func moveDials(tx *home.Tx, from, to home.Exposure) {
	surfaced := func(row home.Exposure) string {
		if !row.IsEnabled() {
			row.As = ""
		}
		return row.Name()
	}
	dials := rawjson.Members(tx.JSON(home.ToolStateFile)).Get(surfaced(from))
	if dials != nil && surfaced(from) != surfaced(to) {
		tx.Set(home.ToolStateFile, rawjson.Compact(dials), surfaced(to))
		tx.Delete(home.ToolStateFile, surfaced(from))
	}
}

// Wrap makes every gateway on the home stand in for one upstream, under the given name or else its own.
func (o Ops) Wrap(ctx context.Context, id, name string) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		at, err := findUpstream(tx, id)
		if err != nil {
			return err
		}
		if !tx.Servers.Upstreams[at].IsEnabled() {
			return fmt.Errorf("the upstream %q is disabled: enable it first", id)
		}
		tx.Set(home.ToolStateFile, id, tools.WrapKey)
		setOrDelete(tx, "wrapName", name)
		return nil
	}, "wrap", "upstream", id)
}

// Unwrap ends the wrap, and returns the upstream that was wrapped, if any.
func (o Ops) Unwrap(ctx context.Context) (was string, err error) {
	err = o.apply(ctx, func(tx *home.Tx) error {
		tx.Use(home.ToolStateFile)
		was = tx.State.Wrapped
		unwrap(tx, was)
		return nil
	}, "wrap", "upstream", rawjson.Null)
	return was, err
}

func unwrap(tx *home.Tx, id string) bool {
	if id == "" || tx.State.Wrapped != id {
		return false
	}
	tx.Delete(home.ToolStateFile, tools.WrapKey)
	tx.Delete(home.SettingsFile, "wrapName")
	return true
}

// AcceptChanges pins the changes to an upstream's tools that a person has been shown.
func (o Ops) AcceptChanges(ctx context.Context, id string, digests []string) error {
	if err := pins.Accept(ctx, o.Home, id, digests); err != nil {
		return err
	}
	o.audit(o.Home.Snapshot(), "mcp_review", "id", id, "accepted", len(digests))
	return nil
}
