package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

func (e *env) historyCommand() *cobra.Command {
	return group("history", "Keep and search a private record of calls, with their arguments",
		e.command("on", "Start recording calls", e.switchHistory(true)),
		e.command("off", "Stop recording calls, and keep those that are there", e.switchHistory(false)),
		e.historySearchCommand(),
		e.command("show ID", "Show a call, with its arguments and each hook's verdict", e.showCall),
		e.historyOverviewCommand(),
		e.command("clear", "Delete every recorded call for good", func(ctx context.Context, _ []string) error {
			return e.done(e.ops.ClearHistory(ctx), rawjson.Of("cleared", true), "The history is empty.")
		}),
	)
}

func (e *env) switchHistory(enabled bool) action {
	return func(ctx context.Context, _ []string) error {
		err := e.ops.SetHistory(ctx, enabled)
		if err == nil && enabled {
			err = history.Check(ctx, e.home)
		}
		path := e.home.Path(history.File)
		return e.done(err, rawjson.Of("enabled", enabled, "path", path), "The history is %s: %s", onOff(enabled), path)
	}
}

// noteIfOff explains why recent calls are missing.
func (e *env) noteIfOff() {
	if !e.home.Snapshot().Settings.History.Enabled {
		e.notef("The history is off. Start it with `toolfunnel history on`.")
	}
}

// period is the value of --since.
type period struct {
	start   time.Time
	inWords string // to end a sentence such as "Of 12 calls …"
}

func addSince(cmd *cobra.Command, since *period) {
	since.inWords = "in the history"
	cmd.Flags().Func("since", "take only calls since `TIME`, such as 90m, 7d or a date", func(text string) (err error) {
		since.inWords = cmp.Or(when(strings.Contains(text, "-"), "since "), "in the last ") + text
		since.start, err = history.ParseSince(text)
		return err
	})
}

func (e *env) historySearchCommand() *cobra.Command {
	var query history.Query
	var since period
	cmd := e.command("search [WORD...]", "List the newest calls whose arguments have these words",
		func(ctx context.Context, words []string) error {
			if query.Limit < 0 {
				return problem.InField("limit", "--limit cannot be negative").WithCure("0 lists all")
			}
			query.Text = strings.Join(words, " ")
			query.Since = since.start
			query.Project = paths.ExpandTilde(query.Project)
			calls, err := history.Search(ctx, e.home, query)
			if err != nil {
				return err
			}
			e.noteIfOff()
			return list(e, calls, "No call fits.", callHeader, callRow)
		})
	cmd.Long += "\nWords are matched whole. To find those that start alike, write a *, as in 'depl*'."
	cmd.Example = "  toolfunnel history search main.go --since 7d --tool 'files_*' --outcome denied"
	flags := cmd.Flags()
	flags.StringVar(&query.Tool, "tool", "", "take only the calls of the tool or upstream `NAME`, which may hold a *")
	flags.StringVar(&query.Client, "client", "", "take only the calls whose client or token has `TEXT` in its name")
	addPath(cmd, &query.Project, "project", "take only the calls that were made in `DIR` or below it")
	flags.StringVar(&query.Outcome, "outcome", "",
		"take only the calls with this `OUTCOME`: "+strings.Join(history.Outcomes, ", ")+" or "+history.Approved)
	flags.IntVarP(&query.Limit, "limit", "n", 20, "list at most `N` calls, or with 0 all")
	addSince(cmd, &since)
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
	if err != nil {
		return err
	}
	e.printJSON(append(rawjson.Members(rawjson.Marshal(call)), rawjson.Of("calls", made)...))
	for _, line := range [][2]string{
		{"Tool", call.Name}, {"Time", call.Time.Format(time.DateTime)}, {"Client", call.Client},
		{"Subject", call.Subject}, {"Project", call.Project}, {"Session", call.Session},
		{"Outcome", commas(call.Outcome, when(call.Approved, history.Approved))}, {"Reason", call.Reason},
		{"Took", fmt.Sprintf("%.1f ms, for %d B in and %d B out", call.DurationMs, call.ArgumentBytes, call.ResultBytes)},
		{"Arguments", rawjson.Indent(call.Arguments)},
	} {
		if line[1] != "" {
			e.printf("%-10s %s", line[0], line[1])
		}
	}
	e.printf("")
	e.printVerdicts(call.Verdicts, "No hook judged it.")
	if len(made) > 0 {
		e.printf("")
		table(e, made, "", callHeader, callRow)
	}
	return nil
}

