package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
	"toolfunnel/tools"
)

func (e *env) toolsCommand() *cobra.Command {
	return group("tools", "List, search, add and run tools, and set their dials",
		e.toolsListCommand(), e.toolsSearchCommand(), e.toolsRunCommand(), e.toolsAddCommand(), e.toolsSetCommand(),
		e.commandOn(e.toolIDs, "show NAME", "Print a tool's instructions, as a model gets them", e.showTool),
		e.dialCommand("enable", "Let models find and run tools", "Enabled"),
		e.dialCommand("disable", "Keep models from finding or running tools", "Disabled"),
		e.dialCommand("hot", "List tools to clients beside the meta-tools, so they need no search", "Listed to clients:"),
		e.dialCommand("unhot", "Put tools back behind the meta-tools", "No longer listed to clients:"),
		e.dialCommand("hide", `Leave tools out of "tools list"; a model still finds them`, "Hidden"),
		e.dialCommand("unhide", `Show hidden tools in "tools list" again`, "No longer hidden:"),
		e.commandOn(e.toolIDs, "remove ID", "Remove a local tool, and keep its script", e.removeTool),
		e.command("restore [ID...]", "Bring back built-in tools that were removed", e.restoreTools),
	)
}

func (e *env) toolIDs() (ids []string) {
	for _, tool := range e.client("").Catalog().Tools {
		ids = append(ids, tool.ID)
	}
	return ids
}

