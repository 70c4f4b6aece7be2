package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

func (e *env) upstreamsCommand() *cobra.Command {
	return group("upstreams", "Attach and manage MCP servers",
		e.command("list", "List the upstreams, without starting them", cobra.NoArgs, e.listUpstreams),
		e.searchRegistryCommand(),
		e.upstreamsAddCommand(),
		e.outdatedCommand(),
		e.upgradeCommand(),
		e.upstreamsSetCommand(),
		e.upstreamsRenameCommand(),
		e.onUpstream("restart ID", "Start an upstream anew, for every client that runs it", cobra.ExactArgs(1),
			e.restartUpstream),
		e.onUpstream("logs ID", "Print what an upstream has last written to stderr", cobra.ExactArgs(1), e.upstreamLogs),
		e.switchUpstreamCommand("enable", "Switch an upstream on", true),
		e.switchUpstreamCommand("disable", "Switch an upstream off", false),
		e.upstreamsRemoveCommand(),
		e.onUpstream("test ID", "Start an upstream once, and list its tools", cobra.ExactArgs(1), e.testUpstream),
		e.loginCommand(),
		e.logoutCommand(),
		e.exposeCommand(),
		e.onUpstream("unexpose ID TOOL", "Take a tool off the top level, and drop its alias", cobra.ExactArgs(2),
			func(ctx context.Context, args []string) error {
				return e.done(e.ops.Uncurate(ctx, args[0], args[1]),
					rawjson.Of("upstream", args[0], "tool", args[1], "removed", true), "%s is no longer curated.", args[1])
			}),
		e.reviewCommand(),
	)
}

// onUpstream makes a command whose first argument is an upstream's id.
func (e *env) onUpstream(
	use, short string, args cobra.PositionalArgs, run func(context.Context, []string) error,
) *cobra.Command {
	return e.completing(func() []string { return e.home.Snapshot().Servers.IDs() }, e.command(use, short, args, run))
}

func (e *env) findUpstream(id string) (*home.Upstream, error) {
	snapshot := e.home.Snapshot()
	if err := snapshot.Unread(home.ServersFile); err != nil {
		return nil, err
	}
	return snapshot.Servers.Find(id)
}

func wrapNote(cleared bool) string { return when(cleared, " It was wrapped, so the wrap has ended.") }

type upstreamRow struct {
	Upstream *home.Upstream  `json:",embed"`
	Tools    int             `json:"tools"`
	Wrapped  bool            `json:"wrapped"`
	Changes  int             `json:"changesToReview"`
	InPlace  []ops.Placement `json:"inPlace,omitzero"`
	Error    string          `json:"error,omitzero"`
}

func (row upstreamRow) launch() string {
	switch u := row.Upstream; {
	case !u.IsInPlace():
		return cmp.Or(u.URL, u.Command+" "+strings.Join(u.Args, " "))
	case row.InPlace == nil:
		return "(no client wraps it now)"
	}
	return row.InPlace[0].Launch
}

func (e *env) listUpstreams(context.Context, []string) error {
	snapshot := e.home.Snapshot()
	if err := snapshot.Unread(home.ServersFile); err != nil {
		return err
	}
	checker, done := e.checker()
	defer done()
	states := checker.Upstreams(checker.Catalog())
	placements := e.ops.Placements()
	var rows []upstreamRow
	for _, u := range snapshot.Servers.Upstreams {
		names, _ := pins.Names(e.home, u.ID)
		changes, _ := pins.Pending(e.home, u.ID) // doctor reports a broken file
		row := upstreamRow{u.Masked(), len(names), snapshot.State.Wrapped == u.ID, len(changes), placements[u.ID], ""}
		row.Upstream.Enabled = new(u.IsEnabled())
		row.Upstream.Transport = u.Kind()
		if failure := states[u.ID].Problem; failure != nil {
			row.Error = failure.Error()
		}
		rows = append(rows, row)
	}
	return table(e, rows,
		"No upstreams. Add one with `toolfunnel upstreams add`, or `toolfunnel setup`.",
		"ID STATE TOOLS IN-PLACE-IN SERVER", func(row upstreamRow) []string {
			u := row.Upstream
			state := commas(onOff(u.IsEnabled()), when(u.IsInPlace() || row.InPlace != nil, "in-place"),
				when(u.Sandbox != nil, "sandboxed"), when(u.Share, "shared"), when(row.Wrapped, "wrapped"),
				when(row.Error != "", "failed"), when(row.Changes > 0, "to-review"))
			return []string{
				u.ID, state, cmp.Or(when(row.Tools > 0, fmt.Sprint(row.Tools)), "-"),
				cmp.Or(strings.Join(ops.ClientsOf(row.InPlace), ", "), "-"), row.launch(),
			}
		})
}

