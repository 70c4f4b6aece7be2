package pool

import (
	"fmt"
	"slices"
	"time"

	"toolfunnel/gateway/confine"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// IsKeptFrom reports whether a sandbox keeps the server from all of a config home but its own files there.
// The launch may be nil.
func (l *Launch) IsKeptFrom(h *home.Home) bool {
	if l == nil || l.sandbox == nil {
		return false
	}
	return !slices.ContainsFunc(l.sandbox.Write, func(path string) bool {
		return paths.Within(paths.Real(h.Dir), path) && path != paths.Real(l.Upstream.Cwd)
	})
}

// refusedSince says what the member's sandbox has kept from it since a moment, or is "".
func (m *Member) refusedSince(moment time.Time) string {
	return confine.Explain(m.pool.home, m.Config(), moment)
}

// explainFailure adds to a call that has failed what the sandbox has refused meanwhile, which the server may not say.
func (m *Member) explainFailure(began time.Time, result rawjson.Object, err error) (rawjson.Object, error) {
	if m.Config().Sandbox == nil || err == nil && !result.IsTrue("isError") {
		return result, err
	}
	refused := m.refusedSince(began)
	answer, isAnswer := err.(*mcp.Error) //nolint:errorlint // only the server's own answer, as send returns it
	switch {
	case refused == "":
		return result, err
	case err == nil:
		return mcp.WithNotes(result, refused), nil
	case isAnswer:
		return nil, &mcp.Error{Code: answer.Code, Message: answer.Message + "\n" + refused, Data: answer.Data}
	}
	return nil, fmt.Errorf("%w\n%s", err, refused)
}
