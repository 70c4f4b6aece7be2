package metatools

import (
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// A legacy server says with this code that the user must open a URL, which is the client's to handle.
const urlElicitationRequired = -32042

// present turns an outcome into the answer to tools/call. What went wrong becomes
// a result that the model can read; only an upstream's own error may stay an error.
func (s *Server) present(outcome gate.Outcome, lean bool, selectPath string) (rawjson.Object, error) {
	result := outcome.Result
	if answer := outcome.Answer(); answer != nil && (!lean || isForClient(answer)) {
		return nil, answer
	}
	switch {
	case outcome.Status == gate.Denied && lean:
		blocked := rawjson.Of("ok", false, "blocked", true, "reason", outcome.Denial().Reason, "output", rawjson.Null)
		result = result.With("structuredContent", blocked.Value())
	case outcome.Status == gate.Ran || outcome.Status == gate.Failed:
		return s.trim(outcome, selectPath), nil
	}
	return mcp.WithNotes(result, outcome.Notes...), nil
}

// isForClient reports whether an error asks something of the client, and not of its model.
func isForClient(answer *mcp.Error) bool {
	return answer.Code == mcp.MissingCapability || answer.Code == urlElicitationRequired
}

// trim applies select and the length limit to a result that the hooks have finished with.
func (s *Server) trim(outcome gate.Outcome, selectPath string) rawjson.Object {
	result, notes := outcome.Result, outcome.Notes
	var note string
	if selectPath != "" && outcome.Status == gate.Ran {
		result, note = s.held.Select(result, outcome.Envelope, selectPath)
		if note != "" {
			notes = append(notes, note)
		}
	}
	if c := outcome.Catalog; c.CutsResults() {
		result, note = s.held.Cut(result, outcome.Envelope, c.Settings.MaxResultChars)
		if note != "" {
			notes = append(notes, note)
		}
	}
	return mcp.WithNotes(result, notes...)
}
