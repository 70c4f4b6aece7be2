package metatools

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

const noOutput = "The program ended with no output. It is the body of a function: to see a value, return it."

// runCode answers toolfunnel_run_code.
func (s *Server) runCode(ctx context.Context, c *catalog.Catalog, call gate.Call) (rawjson.Object, error) {
	source := rawjson.Members(call.Args).Text("code")
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("code is missing: give the body of an async JavaScript function, as a string")
	}
	if err := c.Refusal(); err != nil {
		return nil, err
	}
	call.Args = nil
	outcome := s.Gate.RunProgram(ctx, call, source, 0)

	main, logs := outcome.Output()
	if outcome.Err != nil {
		main = outcome.Err.Error()
	}
	if main == "" && len(outcome.Tools) == 0 {
		main = noOutput + " It called no tool."
	}
	limits := limitsFor(c, true)
	result := mcp.TextResult(cmp.Or(main, noOutput), outcome.Err != nil)
	if outcome.Media != nil {
		result = result.With("content", rawjson.Array(outcome.Media...))
	}
	result, notes := s.Gate.Held.Cut(result, false, limits)
	if logs != "" {
		limits.Chars = (limits.Chars + 3) / 4 // they are the lesser part
		cut, more := s.Gate.Held.Cut(mcp.TextResult("It logged:\n"+logs, false), false, limits)
		notes = append(append(notes, mcp.ResultText(cut)), more...)
	}
	if calls := outcome.Calls(); calls != "" {
		notes = append(notes, calls)
	}
	notes = append(notes, outcome.Notes...)
	s.noteUse(c, outcome.Tools...)
	for _, tool := range outcome.Tools {
		if !s.Gate.Shared && s.isFamiliar(c, tool) {
			notes = append(notes, s.untold(c, tool)...)
		}
	}
	return mcp.WithNotes(result, notes...), nil
}
