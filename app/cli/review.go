package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/pins"
)

type review struct {
	Upstream string        `json:"upstream"`
	Changes  []pins.Change `json:"changes"`
	Accepted bool          `json:"accepted"`
}

func (e *env) reviewCommand() *cobra.Command {
	var accept bool
	cmd := e.onUpstream("review [ID...]", "Show the tools that are new or have changed, and accept them",
		cobra.ArbitraryArgs, func(ctx context.Context, ids []string) error {
			if len(ids) == 0 {
				ids = e.home.Snapshot().Servers.IDs()
			}
			reviews := []review{}
			for _, id := range ids {
				r, err := e.review(ctx, id, accept)
				if err != nil {
					return err
				}
				if len(r.Changes) > 0 {
					reviews = append(reviews, r)
				}
			}
			if !e.asJSON {
				e.printDroppedAliases(ids)
			}
			if e.asJSON || len(reviews) == 0 {
				return e.done(nil, reviews, "Nothing awaits review.")
			}
			return nil
		})
	cmd.Flags().BoolVar(&accept, "accept", false, "accept the changes without asking")
	return cmd
}

// printDroppedAliases says which names stay taken for tools that the upstreams no longer have.
func (e *env) printDroppedAliases(ids []string) {
	checker, done := e.checker()
	defer done()
	for _, fault := range checker.Look().Faults() {
		if fault.Kind == "expose" && slices.Contains(ids, fault.Subject) {
			e.printf("%s: %s\n", fault.Subject, fault.Detail)
		}
	}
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
		if !e.asJSON {
			e.printf("%s: %s %s\n%s\n", id, change.Tool, cmp.Or(when(change.IsNew(), "is new"), "has changed"),
				change.Diff())
		}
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
