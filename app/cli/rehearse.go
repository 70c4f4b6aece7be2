package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
)

func (e *env) hooksRehearseCommand() *cobra.Command {
	var described hookFlags
	var since period
	var limit int
	var cmd *cobra.Command
	cmd = e.command("rehearse [ID]", "Say what a rule would have done to the calls in the history", cobra.MaximumNArgs(1),
		func(ctx context.Context, args []string) error {
			spec, err := e.ruleToRehearse(ctx, strings.Join(args, ""), described, cmd.Flags().Changed)
			if err != nil {
				return err
			}
			rehearsal, err := history.Rehearse(ctx, e.home, spec, since.start, limit)
			if err != nil || e.asJSON {
				return e.done(err, rehearsal, "")
			}
			e.noteIfOff()
			e.printf("%s\n", rehearsal.Summary(since.inWords()))
			if len(rehearsal.Stopped) == 0 {
				return nil
			}
			e.printf("\n")
			return table(e, rehearsal.Stopped, "", "WOULD "+callHeader, func(verdict history.Verdict) []string {
				would := commas(string(verdict.Decision), when(verdict.Failure != "", "failed"),
					when(verdict.Unsure != nil, "unsure"))
				return append([]string{would}, callRow(verdict.Call)...)
			})
		})
	cmd.Long = cmd.Short + ". It takes a rule's id, the flags of `hooks add`, or both to try a change. " +
		"It runs no tool and no command hook."
	cmd.Example = "  toolfunnel hooks rehearse stay-in-project --since 7d\n" +
		`  toolfunnel hooks rehearse --when 'touches("~/private")' --deny`
	described.addTo(cmd)
	addSince(cmd, &since)
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "how many of the calls that it stops to list; 0 is all")
	return e.completing(e.hookIDs, cmd)
}

// ruleToRehearse lays the flags that were given over the rule with that id, which may be one of a fresh home's.
func (e *env) ruleToRehearse(
	ctx context.Context, id string, described hookFlags, given func(flag string) bool,
) (hooks.Spec, error) {
	spec, err := e.ops.Hook(ctx, e.fullHookID(id))
	seed, isSeed := home.SeedRule(e.fullHookID(id))
	switch {
	case err == nil:
	case isSeed:
		spec = seed
	case id == "" || described.decision() != "":
		spec, _, err = described.hook(id)
		return spec, err
	default:
		return spec, err
	}
	spec.Decision = cmp.Or(described.decision(), spec.Decision)
	for flag, apply := range map[string]func(){
		"matcher":      func() { spec.Matcher = described.spec.Matcher },
		"client":       func() { spec.Client = described.spec.Client },
		"project":      func() { spec.Project = described.project() },
		"client-tools": func() { spec.ClientTools = described.spec.ClientTools },
		"when":         func() { spec.When = described.spec.When },
		"except":       func() { spec.Except = described.spec.Except },
		"names":        func() { spec.Names = described.spec.Names },
	} {
		if given(flag) {
			apply()
		}
	}
	return spec, nil
}

func (e *env) hooksSuggestCommand() *cobra.Command {
	var apply string
	cmd := e.command("suggest", "Offer the narrowest change to a rule whose calls you keep approving", cobra.NoArgs,
		func(ctx context.Context, _ []string) error {
			if apply != "" {
				applied, err := e.ops.ApplySuggestion(ctx, apply)
				return e.done(err, applied, "%s now has: %s", applied.After.ID, applied.After.When)
			}
			suggestions, err := history.Suggest(ctx, e.home)
			if err != nil || e.asJSON {
				return e.done(err, suggestions, "")
			}
			e.noteIfOff()
			if len(suggestions) == 0 {
				e.notef("There is nothing to suggest: that takes %d approvals of the same kind of call.",
					history.ApprovalsToSuggest)
			}
			for _, s := range suggestions {
				e.printf("%s\n  It would let through: %s\n  To make the change: toolfunnel hooks suggest --apply %s\n",
					s.Summary(), s.Lets, s.ID)
			}
			return nil
		})
	cmd.Flags().StringVar(&apply, "apply", "", "make the suggested change with this `ID`")
	return cmd
}
