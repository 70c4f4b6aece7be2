package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/app/link"
	"toolfunnel/app/references"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/internal/rawjson"
)

func (e *env) pause(ctx context.Context, _ []string) error {
	scope := "Clients' own shell, edits and fetches go on. To pause them too in guarded clients: " +
		"`toolfunnel config set pauseClientTools true`."
	if e.home.Snapshot().Settings.PauseClientTools {
		scope = "That covers each guarded client's own shell, edits and fetches."
	}
	return e.done(e.ops.SetPaused(ctx, true), rawjson.Of("paused", true),
		"Paused. Every call is refused until `toolfunnel resume`.\n%s", scope)
}

func (e *env) resume(ctx context.Context, _ []string) error {
	return e.done(e.ops.SetPaused(ctx, false), rawjson.Of("paused", false), "Calls run again.")
}

func (e *env) configCommand() *cobra.Command {
	set := e.commandOn(e.settingNames, "set NAME VALUE", "Change a setting", e.setSetting)
	set.Long += "\n" + `The value "" restores its default. So does 0, except that maxResultChars 0 keeps results whole.`
	return group("config", "Show and change the settings in toolfunnel.json",
		e.command("path", "Print the path of the home", func(context.Context, []string) error {
			return e.done(nil, rawjson.Of("home", e.home.Dir), "%s", e.home.Dir)
		}),
		e.command("list", "List the settings", e.listSettings),
		e.command("reset FILE", "Make a file of the home as it is in a new one, and keep a copy of the old", e.resetFile),
		set,
	)
}

func (e *env) settings() rawjson.Object {
	return rawjson.Members(rawjson.Marshal(ops.SettingsOf(e.home.Snapshot())))
}

func (e *env) settingNames() (names []string) {
	for _, setting := range e.settings() {
		names = append(names, setting.Name)
	}
	return names
}

func (e *env) noteIgnoredSettings(snapshot *home.Snapshot) {
	for _, field := range snapshot.Settings.Ignored {
		e.notef("toolfunnel: %s in toolfunnel.json has the wrong type, so its default is used", field)
	}
}

func (e *env) listSettings(context.Context, []string) error {
	snapshot := e.home.Snapshot()
	e.noteIgnoredSettings(snapshot)
	if err := snapshot.Unread(home.SettingsFile); err != nil {
		return err
	}
	e.printJSON(e.settings())
	table(e, e.settings(), "", "NAME VALUE", func(m rawjson.Member) []string { return []string{m.Name, string(m.Value)} })
	return nil
}

func (e *env) resetFile(ctx context.Context, args []string) error {
	backup, err := e.ops.ResetFile(ctx, args[0])
	return e.done(err, rawjson.Of("file", args[0], "backup", backup), "%s is as in a new home.%s", args[0],
		when(backup != "", " The old one is "+backup+"."))
}

func (e *env) setSetting(ctx context.Context, args []string) error {
	name, value := args[0], rawjson.Value(args[1])
	current := e.settings().Get(name)
	if current == nil {
		return fmt.Errorf("there is no setting %q: use one of %s", name, strings.Join(e.settingNames(), ", "))
	}
	if current.Kind() == '"' || rawjson.Check(value) != nil {
		value = rawjson.Quote(args[1])
	}
	var change ops.Settings
	if args[1] == "" {
		change.Defaults = []string{name}
	} else if err := rawjson.Unmarshal(rawjson.Of(name, value).Value(), &change); err != nil {
		return err
	}
	if err := e.ops.Configure(ctx, change); err != nil {
		return err
	}
	running, _ := link.Running(e.home.Dir)
	for _, sentence := range health.ShutOut(change, running) {
		e.notef("%s", sentence)
	}
	now := e.settings().Only(name)
	return e.done(nil, now, "%s is now %s.", name, now.Get(name))
}

type profileRow struct {
	Name    string       `json:"name"`
	Profile home.Profile `json:",embed"`
}

func (e *env) profilesCommand() *cobra.Command {
	var profile home.Profile
	set := e.commandOn(e.profileNames, "set NAME", "Add or replace a profile",
		func(ctx context.Context, args []string) error {
			return e.done(e.ops.SetProfile(ctx, args[0], profile), profileRow{args[0], profile},
				"Saved. Use it with `toolfunnel clients connect CLIENT --profile %s`.", args[0])
		})
	set.Long += "\nWith --upstreams or --tools, a client gets only what they name. With neither, it gets everything."
	set.Example = "  toolfunnel profiles set coding --upstreams github,files --tools hash,memory_read_*\n" +
		"  toolfunnel profiles set all-direct --surface direct"
	set.Flags().StringSliceVar(&profile.Upstreams, "upstreams", nil, "include the whole of the upstreams with these `IDS`")
	set.Flags().StringSliceVar(&profile.Tools, "tools", nil, "include the tools with these `NAMES`, which may hold a *")
	set.Flags().StringVar(&profile.Surface, "surface", "", surfaceHelp+" (default lean)")
	return group("profiles", "Name sets of tools, so that each client can be given only some",
		e.command("list", "List the profiles", e.listProfiles),
		set,
		e.commandOn(e.profileNames, "rename NAME NEW", "Rename a profile, in clients' entries too", e.renameProfile),
		e.commandOn(e.profileNames, "remove NAME", "Remove a profile", e.removeProfile),
	)
}

func (e *env) profileNames() []string {
	return slices.Sorted(maps.Keys(e.home.Snapshot().Settings.Profiles))
}

func (e *env) listProfiles(context.Context, []string) error {
	snapshot := e.home.Snapshot()
	if err := snapshot.Unread(home.SettingsFile); err != nil {
		return err
	}
	var rows []profileRow
	for _, name := range e.profileNames() {
		rows = append(rows, profileRow{name, snapshot.Settings.Profiles[name]})
	}
	const none = "No profiles. Add one with `toolfunnel profiles set`."
	return list(e, rows, none, "NAME SURFACE UPSTREAMS TOOLS", func(row profileRow) []string {
		p, rest := row.Profile, cmp.Or(when(row.Profile.Limits(), "-"), "all")
		return []string{row.Name, cmp.Or(p.Surface, "lean"), listOr(p.Upstreams, rest), listOr(p.Tools, rest)}
	})
}

func (e *env) renameProfile(ctx context.Context, args []string) error {
	err := references.RenameProfile(ctx, e.ops, args[0], args[1])
	return e.done(err, rawjson.Of("name", args[1], "was", args[0]), "Renamed %s to %s.", args[0], args[1])
}

func (e *env) removeProfile(ctx context.Context, args []string) error {
	err := references.RemoveProfile(ctx, e.ops, args[0])
	return e.done(err, rawjson.Of("name", args[0], "removed", true), "Removed %s.", args[0])
}
