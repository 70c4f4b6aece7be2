package gateway

import (
	"context"
	"slices"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// noteTask remembers the call behind a task that a result announces, in either era.
func (w *InPlace) noteTask(outcome gate.Outcome) {
	id := outcome.Result.Object("task").Text("taskId")
	if outcome.Result.Text("resultType") == "task" {
		id = outcome.Result.Text("taskId")
	}
	if id != "" && outcome.Status == gate.Ran {
		w.tasks.Store(id, outcome)
	}
}

// reviewTask puts the result within a modern server's word on a task through the hooks after the call.
func (w *InPlace) reviewTask(ctx context.Context, task rawjson.Object) rawjson.Object {
	if !task.Has("taskId") || !task.Has("result") {
		return task
	}
	sent := task.Object("result")
	shown, err := w.reviewResult(ctx, task.Text("taskId"), sent)
	if err != nil {
		shown = mcp.TextResult(err.Error(), true)
	}
	if shown.Identical(sent) {
		return task
	}
	return task.With("result", shown.Value())
}

// reviewResult puts a task's result through the hooks of the call that began it.
func (w *InPlace) reviewResult(ctx context.Context, id string, result rawjson.Object) (rawjson.Object, error) {
	began, isKnown := w.tasks.Load(id)
	if isKnown {
		shown, err := w.binding.Load().tools.Present(began.(gate.Outcome).Review(ctx, result))
		if err == nil && !shown.Identical(result) {
			shown = mcp.WithMeta(shown, result.Object("_meta")) // it names the task
		}
		return shown, err
	}
	c := w.Catalog()
	if slices.ContainsFunc(c.Tools, func(t *catalog.Tool) bool { return c.Hooks.ReadsResults(t.Names) }) {
		return mcp.TextResult("The task's result is withheld: it was begun in another session, so the hooks that must "+
			"check it are not known. Call the tool again.", true), nil
	}
	return result, nil
}
