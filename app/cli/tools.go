package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

func (e *env) toolsCommand() *cobra.Command {
	return group("tools", "List, search, add, switch and run tools",
		e.toolsListCommand(), e.toolsSearchCommand(), e.toolsShowCommand(), e.toolsRunCommand(), e.toolsAddCommand(),
		e.dialCommand("enable", "Let tools be found and run", "Enabled"),
		e.dialCommand("disable", "Keep tools from being found or run", "Disabled"),
		e.dialCommand("hot", "List tools to clients, to be called directly", "Listed to clients:"),
		e.dialCommand("unhot", "Put tools back behind the meta-tools", "No longer listed to clients:"),
		e.dialCommand("hide", "Leave tools out of this list; a model still finds them", "Hidden"),
		e.dialCommand("unhide", "Show hidden tools again", "No longer hidden:"),
		e.completing(e.toolIDs, e.command("remove ID", "Remove a local tool; its script stays", cobra.ExactArgs(1),
			func(ctx context.Context, args []string) error {
				return e.done(e.ops.RemoveTool(ctx, args[0]), rawjson.Of("id", args[0], "removed", true), "Removed %s.", args[0])
			})),
		e.toolsSetCommand(),
		e.command("restore [ID...]", "Bring back built-in tools that were removed", cobra.ArbitraryArgs,
			func(ctx context.Context, ids []string) error {
				restored, err := e.ops.RestoreBuiltins(ctx, ids...)
				return e.done(err, rawjson.Of("restored", restored), "Restored %s.",
					cmp.Or(strings.Join(restored, ", "), "nothing: no built-in is missing"))
			}),
	)
}

func (e *env) toolIDs() (ids []string) {
	client := e.client()
	defer client.Close()
	for _, tool := range client.Catalog().Tools {
		ids = append(ids, tool.ID)
	}
	return ids
}

// catalog lists every tool, starting only the upstreams that have never been listed.
func (e *env) catalog(ctx context.Context) (*catalog.Catalog, error) {
	client := e.client()
	defer client.Close()
	for _, m := range client.Catalog().Members {
		m.Adopt()
	}
	stop := e.progress("Listing the tools of new upstreams")
	c := client.Survey(ctx)
	stop()
	for _, m := range c.Unlisted {
		status := m.Status()
		e.notef("The tools of %s are missing (%s).", status.ID, status.State)
		if status.Problem != nil {
			e.notef("%v", status.Problem)
		}
	}
	return c, cmp.Or(c.Err, c.Unread(home.RegisterFile, home.ServersFile))
}

type toolRow struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Summary  string `json:"summary"`
	Category string `json:"category"`
	Upstream string `json:"upstream,omitzero"`
	Args     string `json:"args"`
	Enabled  bool   `json:"enabled"`
	Hot      bool   `json:"hot"`
	Hidden   bool   `json:"hidden"`
	Curated  bool   `json:"curated"`
	Broken   bool   `json:"broken"`
}

func (e *env) printTools(found []*catalog.Tool, empty string) error {
	snapshot := e.home.Snapshot()
	rows := make([]toolRow, len(found))
	for i, t := range found {
		rows[i] = toolRow{
			ID: t.ID, Name: t.Names.Name, Summary: t.Summary(80), Category: t.Category, Upstream: t.Names.Upstream,
			Enabled: t.Enabled, Hot: t.Hot, Hidden: t.Hidden, Curated: t.Curated,
			Broken: t.Entry != nil && ops.ToolProblem(snapshot, t.Entry) != nil,
		}
		if e.asJSON {
			rows[i].Args = t.Signature()
		}
	}
	return table(e, rows, empty, "ID CATEGORY STATE SUMMARY", func(t toolRow) []string {
		return []string{
			t.ID, t.Category,
			commas(onOff(t.Enabled), when(t.Hot, "hot"), when(t.Curated, "curated"), when(t.Hidden, "hidden"),
				when(t.Broken, "broken")),
			t.Summary,
		}
	})
}

func (e *env) toolsListCommand() *cobra.Command {
	var all bool
	var category string
	cmd := e.command("list", "List local and upstream tools", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		c, err := e.catalog(ctx)
		if err != nil {
			return err
		}
		return e.printTools(slices.DeleteFunc(c.Search(""), func(t *catalog.Tool) bool {
			return t.Hidden && !all || category != "" && !t.InCategory(category)
		}), "No tools. Add one with `toolfunnel tools add FILE`.")
	})
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include hidden tools")
	cmd.Flags().StringVar(&category, "category", "", "only this category or upstream")
	return cmd
}

func (e *env) toolsSearchCommand() *cobra.Command {
	var limit int
	cmd := e.command("search WORDS...", "Rank tools as a model's search would", cobra.MinimumNArgs(1),
		func(ctx context.Context, args []string) error {
			c, err := e.catalog(ctx)
			if err != nil {
				return err
			}
			found := slices.DeleteFunc(c.Search(strings.Join(args, " ")), func(t *catalog.Tool) bool { return !t.Enabled })
			return e.printTools(found[:min(len(found), max(limit, 0))], "Nothing matches.")
		})
	cmd.Flags().IntVarP(&limit, "limit", "n", 10, "show at most this many")
	return cmd
}

func (e *env) toolsShowCommand() *cobra.Command {
	return e.completing(e.toolIDs, e.command("show NAME", "Print a tool's instructions, as a model gets them",
		cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			c, err := e.catalog(ctx)
			if err != nil {
				return err
			}
			tool, err := c.Find(args[0])
			if errors.Is(err, catalog.ErrUnknown) {
				return c.Explain(args[0])
			} else if err != nil {
				return err
			}
			return e.done(nil, c.Definition(tool).With("instructions", rawjson.Quote(tool.Instructions())), "%s",
				tool.Instructions())
		}))
}

func (e *env) toolsSetCommand() *cobra.Command {
	var readOnly bool
	cmd := e.command("set ID... --read-only[=false]", "Correct what tools say of themselves", cobra.MinimumNArgs(1),
		func(ctx context.Context, ids []string) error {
			ids, err := e.setDials(ctx, tools.Dials{ReadOnly: &readOnly}, ids)
			return e.done(err,
				rawjson.Of("ids", ids, "readOnly", readOnly), "Rules and clients now take as %sread-only: %s.",
				when(!readOnly, "not "), strings.Join(ids, ", "))
		})
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "it changes nothing, whatever its readOnlyHint says")
	_ = cmd.MarkFlagRequired("read-only") // the flag exists
	return e.completing(e.toolIDs, cmd)
}

func (e *env) dialCommand(action, short, report string) *cobra.Command {
	return e.completing(e.toolIDs,
		e.command(action+" ID...", short, cobra.MinimumNArgs(1), func(ctx context.Context, ids []string) error {
			dials, _ := tools.DialsFor(action)
			ids, err := e.setDials(ctx, dials, ids)
			return e.done(err, rawjson.Of("ids", ids, "action", action), "%s %s.", report,
				strings.Join(ids, ", "))
		}))
}

// setDials takes globs too, and returns the tools that it has set.
func (e *env) setDials(ctx context.Context, dials tools.Dials, globs []string) ([]string, error) {
	ids, err := e.ops.ToolsLike(globs...)
	if err != nil {
		return nil, err
	}
	return ids, e.ops.SetDials(ctx, dials, ids...)
}
