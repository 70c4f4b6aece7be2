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

func (e *env) pauseCommand(use, short string, paused bool) *cobra.Command {
	return e.command(use, short, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		return e.done(e.ops.SetPaused(ctx, paused), rawjson.Of("paused", paused), "%s",
			cmp.Or(when(paused, pauseInWords(e.home.Snapshot().Settings)), "Calls run again."))
	})
}

func pauseInWords(settings home.Settings) string {
	const paused = "Paused. Every call is refused until `toolfunnel resume`.\n"
	if settings.PauseClientTools {
		return paused + "That covers the own shell, edits and fetches of each guarded client."
	}
	return paused + "Clients' own shell, edits and fetches go on. To pause them too in guarded clients: " +
		"`toolfunnel config set pauseClientTools true`."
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

func (e *env) configCommand() *cobra.Command {
	return group("config", "Show and change the settings of toolfunnel.json",
		e.command("path", "Print the config home", cobra.NoArgs, func(context.Context, []string) error {
			return e.done(nil, rawjson.Of("home", e.home.Dir), "%s", e.home.Dir)
		}),
		e.command("list", "List the settings", cobra.NoArgs, func(context.Context, []string) error {
			snapshot := e.home.Snapshot()
			e.noteIgnoredSettings(snapshot)
			if err := snapshot.Unread(home.SettingsFile); err != nil || e.asJSON {
				return e.done(err, e.settings(), "")
			}
			return table(e, e.settings(), "", "NAME VALUE", func(m rawjson.Member) []string {
				return []string{m.Name, string(m.Value)}
			})
		}),
		e.command("reset FILE", "Start a config file afresh; the old one is kept beside it", cobra.ExactArgs(1),
			func(ctx context.Context, args []string) error {
				backup, err := e.ops.ResetFile(ctx, args[0])
				return e.done(err, rawjson.Of("file", args[0], "backup", backup), "%s is as in a new home.%s", args[0],
					when(backup != "", " The old one is "+backup+"."))
			}),
		e.completing(e.settingNames,
			e.command("set NAME VALUE", `Change a setting; 0 or "" restores its default, but maxResultChars 0 cuts nothing`,
				cobra.ExactArgs(2), e.setSetting)),
	)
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
	var err error
	if args[1] == "" {
		change.Defaults = []string{name}
	} else {
		err = rawjson.Unmarshal(rawjson.Of(name, value).Value(), &change)
	}
	if err == nil {
		err = e.ops.Configure(ctx, change)
	}
	if err == nil {
		running, _ := link.Running(e.home.Dir)
		for _, sentence := range health.ShutOut(change, running) {
			e.notef("%s", sentence)
		}
	}
	now := e.settings().Only(name)
	return e.done(err, now, "%s is now %s.", name, now.Get(name))
}

type profileRow struct {
	Name    string       `json:"name"`
	Profile home.Profile `json:",embed"`
}

func (e *env) profilesCommand() *cobra.Command {
	names := func() []string { return slices.Sorted(maps.Keys(e.home.Snapshot().Settings.Profiles)) }
	var profile home.Profile
	set := e.command("set NAME", "Add or replace a profile", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return e.done(e.ops.SetProfile(ctx, args[0], profile), profileRow{args[0], profile},
				"Saved. Use it with `toolfunnel clients connect CLIENT --profile %s`.", args[0])
		})
	set.Long = set.Short +
		".\n\nWith --upstreams or --tools, a client gets only what they name. With neither, it gets everything."
	set.Example = "  toolfunnel profiles set coding --upstreams github,files --tools hash,memory_read_*\n  toolfunnel " +
		"profiles set all-direct --surface direct"
	set.Flags().StringSliceVar(&profile.Upstreams, "upstreams", nil, "whole upstreams, with their resources and prompts")
	set.Flags().StringSliceVar(&profile.Tools, "tools", nil, "single tools, by id or surfaced name; * is a wildcard")
	set.Flags().StringVar(&profile.Surface, "surface", "", "lean (the meta-tools; default) or direct (the real tools)")
	return group("profiles", "Give clients different parts of the toolbox",
		e.command("list", "List the profiles", cobra.NoArgs, func(context.Context, []string) error {
			snapshot := e.home.Snapshot()
			if err := snapshot.Unread(home.SettingsFile); err != nil {
				return err
			}
			var rows []profileRow
			for _, name := range names() {
				rows = append(rows, profileRow{name, snapshot.Settings.Profiles[name]})
			}
			return table(e, rows, "No profiles. Add one with `toolfunnel profiles set`.", "NAME SURFACE UPSTREAMS TOOLS",
				func(row profileRow) []string {
					p := row.Profile
					rest := cmp.Or(when(!row.Profile.Limits(), "all"), "-")
					return []string{
						row.Name, cmp.Or(p.Surface, "lean"), cmp.Or(strings.Join(p.Upstreams, ","), rest),
						cmp.Or(strings.Join(p.Tools, ","), rest),
					}
				})
		}),
		e.completing(names, set),
		e.completing(names, e.command("rename NAME NEW", "Rename a profile, in clients' entries too", cobra.ExactArgs(2),
			func(ctx context.Context, args []string) error {
				return e.done(references.RenameProfile(ctx, e.ops, args[0], args[1]), rawjson.Of("name", args[1], "was", args[0]),
					"Renamed %s to %s.", args[0], args[1])
			})),
		e.completing(names, e.command("remove NAME", "Remove a profile", cobra.ExactArgs(1),
			func(ctx context.Context, args []string) error {
				return e.done(references.RemoveProfile(ctx, e.ops, args[0]), rawjson.Of("name", args[0], "removed", true),
					"Removed %s.", args[0])
			})),
	)
}
