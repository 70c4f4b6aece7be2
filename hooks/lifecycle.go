package hooks

import (
	"cmp"
	"context"
	"strings"

	"toolfunnel/internal/rawjson"
)

// Fired is the joint answer of the hooks on a lifecycle event.
type Fired struct {
	Blocked  bool // only UserPromptSubmit and Stop can be
	Stop     bool // a hook said continue: false
	Reason   string
	Context  string
	Failures []Step
}

// A Claude Code hook's matcher is tried on this field of a lifecycle event.
var matchedField = map[string]string{SessionStart: "source", SessionEnd: "reason", PreCompact: "trigger"}

// Fire runs the hooks of an event that concerns no tool.
func (s *Set) Fire(ctx context.Context, event string, session Session, fields rawjson.Object) (fired Fired) {
	var hooks []*Hook
	for _, h := range s.Hooks {
		if h.Enabled && h.Event == event && h.Serves(session) && h.matchesEvent(fields) {
			hooks = append(hooks, h)
		}
	}
	replies := runAll(hooks, func(h *Hook) reply {
		if err := h.Problem(); err != nil {
			return reply{failure: err}
		}
		return s.run(ctx, h, session, fields)
	})
	var context []string
	for i, r := range replies {
		if r.failure != nil {
			fired.Failures = append(fired.Failures, Step{
				Hook: hooks[i].ID, Decision: Allow, Failed: true, Reason: r.failure.Error(), Stderr: r.stderr,
			})
			if hooks[i].OnFailure == "block" {
				r.decision = Deny
				r.reason = "the hook " + hooks[i].ID + " failed: " + r.failure.Error()
			}
		}
		blocks := r.decision == Deny && (event == UserPromptSubmit || event == Stop)
		if blocks || r.stop {
			fired.Blocked = fired.Blocked || blocks
			fired.Stop = fired.Stop || r.stop
			fired.Reason = cmp.Or(fired.Reason, r.reason)
		}
		if r.decision != Deny && (event == SessionStart || event == UserPromptSubmit) {
			r.context = cmp.Or(r.context, r.plainText)
		}
		if r.context != "" {
			context = append(context, r.context)
		}
	}
	fired.Context = strings.Join(context, "\n")
	return fired
}

func (h *Hook) matchesEvent(fields rawjson.Object) bool {
	field, has := matchedField[h.Event]
	m, err := h.matcher()
	if !has || !h.UsesClaudeNames() || err != nil {
		return true
	}
	matched, _ := m.matches(fields.Text(field))
	return matched
}
