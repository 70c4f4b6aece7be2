package clients

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Gateway is the name of the entry that `toolfunnel clients connect` writes.
const Gateway = "toolfunnel"

// Tool is a server's tool, and the words with which a model that knows only the server's name looks for it.
type Tool struct{ Server, Name, Query string }

// Surfaced is the tool's name behind the gateway.
func (t Tool) Surfaced() string { return t.Server + "_" + t.Name }

// Actor scripts what a competent model does in a client: it looks up the tools that it has not
// been shown, all at once, and takes the shortest way that its client offers.
type Actor struct {
	*Client
	// Attached says that the servers are the client's own, with no gateway between.
	Attached bool
	// Surface is the gateway's, if it is not the one that `connect` chooses.
	Surface string
}

// place is the server and the name under which the client knows the tool, if it is listed.
func (a Actor) place(t Tool) (server, name string) {
	if a.Attached {
		return t.Server, t.Name
	}
	return Gateway, t.Surfaced()
}

// Lean reports whether the model must go through the meta-tools to reach t.
func (a Actor) Lean(r Request, t Tool) bool {
	_, shown := r.Tools[a.ToolName(a.place(t))]
	_, hasRunner := r.Tools[a.ToolName(Gateway, "toolfunnel_run_tool")]
	return hasRunner && !shown || a.Client == Codex && a.Surface == "lean" // Codex defers the meta-tools too
}

// Name is what the model calls a listed tool.
func (a Actor) Name(t Tool) string { return a.ToolName(a.place(t)) }

// Find is the turns in which the model learns how to call tools. It takes none if it knows already.
func (a Actor) Find(tools ...Tool) []Turn {
	var names, queries []string
	for _, t := range tools {
		names = append(names, a.Name(t))
		queries = append(queries, t.Query)
	}
	search := func(r Request) ([]Call, error) {
		switch {
		case !slices.ContainsFunc(tools, func(t Tool) bool { return !isFamiliar(r, t) }):
			return nil, nil
		case a.Lean(r, tools[0]):
			return []Call{a.Call(Gateway, "toolfunnel_list_tools", M{"queries": queries})}, nil
		case a.Client == ClaudeCode:
			return []Call{{Tool: "ToolSearch", Args: M{"query": "select:" + strings.Join(names, ",")}}}, nil
		case a.Client == Codex:
			return []Call{Exec(`text(ALL_TOOLS.filter(tool => %s.includes(tool.name)));`, encode(names))}, nil
		}
		return nil, nil
	}
	// A hit without a signature costs one more turn, and no hit at all fails the task.
	read := func(r Request) (calls []Call, err error) {
		for _, t := range tools {
			_, shown := r.Tools[a.Name(t)]
			hit := JSONIn(r.Result()).Get(`#(name=="` + t.Surfaced() + `")`)
			switch {
			case shown, isFamiliar(r, t), a.Client == Codex && strings.Contains(r.Result(), a.Name(t)):
			case !hit.Exists():
				return nil, fmt.Errorf("the model did not find %s with %q in:\n%.3000s", t.Name, t.Query, r.Result())
			case !hit.Get("args").Exists():
				calls = append(calls, a.Call(Gateway, "toolfunnel_tool_instructions", M{"name": t.Surfaced()}))
			}
		}
		return calls, nil
	}
	return []Turn{search, read}
}

// isFamiliar reports whether the gateway's instructions have the tool's signature.
func isFamiliar(r Request, t Tool) bool { return strings.Contains(r.Text(), t.Surfaced()+" {") }

// Use is the model's call of a tool that it has found.
func (a Actor) Use(r Request, t Tool, args M) Call {
	if a.Lean(r, t) {
		return a.Call(Gateway, "toolfunnel_run_tool", M{"name": t.Surfaced(), "args": args})
	}
	server, name := a.place(t)
	return a.Call(server, name, args)
}

// Using is a Turn that makes one call.
func (a Actor) Using(t Tool, args M) Turn {
	return func(r Request) ([]Call, error) { return []Call{a.Use(r, t, args)}, nil }
}

// Program is the model's use of the gateway's code mode.
func (a Actor) Program(format string, values ...any) Call {
	return a.Call(Gateway, "toolfunnel_run_code", M{"code": fmt.Sprintf(format, values...)})
}

// Expect is a step that takes no turn, and fails unless the last results hold every one of parts.
func Expect(parts ...string) Turn {
	return func(r Request) ([]Call, error) {
		missing := slices.IndexFunc(parts, func(part string) bool { return !strings.Contains(r.Result(), part) })
		if missing >= 0 {
			return nil, fmt.Errorf("the model was not sent %q, but:\n%.3000s", parts[missing], r.Result())
		}
		return nil, nil
	}
}

// JSONIn finds the first array in a result, whatever the client has wrapped around it.
func JSONIn(result string) gjson.Result {
	return gjson.Parse(result[max(0, strings.IndexByte(result, '[')):])
}
