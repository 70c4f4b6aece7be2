package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/history"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

func (e *env) historyCommand() *cobra.Command {
	return group("history", "Keep and search a private record of calls, with their arguments",
		e.command("on", "Start recording calls", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			return e.reportHistory(ctx, e.ops.SetHistory(ctx, true))
		}),
		e.command("off", "Stop recording; what is there stays", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			return e.reportHistory(ctx, e.ops.SetHistory(ctx, false))
		}),
		e.historySearchCommand(),
		e.command("show ID", "Show a call, with its arguments and each hook's verdict", cobra.ExactArgs(1), e.showCall),
		e.historyOverviewCommand(),
		e.command("clear", "Drop every recorded call, beyond recovery", cobra.NoArgs,
			func(ctx context.Context, _ []string) error {
				return e.done(e.ops.ClearHistory(ctx), rawjson.Of("cleared", true), "The history is empty.")
			}),
	)
}

func (e *env) reportHistory(ctx context.Context, err error) error {
	enabled := e.home.Snapshot().Settings.History.Enabled
	if err == nil && enabled {
		err = history.Check(ctx, e.home)
	}
	path := e.home.Path(history.File)
	return e.done(err, rawjson.Of("enabled", enabled, "path", path), "The history is %s: %s", onOff(enabled), path)
}

// noteIfOff explains why recent calls are missing.
func (e *env) noteIfOff() {
	if !e.home.Snapshot().Settings.History.Enabled {
		e.notef("The history is off. Start it with `toolfunnel history on`.")
	}
}

// period is the value of --since.
type period struct {
	text  string
	start time.Time
}

func (p *period) String() string { return p.text }
func (p *period) Type() string   { return "TIME" }

func (p *period) Set(text string) (err error) {
	p.text = text
	p.start, err = history.ParseSince(text)
	return err
}

// inWords ends a sentence such as "Of 12 calls …".
func (p *period) inWords() string {
	switch {
	case p.text == "":
		return "in the history"
	case strings.Contains(p.text, "-"):
		return "since " + p.text
	}
	return "in the last " + p.text
}

func addSince(cmd *cobra.Command, since *period) {
	cmd.Flags().Var(since, "since", "only calls of that last while (90m, 7d), or since that date")
}

func (e *env) historySearchCommand() *cobra.Command {
	var query history.Query
	var since period
	cmd := e.command("search [WORD...]", "List the newest calls whose arguments have these words", cobra.ArbitraryArgs,
		func(ctx context.Context, words []string) (err error) {
			query.Text = strings.Join(words, " ")
			query.Since = since.start
			if query.Limit < 0 {
				return problem.InField("limit", "--limit cannot be negative").WithCure("0 lists all")
			}
			if query.Project != "" {
				query.Project, err = filepath.Abs(paths.ExpandTilde(query.Project))
				if err != nil {
					return err
				}
			}
			calls, err := history.Search(ctx, e.home, query)
			if err != nil {
				return err
			}
			e.noteIfOff()
			return table(e, calls, "No call fits.", callHeader, callRow)
		})
	addSince(cmd, &since)
	options := cmd.Flags()
	options.StringVar(&query.Tool, "tool", "", "a tool's name, a glob such as 'files_*', or an upstream")
	options.StringVar(&query.Client, "client", "", "part of the client's name, or of the name on its token")
	options.StringVar(&query.Project, "project", "", "calls made in this folder, or below it")
	options.StringVar(&query.Outcome, "outcome", "", strings.Join(history.Outcomes, ", ")+" or "+history.Approved)
	options.IntVarP(&query.Limit, "limit", "n", 20, "how many calls; 0 is all")
	cmd.Long = cmd.Short + ". Words are matched whole; 'depl*' finds those that start so."
	cmd.Example = "  toolfunnel history search main.go --since 7d --tool 'files_*' --outcome denied"
	return cmd
}

const callHeader = "ID TIME CLIENT TOOL OUTCOME ARGUMENTS"

func callRow(call *history.Call) []string {
	client := fmt.Sprintf("%.20s", cmp.Or(call.Client, "-"))
	if call.Subject != "" {
		client += fmt.Sprintf(" (%.30s)", call.Subject)
	}
	return []string{
		call.ID.String(), call.Time.Format("Jan 02 15:04:05"), client, call.Name,
		commas(call.Outcome, when(call.Approved, history.Approved)), fmt.Sprintf("%.70s", call.Arguments),
	}
}

func (e *env) showCall(ctx context.Context, args []string) error {
	id, err := history.ParseID(args[0])
	if err != nil {
		return err
	}
	call, err := history.Find(ctx, e.home, id)
	if err != nil {
		return err
	}
	made, err := history.MadeBy(ctx, e.home, call)
	if err != nil || e.asJSON {
		return e.done(err, append(rawjson.Members(rawjson.Marshal(call)), rawjson.Of("calls", made)...), "")
	}

	for _, line := range [][2]string{
		{"Tool", call.Name}, {"Time", call.Time.Format(time.DateTime)}, {"Client", call.Client},
		{"Subject", call.Subject}, {"Project", call.Project}, {"Session", call.Session},
		{"Outcome", commas(call.Outcome, when(call.Approved, history.Approved))}, {"Reason", call.Reason},
		{"Took", fmt.Sprintf("%.1f ms, for %d B in and %d B out", call.DurationMs, call.ArgumentBytes, call.ResultBytes)},
		{"Arguments", rawjson.Indent(call.Arguments)},
	} {
		if line[1] != "" {
			e.printf("%-10s %s\n", line[0], line[1])
		}
	}
	e.printf("\n")
	err = table(e, call.Verdicts, "No hook judged it.", "HOOK VERDICT REASON", func(step hooks.Step) []string {
		return []string{
			step.Hook, commas(string(step.Decision), when(step.Rewrote, "rewrote"), when(step.Failed, "failed")), step.Reason,
		}
	})
	if err != nil || len(made) == 0 {
		return err
	}
	e.printf("\n")
	return table(e, made, "", callHeader, callRow)
}

func (e *env) historyOverviewCommand() *cobra.Command {
	var since period
	cmd := e.command("overview", "Count calls and failures by upstream, unused tools and tokens saved", cobra.NoArgs,
		func(ctx context.Context, _ []string) error {
			client := e.client()
			defer client.Close()
			overview, err := client.Overview(ctx, since.start)
			if err != nil || e.asJSON {
				return e.done(err, overview, "")
			}
			e.noteIfOff()
			err = table(e, overview.Upstreams, "There are no calls.", "UPSTREAM CALLS FAILED DENIED",
				func(u history.Usage) []string {
					return []string{cmp.Or(u.Upstream, "(local)"), fmt.Sprint(u.Calls), fmt.Sprint(u.Failed), fmt.Sprint(u.Denied)}
				})
			if len(overview.Unused) > 0 {
				e.printf("\nNever used %s: %s\n", since.inWords(), strings.Join(overview.Unused, ", "))
			}
			e.printf("\nEstimated tokens saved, counting one turn for each call: %d\n", overview.TokensSaved)
			return err
		})
	addSince(cmd, &since)
	return cmd
}
