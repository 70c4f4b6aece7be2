package ops

import (
	"context"
	"slices"

	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
)

// SetHistory starts or stops the recording of calls. What has been recorded stays.
func (o Ops) SetHistory(ctx context.Context, enabled bool) error {
	return o.apply(ctx, func(tx *change) error {
		tx.Set(home.SettingsFile, enabled, "history")
		return nil
	}, "history_config", "enabled", enabled)
}

// ClearHistory drops every recorded call, beyond recovery.
func (o Ops) ClearHistory(ctx context.Context) error {
	return o.perform(func() error { return history.Clear(ctx, o.Home) }, "history_clear")
}

// ApplySuggestion makes the change with the given id, if the history still suggests that very one.
func (o Ops) ApplySuggestion(ctx context.Context, id string) (history.Suggestion, error) {
	suggestions, err := history.Suggest(ctx, o.Home)
	if err != nil {
		return history.Suggestion{}, err
	}
	at := slices.IndexFunc(suggestions, func(s history.Suggestion) bool { return s.ID == id })
	if at < 0 {
		return history.Suggestion{}, problem.New(problem.Stale, "the change %q is not suggested, or no longer", id).
			WithCure("look at the suggestions again")
	}
	chosen := suggestions[at]
	before, err := o.Hook(ctx, chosen.Before.ID)
	if err != nil {
		return chosen, err
	}
	after := before
	after.When = chosen.After.When
	return chosen, o.UpdateHook(ctx, before, after, nil)
}
