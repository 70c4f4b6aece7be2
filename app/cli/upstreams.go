package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/app/references"
	"toolfunnel/gateway"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/browser"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

func (e *env) upstreamsCommand() *cobra.Command {
	rename := e.onUpstream("rename ID NEW", "Give an upstream another id, which also renames its tools", e.renameUpstream)
	rename.Long += "\nIts dials, aliases, pins and sign-in follow, and so do profiles and clients' entries.\n" +
		"The rename is refused if a hook goes by the old id."
	return group("upstreams", "Add and manage upstreams, the MCP servers behind ToolFunnel",
		e.command("list", "List the upstreams, without starting them", e.listUpstreams),
		e.searchRegistryCommand(),
		e.upstreamsAddCommand(),
		e.command("outdated", "List the installed servers that have a new version, or have been withdrawn", e.listOutdated),
		e.upgradeCommand(),
		e.upstreamsSetCommand(),
		rename,
		e.onUpstream("restart ID", "Start an upstream again, in every client that runs it", e.restartUpstream),
		e.onUpstream("logs ID", "Print what an upstream last wrote to stderr, and what its sandbox refused", e.upstreamLogs),
		e.onUpstream("enable ID", "Switch an upstream on", e.switchUpstream(true)),
		e.onUpstream("disable ID", "Switch an upstream off", e.switchUpstream(false)),
		e.upstreamsRemoveCommand(),
		e.onUpstream("test ID", "Start an upstream once, and list its tools", e.testUpstream),
		e.loginCommand(),
		e.onUpstream("logout ID", "Forget the sign-in to a remote upstream", e.logOut),
		e.exposeCommand(),
		e.onUpstream("unexpose ID TOOL", "Put an exposed tool back behind the meta-tools, and drop its alias", e.unexpose),
		e.reviewCommand(),
	)
}

// onUpstream makes a command whose first argument is an upstream's id.
func (e *env) onUpstream(use, summary string, run action) *cobra.Command {
	return e.commandOn(func() []string { return e.home.Snapshot().Servers.IDs() }, use, summary, run)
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

func (row upstreamRow) cells() []string {
	u := row.Upstream
	state := commas(onOff(u.IsEnabled()), when(u.IsInPlace() || row.InPlace != nil, "in-place"),
		when(u.Sandbox != nil, "sandboxed"), when(u.Share, "shared"), when(row.Wrapped, "wrapped"),
		when(row.Error != "", "failed"), when(row.Changes > 0, "to-review"))
	launch := "(no client wraps it now)"
	if !u.IsInPlace() {
		launch = cmp.Or(u.URL, u.Command+" "+strings.Join(u.Args, " "))
	} else if row.InPlace != nil {
		launch = row.InPlace[0].Launch
	}
	tools := cmp.Or(when(row.Tools > 0, fmt.Sprint(row.Tools)), "-")
	return []string{u.ID, state, tools, listOr(ops.ClientsOf(row.InPlace), "-"), launch}
}

func (e *env) listUpstreams(context.Context, []string) error {
	snapshot := e.home.Snapshot()
	if err := snapshot.Unread(home.ServersFile); err != nil {
		return err
	}
	checker := e.checker()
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
	return list(e, rows, "No upstreams. Add one with `toolfunnel upstreams add`, or `toolfunnel setup`.",
		"ID STATE TOOLS IN-PLACE-IN SERVER", upstreamRow.cells)
}

func (e *env) switchUpstream(enabled bool) action {
	return func(ctx context.Context, args []string) error {
		cleared, err := e.ops.EnableUpstream(ctx, args[0], enabled)
		return e.done(err, rawjson.Of("id", args[0], "enabled", enabled, "wrapCleared", cleared), "%s is %s.%s", args[0],
			onOff(enabled), wrapNote(cleared))
	}
}

func (e *env) renameUpstream(ctx context.Context, args []string) error {
	err := references.RenameUpstream(ctx, e.ops, args[0], args[1])
	return e.done(err, rawjson.Of("id", args[1], "was", args[0]), "Renamed %s to %s.", args[0], args[1])
}

func (e *env) upstreamsRemoveCommand() *cobra.Command {
	var withFiles bool
	cmd := e.onUpstream("remove ID", "Remove an upstream", func(ctx context.Context, args []string) error {
		id := args[0]
		cleared, err := references.RemoveUpstream(ctx, e.ops, id)
		hasFiles := e.ops.KeptFiles(id) != ""
		if withFiles && hasFiles && problem.Is(err, problem.NotFound) { // it was removed before
			err = nil
		}
		removed := rawjson.Of("id", id, "removed", true, "wrapCleared", cleared)
		if err == nil && hasFiles && (withFiles || isTerminal(e.in) && e.confirm(ctx, "Delete those files too?")) {
			return e.done(e.ops.DeleteFiles(ctx, id), removed.With("filesDeleted", rawjson.Marshal(true)),
				"Removed %s, and deleted its files.%s", id, wrapNote(cleared))
		}
		return e.done(err, removed, "Removed %s.%s", id, wrapNote(cleared))
	})
	cmd.Flags().BoolVar(&withFiles, "delete-files", false, "also delete the files that an installed server has written")
	return cmd
}

func (e *env) exposeCommand() *cobra.Command {
	var row home.Exposure
	cmd := e.onUpstream("expose ID TOOL", "List one of an upstream's tools to clients, beside the meta-tools",
		func(ctx context.Context, args []string) error {
			row.Upstream = args[0]
			row.Tool = args[1]
			return e.done(e.ops.Curate(ctx, row), row, "Clients now see %s.", row.Name())
		})
	cmd.Flags().StringVar(&row.As, "as", "", "list it under the alias `NAME` (default: ID_TOOL)")
	return cmd
}

func (e *env) unexpose(ctx context.Context, args []string) error {
	return e.done(e.ops.Uncurate(ctx, args[0], args[1]), rawjson.Of("upstream", args[0], "tool", args[1], "removed", true),
		"%s is no longer listed to clients.", args[1])
}

func (e *env) wrapCommand() *cobra.Command {
	var off bool
	var name string
	cmd := e.onUpstream("wrap [ID]", "Have the funnel show only one upstream, as it is, to every client",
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
					"Wrapping: %s\nUpstreams: %s", cmp.Or(s.State.Wrapped, "nothing"), listOr(s.Servers.IDs(), "none"))
			}
			if err := e.ops.Wrap(ctx, args[0], name); err != nil {
				return err
			}
			if _, err := e.probe(ctx, args[0]); err != nil {
				e.notef("Clients will get an error until this is fixed: %v", err)
			}
			return e.done(nil, rawjson.Of("wrapping", args[0]),
				"Every client of this home now sees only %s. Undo it with `toolfunnel wrap --off`.", args[0])
		})
	cmd.Long += "\nHooks and dials still apply. To do this in one client alone, add --wrap ID to its entry.\n" +
		`To put a client's own servers behind the gate, use "toolfunnel clients wrap" instead.`
	cmd.Flags().BoolVar(&off, "off", false, "have the funnel show all tools again")
	cmd.Flags().StringVar(&name, "as", "", "give the server's name as `NAME` (default: the upstream's own)")
	return cmd
}

