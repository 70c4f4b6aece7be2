package ops

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/confine"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/registry"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// AddUpstream attaches a server and curates some of its tools. It returns the entry as written.
func (o Ops) AddUpstream(ctx context.Context, u home.Upstream, expose []home.Exposure) (*home.Upstream, error) {
	u.Transport = u.Kind()
	u.Cwd = o.CwdFor(&u)
	prepareSharing(&home.Upstream{}, &u)
	if u.Enabled == nil {
		u.Enabled = new(true)
	}
	return &u, o.apply(ctx, func(tx *change) error {
		tx.Use(home.ServersFile)
		if err := cmp.Or(checkUpstream(&home.Upstream{}, &u), checkID(u.ID, maxID)); err != nil {
			return err
		}
		switch at := tx.Servers.Index(u.ID); {
		case at < 0:
			tx.Append(home.ServersFile, rawjson.Marshal(u), "upstreams")
		case !tx.Servers.Upstreams[at].IsInPlace():
			return taken("an upstream", u.ID)
		default:
			if err := fillInPlace(tx, &u); err != nil {
				return err
			}
		}
		noteSharing(tx, &home.Upstream{}, &u)
		if err := checkSandbox(tx, &home.Upstream{}, &u); err != nil {
			return err
		}
		rows := slices.Clone(tx.Servers.Expose)
		for _, row := range expose {
			row.Upstream = u.ID
			if slices.ContainsFunc(rows, sameTool(row)) {
				return problem.InField("expose", "expose names the tool %q twice", row.Tool)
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

func findUpstream(tx *change, id string) (int, error) {
	tx.Use(home.ServersFile)
	if at := tx.Servers.Index(id); at >= 0 {
		return at, nil
	}
	return -1, unknown("upstream", id, tx.Servers.IDs(), "upstreams")
}

// UpdateUpstream replaces an upstream's entry, provided that it still is as before.
func (o Ops) UpdateUpstream(ctx context.Context, before, after home.Upstream) error {
	after.ID = before.ID
	prepareSharing(&before, &after)
	err := o.apply(ctx, func(tx *change) error {
		current, err := readUpstream(tx, before.ID)
		if err != nil {
			return err
		}
		if !rawjson.Same(current.entry, before) {
			return stale("the upstream %q", before.ID)
		}
		if !after.IsEnabled() {
			unwrap(tx, before.ID)
		}
		current.replaceWith(tx, after)
		noteSharing(tx, &before, &after)
		if err := checkUpstream(&before, &after); err != nil {
			return err
		}
		return checkSandbox(tx, &before, &after)
	}, "mcp_update", "id", before.ID)
	if err == nil {
		o.releaseSecrets(&before, &after)
	}
	return err
}

// EnableUpstream switches an upstream. Switching the wrapped one off ends the wrap, which it reports.
func (o Ops) EnableUpstream(ctx context.Context, id string, enabled bool) (wrapCleared bool, err error) {
	err = o.apply(ctx, func(tx *change) error {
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

// RemoveUpstream deletes an upstream with its curated rows, pins, sign-in and bundle, and its name from profiles
// and exceptions. Its own files, its tools' dials and the hooks that guard them stay, in case it comes back.
func (o Ops) RemoveUpstream(ctx context.Context, id string) (wrapCleared bool, err error) {
	if len(o.wrappedAs(id)) > 0 {
		return o.leaveInPlace(ctx, id)
	}
	var removed *home.Upstream
	err = o.apply(ctx, func(tx *change) error {
		at, err := findUpstream(tx, id)
		if err != nil {
			return err
		}
		wrapCleared = unwrap(tx, id)
		tx.Delete(home.ServersFile, "upstreams", at)
		for i, row := range slices.Backward(tx.Servers.Expose) {
			if row.Upstream == id {
				_ = removeRow(tx, i) // a hook that names its alias stays, as all guards do
			}
		}
		removed = tx.Servers.Upstreams[at]
		forgetUpstream(tx, removed)
		return nil
	}, "mcp_state", "id", id, "action", "remove")
	if err == nil {
		o.releaseSecrets(removed, &home.Upstream{})
		if kept := cmp.Or(o.releaseBundle(removed), o.KeptFiles(id)); kept != "" {
			o.note("The files that it has written stay in %s, and it gets them back if you add it again.", kept)
		}
		if o.SignedIn(id) {
			o.note("Its sign-in goes too.")
		}
	}
	if err == nil && !o.DryRun {
		o.forgetSeen(id)
		if signOut := o.accountOf(id).Logout(); signOut != nil {
			err = problem.New(problem.Failed, "%s is removed, but its sign-in stays: %w", id, signOut).
				WithAction(problem.SignOut, id)
		}
	}
	return wrapCleared, err
}

// forgetSeen removes what gateways have recorded of an upstream. What cannot be removed does no harm.
func (o Ops) forgetSeen(id string) {
	_ = os.Remove(pins.Path(o.Home, id))
	listings.Forget(o.Home, id)
	confine.Forget(o.Home, id)
	registry.Of(o.Home).Prune()
}

func forgetUpstream(tx *change, u *home.Upstream) {
	var removed []hooks.Tool
	for _, row := range rowsOf(tx.home, tx.Snapshot, u.ID) {
		removed = append(removed, hooks.UpstreamTool(u.ID, row.Tool, ""), row.Identity())
	}
	forget(tx, removed)
	editProfiles(tx, "loses it", func(_ string, profile *home.Profile) {
		profile.Upstreams = slices.DeleteFunc(profile.Upstreams, func(id string) bool { return id == u.ID })
	})
}

// Wrap makes every gateway on the home stand in for one upstream, under the given name or else its own.
func (o Ops) Wrap(ctx context.Context, id, name string) error {
	return o.apply(ctx, func(tx *change) error {
		at, err := findUpstream(tx, id)
		if err != nil {
			return err
		}
		if tx.Servers.Upstreams[at].IsInPlace() {
			return problem.New(problem.Invalid, "%s runs in place, and so only for the clients that have it", id)
		}
		if !tx.Servers.Upstreams[at].IsEnabled() {
			return problem.New(problem.Invalid, "the upstream %q is disabled", id).WithCure("enable it first")
		}
		tx.Set(home.ToolStateFile, id, tools.WrapKey)
		tx.Delete(home.SettingsFile, "wrapName")
		if name != "" {
			tx.Set(home.SettingsFile, name, "wrapName")
		}
		return nil
	}, "wrap", "upstream", id)
}

// Unwrap ends the wrap, and returns the upstream that was wrapped, if any.
func (o Ops) Unwrap(ctx context.Context) (was string, err error) {
	err = o.apply(ctx, func(tx *change) error {
		tx.Use(home.ToolStateFile)
		was = tx.State.Wrapped
		unwrap(tx, was)
		return nil
	}, "wrap", "upstream", rawjson.Null)
	return was, err
}

func unwrap(tx *change, id string) bool {
	if id == "" || tx.State.Wrapped != id {
		return false
	}
	tx.Delete(home.ToolStateFile, tools.WrapKey)
	tx.Delete(home.SettingsFile, "wrapName")
	return true
}

// AcceptChanges pins the changes to an upstream's tools that a person has been shown.
func (o Ops) AcceptChanges(ctx context.Context, id string, digests []string) error {
	accept := func() error { return pins.Accept(ctx, o.Home, id, digests) }
	return o.perform(accept, "mcp_review", "id", id, "accepted", len(digests))
}

// ReachesNothing reports whether a profile is limited to no upstream and no tool.
func ReachesNothing(p home.Profile) bool { return p.Limits() && len(p.Upstreams)+len(p.Tools) == 0 }
