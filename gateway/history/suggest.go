package history

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/visible"
)

const (
	// ApprovalsToSuggest is how often a person must have approved one kind of call.
	ApprovalsToSuggest = 5
	maxApprovalsRead   = 2000
	maxSuggestions     = 10
	maxFixedValueBytes = 100
)

// Suggestion is the narrowest change to a rule that stops it asking about calls that a person keeps approving.
type Suggestion struct {
	// ID names this very change, so that what is applied is what was shown.
	ID        string     `json:"id"`
	Tool      string     `json:"tool"`
	Approvals int        `json:"approvals"`
	Lets      string     `json:"lets"` // the calls that it lets through, as an expression
	Before    hooks.Spec `json:"before"`
	After     hooks.Spec `json:"after"`
	// Of the past calls that the rule asks about, this many would pass, and this many would still ask.
	Passing     int `json:"passing"`
	StillAsking int `json:"stillAsking"`
}

// Summary says it in a sentence or two.
func (s Suggestion) Summary() string {
	return fmt.Sprintf("You have approved %s %d times for the rule %s. With this change, %s would have run unasked, "+
		"none of which you declined, and %s would still have asked.",
		s.Tool, s.Approvals, s.Before.ID, visible.Count(s.Passing, "past call"), visible.Number(s.StillAsking))
}

// kind is the approvals of one tool for one rule.
type kind struct {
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
	for _, k := range kindsOf(approved, h.Snapshot().Hooks) {
		if len(suggestions) == maxSuggestions {
			break
		}
		suggestion, err := k.suggest(ctx, h)
		if err != nil {
			return nil, err
		}
		if suggestion != nil {
			suggestions = append(suggestions, *suggestion)
		}
	}
	return suggestions, nil
}

// kindsOf leaves out the guards of the home and of tf_*, which no habit lifts.
func kindsOf(approved []*Call, live *hooks.Set) (kinds []*kind) {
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
			known := slices.IndexFunc(kinds, func(k *kind) bool { return k.rule == rule && k.tool == tool })
			if known < 0 {
				known = len(kinds)
				kinds = append(kinds, &kind{rule: rule, tool: tool})
			}
			kinds[known].calls = append(kinds[known].calls, call)
		}
	}
	return slices.DeleteFunc(kinds, func(k *kind) bool { return len(k.calls) < ApprovalsToSuggest })
}

// suggest gives nil if the rule no longer asks about these calls, or if the change would let a declined one through.
func (k *kind) suggest(ctx context.Context, h *home.Home) (*Suggestion, error) {
	asked := map[ID]bool{}
	since := h.Snapshot().Settings.History.Oldest()
	err := replay(ctx, h, k.rule.Spec, since, func(verdict Verdict) {
		if verdict.Decision == hooks.Ask {
			asked[verdict.Call.ID] = true
		}
	})
	k.calls = slices.DeleteFunc(k.calls, func(call *Call) bool { return !asked[call.ID] })
	if err != nil || len(k.calls) < ApprovalsToSuggest {
		return nil, err
	}

	s := &Suggestion{
		Tool: k.tool, Approvals: len(k.calls), Lets: k.likeness(ctx, h), Before: k.rule.Spec, After: k.rule.Spec,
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
	return call.Outcome == "denied" && slices.ContainsFunc(call.Verdicts, isQuestion) &&
		!slices.ContainsFunc(call.Verdicts, isDenial)
}

// likeness is an expression for all that the calls have in common: the tool, the values that never varied, and a
// folder.
func (k *kind) likeness(ctx context.Context, h *home.Home) string {
	tests := []string{"tool_name == " + strconv.Quote(k.tool)}
	for _, member := range rawjson.Members(k.calls[0].Arguments) {
		value := member.Value
		isPlain := !strings.ContainsRune("{[n", rune(value.Kind())) && len(value) <= maxFixedValueBytes &&
			!strings.ContainsAny(string(value), `\$`) && !redact.HasMark(value) && !isWholePath(rawjson.Text(value))
		test := fmt.Sprintf("tool_input[%s] == %s", strconv.Quote(member.Name), value)
		if isPlain && k.allPass(ctx, h, test) {
			tests = append(tests, test)
		}
	}
	for _, folder := range []string{k.commonFolder(), k.calls[0].Project} {
		quoted := strconv.Quote(filepath.ToSlash(folder))
		if test := fmt.Sprintf("touches(%s) && !outside(%[1]s)", quoted); folder != "" && k.allPass(ctx, h, test) {
			return strings.Join(append(tests, test), " && ")
		}
	}
	return strings.Join(tests, " && ")
}

func (k *kind) allPass(ctx context.Context, h *home.Home, test string) bool {
	p, err := newPlayer(h, hooks.Spec{Event: hooks.PreToolUse, Type: "rule", Decision: string(hooks.Ask), When: test})
	return err == nil && !slices.ContainsFunc(k.calls, func(call *Call) bool {
		return p.play(ctx, call).Decision != hooks.Ask
	})
}

func isWholePath(text string) bool {
	return filepath.IsAbs(paths.ExpandTilde(text)) && !strings.Contains(text, "\n")
}

// commonFolder is the deepest folder, or the one file, that holds every whole path that the calls name, or "".
func (k *kind) commonFolder() (folder string) {
	for _, call := range k.calls {
		for text := range rawjson.Strings(call.Arguments) {
			if !isWholePath(text) {
				continue
			}
			path := filepath.Clean(paths.ExpandTilde(text))
			if folder == "" {
				folder = path
			}
			for !paths.Within(folder, path) && folder != filepath.Dir(folder) {
				folder = filepath.Dir(folder)
			}
		}
	}
	if folder == filepath.Dir(folder) {
		return ""
	}
	return folder
}