func (e *env) loginCommand() *cobra.Command {
	var noBrowser bool
	cmd := e.onUpstream("login ID", "Sign in to a remote upstream, in your browser",
		func(ctx context.Context, args []string) error {
			err := e.ops.SignIn(ctx, args[0], gateway.ProjectDir(), func(address string) error {
				e.notef("Sign in to %s at this address. Waiting for the browser...\n%s", args[0], address)
				if !noBrowser && browser.Open(address) != nil {
					e.notef("No browser could be started: open the address yourself.")
				}
				if isTerminal(e.in) {
					e.notef("If the browser is on another computer, paste the address that it ends up at here.")
					go e.forwardPasted(ctx, address)
				}
				return nil
			})
			return e.done(err, rawjson.Of("id", args[0], "signedIn", true), "Signed in to %s.", args[0])
		})
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print the address, and start no browser")
	return cmd
}

// forwardPasted serves a sign-in over SSH, whose browser cannot reach our callback: it makes that last request.
func (e *env) forwardPasted(ctx context.Context, signIn string) {
	address, err := url.Parse(signIn)
	if err != nil {
		return
	}
	callback := address.Query().Get("redirect_uri") + "?"
	for lines := bufio.NewScanner(e.in); lines.Scan(); {
		pasted := strings.TrimSpace(lines.Text())
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, pasted, nil)
		if err != nil || !strings.HasPrefix(pasted, callback) {
			e.notef("That is not it: the address starts with %s", callback)
			continue
		}
		if resp, err := http.DefaultClient.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusNotFound {
				e.notef("That address belongs to another sign-in.")
			}
		}
	}
}

func (e *env) logOut(_ context.Context, args []string) error {
	return e.done(e.ops.SignOut(args[0]), rawjson.Of("id", args[0], "signedIn", false), "Signed out of %s.", args[0])
}

type review struct {
	Upstream string        `json:"upstream"`
	Changes  []pins.Change `json:"changes"`
	Accepted bool          `json:"accepted"`
}

func (e *env) reviewCommand() *cobra.Command {
	var accept bool
	cmd := e.onUpstream("review [ID...]", "Show how upstreams' tools differ from their pins, and accept the changes",
		func(ctx context.Context, ids []string) error {
			if len(ids) == 0 {
				ids = e.home.Snapshot().Servers.IDs()
			}
			var reviews []review
			for _, id := range ids {
				if r, err := e.review(ctx, id, accept); err != nil {
					return err
				} else if len(r.Changes) > 0 {
					reviews = append(reviews, r)
				}
			}
			for _, fault := range e.checker().Look().Faults() { // names that stay taken for tools which have gone
				if fault.Kind == "expose" && slices.Contains(ids, fault.Subject) {
					e.printf("%s: %s", fault.Subject, fault.Detail)
				}
			}
			e.printJSON(reviews)
			if len(reviews) == 0 {
				e.printf("Nothing awaits review.")
			}
			return nil
		})
	cmd.Long += "\nA pin is the saved copy of a server's tool definitions, against which changes are noticed."
	cmd.Flags().BoolVar(&accept, "accept", false, "accept the changes without asking")
	return cmd
}

func (e *env) review(ctx context.Context, id string, accept bool) (r review, err error) {
	if _, err := e.findUpstream(id); err != nil {
		return r, err
	}
	r.Upstream = id
	r.Changes, err = pins.Pending(e.home, id)
	if err != nil || len(r.Changes) == 0 {
		return r, err
	}
	var digests []string
	for _, change := range r.Changes {
		digests = append(digests, change.Digest)
		e.printf("%s: %s %s\n%s", id, change.Tool, cmp.Or(when(change.IsNew(), "is new"), "has changed"), change.Diff())
	}
	r.Accepted = accept || !e.asJSON && isTerminal(e.in) && e.confirm(ctx, "Accept these changes?")
	if !r.Accepted {
		e.notef("Accept them with `toolfunnel upstreams review %s --accept`.", id)
		return r, nil
	}
	err = e.ops.AcceptChanges(ctx, id, digests)
	if err == nil {
		e.notef("Accepted the changes to %s.", id)
	}
	return r, err
}