func (e *env) switchUpstreamCommand(use, short string, enabled bool) *cobra.Command {
	return e.onUpstream(use+" ID", short, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		cleared, err := e.ops.EnableUpstream(ctx, args[0], enabled)
		return e.done(err, rawjson.Of("id", args[0], "enabled", enabled, "wrapCleared", cleared), "%s is %s.%s", args[0],
			onOff(enabled), wrapNote(cleared))
	})
}

// probe starts an upstream once.
func (e *env) probe(ctx context.Context, u *home.Upstream) (*listings.Listing, error) {
	defer e.progress("Starting " + u.ID)()
	return pool.Probe(ctx, e.home, u, e.home.Snapshot().Settings.ClientInfo(), gateway.ProjectDir())
}

func (e *env) testUpstream(ctx context.Context, args []string) error {
	u, err := e.findUpstream(args[0])
	if err != nil {
		return err
	}
	listing, err := e.probe(ctx, u)
	if err != nil {
		return err
	}
	return e.done(nil, listing, "%s", describeListing(u.ID, listing))
}

func describeListing(id string, listing *listings.Listing) string {
	names := make([]string, len(listing.Tools))
	for i, tool := range listing.Tools {
		names[i] = tool.Text("name")
	}
	return fmt.Sprintf("%s answers in protocol %s, with %s: %s", id, listing.Server.Version,
		visible.Count(len(names), "tool"), strings.Join(names, ", "))
}

func (e *env) exposeCommand() *cobra.Command {
	var row home.Exposure
	cmd := e.onUpstream("expose ID TOOL", "List one of an upstream's tools at the top level", cobra.ExactArgs(2),
		func(ctx context.Context, args []string) error {
			row.Upstream = args[0]
			row.Tool = args[1]
			return e.done(e.ops.Curate(ctx, row), row, "Clients now see %s.", row.Name())
		})
	cmd.Flags().StringVar(&row.As, "as", "", "the name to list it under (default: ID_TOOL)")
	return cmd
}

func (e *env) wrapCommand() *cobra.Command {
	var off bool
	var name string
	cmd := e.onUpstream("wrap [ID]", "Stand in for one upstream, for every client of this home", cobra.MaximumNArgs(1),
		func(ctx context.Context, args []string) error {
			switch {
			case off && (len(args) > 0 || name != "") || len(args) == 0 && name != "":
				return errors.New("use one of `wrap ID [--as NAME]`, `wrap --off` and `wrap`")
			case off:
				was, err := e.ops.Unwrap(ctx)
				return e.done(err, rawjson.Of("cleared", true, "was", was), "Nothing is wrapped now.")
			case len(args) == 0:
				s := e.home.Snapshot()
				return e.done(s.Unread(home.ToolStateFile, home.ServersFile),
					rawjson.Of("wrapping", s.State.Wrapped, "upstreams", s.Servers.IDs()),
					"Wrapping: %s\nUpstreams: %s", cmp.Or(s.State.Wrapped, "nothing"),
					cmp.Or(strings.Join(s.Servers.IDs(), ", "), "none"))
			}
			if err := e.ops.Wrap(ctx, args[0], name); err != nil {
				return err
			}
			if u, err := e.findUpstream(args[0]); err == nil {
				if _, err := e.probe(ctx, u); err != nil {
					e.notef("Clients will get an error until this is fixed: %v", err)
				}
			}
			return e.done(nil, rawjson.Of("wrapping", args[0]),
				"Every client of this home now sees only %s. Undo it with `toolfunnel wrap --off`.", args[0])
		})
	cmd.Long = cmd.Short +
		".\n\nHooks and dials still apply. To wrap for one client alone, add --wrap ID to its launch entry."
	cmd.Flags().BoolVar(&off, "off", false, "end the wrap")
	cmd.Flags().StringVar(&name, "as", "", "the server name to show (default: the upstream's own)")
	return cmd
}