// catalog lists every tool, starting only the upstreams that have never been listed.
func (e *env) catalog(ctx context.Context) (*catalog.Catalog, error) {
	e.progress.show("Listing the tools of new upstreams")
	c := e.lastListed().Survey(ctx)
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

func (e *env) listTools(found []*catalog.Tool, empty string) error {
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
	return list(e, rows, empty, "ID CATEGORY STATE SUMMARY", func(t toolRow) []string {
		state := commas(onOff(t.Enabled), when(t.Hot, "hot"), when(t.Curated, "curated"), when(t.Hidden, "hidden"),
			when(t.Broken, "broken"))
		return []string{t.ID, t.Category, state, t.Summary}
	})
}

func (e *env) toolsListCommand() *cobra.Command {
	var all bool
	var category string
	cmd := e.command("list", "List your own tools and the upstreams' tools", func(ctx context.Context, _ []string) error {
		c, err := e.catalog(ctx)
		if err != nil {
			return err
		}
		return e.listTools(slices.DeleteFunc(c.Search(""), func(t *catalog.Tool) bool {
			return t.Hidden && !all || category != "" && !t.InCategory(category)
		}), "No tools. Add one with `toolfunnel tools add FILE`.")
	})
	cmd.Flags().BoolVarP(&all, "all", "a", false, "also list hidden tools")
	cmd.Flags().StringVar(&category, "category", "", "list only the tools of the category or upstream `NAME`")
	return cmd
}

func (e *env) toolsSearchCommand() *cobra.Command {
	var limit int
	cmd := e.command("search WORDS...", "Search tools as a model would", func(ctx context.Context, args []string) error {
		c, err := e.catalog(ctx)
		if err != nil {
			return err
		}
		found := slices.DeleteFunc(c.Search(strings.Join(args, " ")), func(t *catalog.Tool) bool { return !t.Enabled })
		return e.listTools(found[:min(len(found), max(limit, 0))], "Nothing matches.")
	})
	cmd.Flags().IntVarP(&limit, "limit", "n", 10, "list at most `N` tools")
	return cmd
}

func (e *env) showTool(ctx context.Context, args []string) error {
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
}

func (e *env) removeTool(ctx context.Context, args []string) error {
	return e.done(e.ops.RemoveTool(ctx, args[0]), rawjson.Of("id", args[0], "removed", true), "Removed %s.", args[0])
}

func (e *env) restoreTools(ctx context.Context, ids []string) error {
	restored, err := e.ops.RestoreBuiltins(ctx, ids...)
	return e.done(err, rawjson.Of("restored", restored), "Restored %s.", listOr(restored, "nothing: none is missing"))
}

func (e *env) toolsSetCommand() *cobra.Command {
	var dials tools.Dials
	cmd := e.commandOn(e.toolIDs, "set ID... --read-only[=false]", "Say whether tools are read-only, whatever they claim",
		func(ctx context.Context, globs []string) error {
			if dials.ReadOnly == nil {
				return errors.New("there is nothing to set: add --read-only, or --read-only=false")
			}
			ids, err := e.setDials(ctx, dials, globs)
			return e.done(err, rawjson.Of("ids", ids, "readOnly", dials.ReadOnly),
				"Rules and clients now take as %sread-only: %s.", when(!*dials.ReadOnly, "not "), strings.Join(ids, ", "))
		})
	addOptionalBool(cmd, &dials.ReadOnly, "read-only", "say that the tools change nothing, or with =false that they may")
	return cmd
}

func (e *env) dialCommand(verb, summary, report string) *cobra.Command {
	cmd := e.commandOn(e.toolIDs, verb+" ID...", summary, func(ctx context.Context, globs []string) error {
		dials, _ := tools.DialsFor(verb)
		ids, err := e.setDials(ctx, dials, globs)
		return e.done(err, rawjson.Of("ids", ids, "action", verb), "%s %s.", report, strings.Join(ids, ", "))
	})
	cmd.Long += "\nAn ID may hold a *, as in 'github_*'."
	return cmd
}

// setDials returns the tools that it has set.
func (e *env) setDials(ctx context.Context, dials tools.Dials, globs []string) ([]string, error) {
	ids, err := e.ops.ToolsLike(globs...)
	if err != nil {
		return nil, err
	}
	return ids, e.ops.SetDials(ctx, dials, ids...)
}

const argumentsHelp = "Write each argument as NAME=TEXT, or as NAME:=JSON for any other value. Or give them all\n" +
	"as one JSON object, or give - to read that from stdin."

// readJSON reads text, or standard input for "-", as people write JSON.
func (e *env) readJSON(text string) (data []byte, err error) {
	data = []byte(text)
	if text == "-" {
		data, err = e.readInput(text)
	}
	if err != nil {
		return nil, err
	}
	return jsonfile.Standard(data)
}

// arguments reads a call's arguments as argumentsHelp describes them.
func (e *env) arguments(words []string) (rawjson.Value, error) {
	if len(words) == 1 && (words[0] == "-" || strings.HasPrefix(strings.TrimSpace(words[0]), "{")) {
		data, err := e.readJSON(words[0])
		if err != nil {
			return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
		}
		return data, nil
	}
	var args rawjson.Object
	for _, word := range words {
		name, text, found := strings.Cut(word, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		value := rawjson.Quote(text)
		if isJSON {
			value = rawjson.Value(text)
		}
		if args.Get(name) != nil {
			return nil, fmt.Errorf("the argument %q is given twice: leave one out", name)
		}
		if !found || rawjson.Check(value) != nil {
			return nil, fmt.Errorf("cannot read the argument %q.\n%s", word, argumentsHelp)
		}
		args = args.With(name, value)
	}
	return args.Value(), nil
}

func (e *env) toolsRunCommand() *cobra.Command {
	var selectPath string
	cmd := e.commandOn(e.toolIDs, "run NAME [ARGS...]", "Run a tool through the gate",
		func(ctx context.Context, words []string) error {
			args, err := e.arguments(words[1:])
			if err != nil {
				return err
			}
			e.progress.show("Running " + words[0])
			result := e.client("").Run(ctx, words[0], args, selectPath)
			e.printJSON(result)
			if !e.asJSON {
				e.printResult(result)
			}
			return failIf(result.IsTrue("isError"))
		})
	cmd.Long += " It exits with 1 if the call is denied or fails.\n\n" + argumentsHelp
	cmd.Example = "  toolfunnel tools run hash text=hello\n  toolfunnel tools run uuid '{\"count\": 3}' --select uuids.0"
	cmd.Flags().StringVar(&selectPath, "select", "", "print only what a JSON result has at `PATH`, such as items.0.name")
	return cmd
}

// printResult unpacks a script's envelope into its two streams. Into a pipe, text goes unchanged.
func (e *env) printResult(result rawjson.Object) {
	show := func(text string) {
		if isTerminal(e.out) {
			text = visible.Text(strings.ReplaceAll(text, "\r\n", "\n"))
		}
		e.write(text)
	}
	for _, block := range result.Objects("content") {
		text := block.Text("text")
		switch envelope := rawjson.Members(rawjson.Value(text)); {
		case block.Text("type") != "text":
			e.notef("[%s %s: see it with --json]", block.Text("type"), block.Text("mimeType"))
		case len(envelope) == 4 && len(envelope.Only("ok", "code", "stdout", "stderr")) == 4:
			show(envelope.Text("stdout"))
			if envelope.Text("stderr") != "" {
				e.notef("%s", strings.TrimSuffix(envelope.Text("stderr"), "\n"))
			}
		case result.IsTrue("isError"):
			e.notef("%s", text)
		default:
			show(strings.TrimSuffix(text, "\n") + "\n")
		}
	}
}
