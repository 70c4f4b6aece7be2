package metatools

import (
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/quirks"
	"toolfunnel/gateway/results"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// A legacy server says with this code that the user must open a URL, which is the client's to handle.
const urlElicitationRequired = -32042

// Present is the answer to a call of a listed tool, in the shape that its server gave.
func (s *Server) Present(outcome gate.Outcome) (rawjson.Object, error) {
	return s.present(outcome, false, "")
}

// present turns an outcome into the answer to tools/call. What went wrong becomes
// a result that the model can read; only an upstream's own error may stay an error.
func (s *Server) present(outcome gate.Outcome, lean bool, selectPath string) (rawjson.Object, error) {
	if answer := outcome.Answer(); answer != nil && (!lean || isForClient(answer)) {
		return nil, answer
	}
	c, result := outcome.Catalog, outcome.Result
	var notes []string
	switch {
	case outcome.Status == gate.NeedsInput:
		return result, nil
	case outcome.Status == gate.Denied && lean:
		blocked := rawjson.Of("ok", false, "blocked", true, "reason", outcome.Denial().Reason, "output", rawjson.Null)
		result = result.With("structuredContent", blocked.Value())
	case outcome.Status == gate.Ran && selectPath != "":
		result, notes = s.Gate.Held.Select(result, outcome.Envelope, selectPath, limitsFor(c, lean))
	case outcome.Status == gate.Ran || outcome.Status == gate.Failed:
		result, notes = s.Gate.Held.Cut(result, outcome.Envelope, limitsFor(c, lean))
	}
	if outcome.Status.Reached() {
		s.noteUse(c, outcome.Tool)
	}
	if outcome.Status.Reached() && c.DrawsApps && !lean && outcome.Tool.Page() != "" {
		s.NotePage(outcome.Tool.Names.Upstream)
	}
	notes = append(notes, outcome.Notes...)
	if s.owesInstructions(outcome, lean) {
		notes = append(notes, s.untold(c, outcome.Tool)...)
	}
	return withNotes(outcome, result, lean, notes), nil
}

// owesInstructions reports whether a call is the last chance to pass on its upstream's instructions: the tool was
// listed after the handshake, or they did not fit there, or the model has guessed at it without a search and failed.
// A familiar tool is like a listed one.
func (s *Server) owesInstructions(outcome gate.Outcome, lean bool) bool {
	c := outcome.Catalog
	if outcome.Tool == nil || s.Gate.Shared || c.Wrapped != "" || c.ForPerson {
		return false
	}
	if lean && !s.isFamiliar(c, outcome.Tool) {
		return outcome.Status == gate.Failed
	}
	return outcome.Status.Reached() && !c.Client.RepeatsInstructions
}

// notesField holds the notes in a structuredContent.
const notesField = "toolfunnel_notes"

// withNotes puts notes where the model will read them, unless the client would then refuse the result.
func withNotes(outcome gate.Outcome, result rawjson.Object, lean bool, notes []string) rawjson.Object {
	if len(notes) == 0 {
		return result
	}
	result = mcp.WithNotes(result, notes...)
	c, structured := outcome.Catalog, result.Get("structuredContent")
	if !c.Client.StructuredOnly || c.ForPerson || structured.Kind() != '{' {
		return result
	}
	if !lean && c.Definition(outcome.Tool).Object("outputSchema").Has("additionalProperties") {
		return result
	}
	return result.With("structuredContent", rawjson.Members(structured).With(notesField, rawjson.Marshal(notes)).Value())
}

// suit gives any result the shape that a client accepts.
func suit(client quirks.Client, result rawjson.Object) rawjson.Object {
	if !client.PromotesJSON || result.Has("structuredContent") {
		return result
	}
	for _, block := range result.Objects("content") {
		if block.Text("type") == "text" {
			if text := rawjson.View(block.Text("text")); text.Kind() != '{' && rawjson.IsValid(text) {
				return result.With("structuredContent", rawjson.EmptyObject)
			}
			break
		}
	}
	return result
}

// limitsFor says how much of a result the client gets, on the lean path or from a listed tool.
func limitsFor(c *catalog.Catalog, lean bool) results.Limits {
	limits := results.Limits{
		SpillChars: c.Client.SpillChars, PreviewChars: c.Client.PreviewChars,
		Code: offers(c, names.CodeTool), Final: c.ForPerson,
	}
	if (lean || c.CutsResults()) && !c.ForPerson {
		limits.Chars = c.Settings.MaxResultChars
	}
	return limits
}

// isForClient reports whether an error asks something of the client, and not of its model.
func isForClient(answer *mcp.Error) bool {
	return answer.Code == mcp.MissingCapability || answer.Code == urlElicitationRequired
}
