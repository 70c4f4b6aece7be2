package history

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/visible"
)

const (
	// ApprovalsToSuggest is how often a person must have approved one kind of call.
	ApprovalsToSuggest = 5
	maxApprovalsRead   = 2000
	maxSuggestions     = 10
)

// Suggestion is the narrowest change to a rule that stops it asking about calls that a person keeps approving.
type Suggestion struct {
	// ID names this very change, so that what is applied is what was shown.
	ID        string     `json:"id"`
	Tool      string     `json:"tool"`
	Approvals int        `json:"approvals"`
	Lets      string     `json:"lets"`    // the calls that it lets through, as an expression
	InWords   string     `json:"inWords"` // and for a person
	Before    hooks.Spec `json:"before"`
	After     hooks.Spec `json:"after"`
	// Of the past calls that the rule asks about, this many would pass, and this many would still ask.
	Passing     int `json:"passing"`
	StillAsking int `json:"stillAsking"`
}

// Summary says it in a sentence or two.
func (s Suggestion) Summary() string {
	return fmt.Sprintf("You have approved %s %d times for the rule %s. It could stop asking about %s. "+
		"Then %s would have run unasked, none of which you declined, and %s would still have asked.",
		s.Tool, s.Approvals, s.Before.ID, s.InWords, visible.Count(s.Passing, "past call"), visible.Number(s.StillAsking))
}

// approvals are those of one tool for one rule.
type approvals struct {
	rule  *hooks.Hook
	tool  string
	calls []*Call
}

// Suggest looks through the approvals in the history. It changes nothing.
func Suggest(ctx context.Context, h *home.Home) ([]Suggestion, error) {
	suggestions := []Suggestion{}
	approved, err := Search(ctx, h, Query{Outcome: Approved, Limit: maxApprovalsRead})
	if err != nil {
		return nil, err
	}
	for _, a := range groupApprovals(approved, h.Snapshot().Hooks) {
		if len(suggestions) == maxSuggestions {
			break
		}
		suggestion, err := a.suggest(ctx, h)
		if err != nil {
			return nil, err
		}
		if suggestion != nil {
			suggestions = append(suggestions, *suggestion)
		}
	}
	return suggestions, nil
}

// groupApprovals leaves out the guards of the home and of tf_*, which no answer lifts.
func groupApprovals(approved []*Call, live *hooks.Set) (groups []*approvals) {
	for _, call := range approved {
		for _, step := range call.Verdicts {
			at := live.Index(step.Hook)
			if step.Decision != hooks.Ask || at < 0 || step.Hook == hooks.ProtectHome || call.Facts.Management {
				continue
			}
			rule := live.Hooks[at]
			if !rule.Enabled || !rule.IsRule() || rule.Decision != string(hooks.Ask) {
				continue
			}
			tool := rule.NameFor(call.Facts.Names)
			known := slices.IndexFunc(groups, func(a *approvals) bool { return a.rule == rule && a.tool == tool })
			if known < 0 {
				known = len(groups)
				groups = append(groups, &approvals{rule: rule, tool: tool})
			}
			groups[known].calls = append(groups[known].calls, call)
		}
	}
	return slices.DeleteFunc(groups, func(a *approvals) bool { return len(a.calls) < ApprovalsToSuggest })
}

// suggest gives nil if the rule no longer asks about these calls, or if the change would let a declined one through.
func (a *approvals) suggest(ctx context.Context, h *home.Home) (*Suggestion, error) {
	asked := map[ID]bool{}
	since := h.Snapshot().Settings.History.Oldest()
	err := replay(ctx, h, a.rule.Spec, since, func(verdict Verdict) {
		if verdict.Decision == hooks.Ask {
			asked[verdict.Call.ID] = true
		}
	})
	a.calls = slices.DeleteFunc(a.calls, func(call *Call) bool { return !asked[call.ID] })
	if err != nil || len(a.calls) < ApprovalsToSuggest {
		return nil, err
	}

	s := &Suggestion{Tool: a.tool, Approvals: len(a.calls), Before: a.rule.Spec, After: a.rule.Spec}
	s.Lets, s.InWords = a.likeness(ctx, h)
	if s.Lets == "" {
		return nil, nil
	}
	s.After.When = except(s.Before.When, s.Lets)
	s.ID = strings.TrimPrefix(s.After.DerivedID(), hooks.IDPrefix(s.After.Event)+"/")
	letsDeclined := false
	err = replay(ctx, h, s.After, since, func(verdict Verdict) {
		switch {
		case !asked[verdict.Call.ID]:
		case verdict.Decision != hooks.Allow:
			s.StillAsking++
		default:
			s.Passing++
			letsDeclined = letsDeclined || wasDeclined(verdict.Call)
		}
	})
	if letsDeclined {
		return nil, err
	}
	return s, err
}

// except is the expression when, less the calls that lets holds for.
func except(when, lets string) string {
	switch {
	case strings.TrimSpace(when) == "":
		return "!(" + lets + ")"
	case strings.Contains(when, "//"): // it may end in a comment
		when += "\n"
	}
	return "(" + when + ") && !(" + lets + ")"
}

func wasDeclined(call *Call) bool {
	isDenial := func(step hooks.Step) bool { return step.Decision == hooks.Deny }
	isQuestion := func(step hooks.Step) bool { return step.Decision == hooks.Ask }
	return call.Outcome == "denied" && !call.Unanswered && slices.ContainsFunc(call.Verdicts, isQuestion) &&
		!slices.ContainsFunc(call.Verdicts, isDenial)
}