func (e *env) historyOverviewCommand() *cobra.Command {
	var since period
	cmd := e.command("overview", "Count each upstream's calls and failures, the unused tools and the tokens saved",
		func(ctx context.Context, _ []string) error {
			overview, err := e.client("").Overview(ctx, since.start)
			if err != nil {
				return err
			}
			e.noteIfOff()
			table(e, overview.Upstreams, "There are no calls.", "UPSTREAM CALLS FAILED DENIED", func(u history.Usage) []string {
				return []string{cmp.Or(u.Upstream, "(local)"), fmt.Sprint(u.Calls), fmt.Sprint(u.Failed), fmt.Sprint(u.Denied)}
			})
			if len(overview.Unused) > 0 {
				e.printf("\nNever used %s: %s", since.inWords, strings.Join(overview.Unused, ", "))
			}
			return e.done(nil, overview, "\nEstimated tokens saved, counting one turn for each call: %d", overview.TokensSaved)
		})
	addSince(cmd, &since)
	return cmd
}

func (e *env) hooksRehearseCommand() *cobra.Command {
	var described hookFlags
	var since period
	var limit int
	cmd := e.commandOn(e.hookIDs, "rehearse [ID]", "Say what a rule would have done to the calls in the history",
		func(ctx context.Context, args []string) error {
			spec, err := e.ruleToRehearse(ctx, strings.Join(args, ""), described)
			if err != nil {
				return err
			}
			rehearsal, err := history.Rehearse(ctx, e.home, spec, since.start, limit)
			if err != nil {
				return err
			}
			e.noteIfOff()
			e.printJSON(rehearsal)
			e.printf("%s", rehearsal.Summary(since.inWords))
			if len(rehearsal.Stopped) > 0 {
				e.printf("")
				table(e, rehearsal.Stopped, "", "WOULD "+callHeader, rehearsedRow)
			}
			return nil
		})
	cmd.Long += "\nGive a rule's id, or describe a rule as for \"hooks add\", or do both to try a change to a rule.\n" +
		"No tool and no program of a hook is run."
	cmd.Example = "  toolfunnel hooks rehearse stay-in-project --since 7d\n" +
		`  toolfunnel hooks rehearse --when 'touches("~/private")' --deny`
	described.addTo(cmd)
	addSince(cmd, &since)
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "list at most `N` of the calls that it would stop, or with 0 all")
	return cmd
}

func rehearsedRow(verdict history.Verdict) []string {
	would := commas(string(verdict.Decision), when(verdict.Failure != "", "failed"), when(verdict.Unsure != nil, "unsure"))
	return append([]string{would}, callRow(verdict.Call)...)
}

// ruleToRehearse lays the flags that were given over the rule with that id, which may be one of a fresh home's.
func (e *env) ruleToRehearse(ctx context.Context, id string, described hookFlags) (hooks.Spec, error) {
	spec, err := e.ops.Hook(ctx, e.fullHookID(id))
	seed, isSeed := home.SeedRule(e.fullHookID(id))
	switch {
	case err == nil:
	case isSeed:
		spec = seed
	case id == "" || described.decision() != "":
		return described.hook(id)
	default:
		return spec, err
	}
	spec.Decision = cmp.Or(described.decision(), spec.Decision)
	for flag, apply := range map[string]func(){
		"matcher":      func() { spec.Matcher = described.spec.Matcher },
		"client":       func() { spec.Client = described.spec.Client },
		"project":      func() { spec.Project = described.spec.Project },
		"client-tools": func() { spec.ClientTools = described.spec.ClientTools },
		"when":         func() { spec.When = described.spec.When },
		"except":       func() { spec.Except = described.spec.Except },
		"names":        func() { spec.Names = described.spec.Names },
	} {
		if e.isGiven(flag) {
			apply()
		}
	}
	return spec, nil
}

func (e *env) hooksSuggestCommand() *cobra.Command {
	var apply string
	cmd := e.command("suggest", "Offer the smallest change to a rule whose calls you keep approving",
		func(ctx context.Context, _ []string) error {
			if apply != "" {
				applied, err := e.ops.ApplySuggestion(ctx, apply)
				return e.done(err, applied, "%s now has: %s", applied.After.ID, applied.After.When)
			}
			suggestions, err := history.Suggest(ctx, e.home)
			if err != nil {
				return err
			}
			e.noteIfOff()
			e.printJSON(suggestions)
			if len(suggestions) == 0 {
				e.notef("There is nothing to suggest: that takes %d approvals of the same kind of call.",
					history.ApprovalsToSuggest)
			}
			for _, s := range suggestions {
				e.printf("%s\n  It would let through: %s\n  To make the change: toolfunnel hooks suggest --apply %s",
					s.Summary(), s.Lets, s.ID)
			}
			return nil
		})
	cmd.Flags().StringVar(&apply, "apply", "", "make the suggested change with this `ID`")
	return cmd
}
