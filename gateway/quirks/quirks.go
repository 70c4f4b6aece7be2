// Package quirks is the one table of what differs between AI clients. `make test-clients` runs
// the real ones against it.
package quirks

import (
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/problem"
)

// The surfaces: what a client is sent in tools/list.
const (
	Lean   = "lean"   // the meta-tools and the hot tools
	Auto   = "auto"   // those, and the upstreams' own tools while together they are small
	Direct = "direct" // the real tools
)

// Surfaces lists them all.
var Surfaces = []string{Lean, Auto, Direct}

// CheckSurface refuses a name that is neither a surface nor "".
func CheckSurface(name string) error {
	if name == "" || slices.Contains(Surfaces, name) {
		return nil
	}
	return problem.New(problem.Invalid, "surface %q is unknown", name).WithField("surface").
		WithCure(`use "lean", "auto" or "direct"`)
}

// Deferral is what a client tells its model of a server's tools before the model has searched.
type Deferral int

const (
	LoadsSchemas Deferral = iota // every definition, on every turn
	ListsNames                   // the tools' names, and whole definitions only of those marked always-load
	ListsServers                 // the server's name and the first line of its instructions
)

// Client is how one AI client treats an MCP server.
type Client struct {
	ID   string // as `toolfunnel clients` knows it
	Name string // how its clientInfo.name starts

	Surface  string // the cheapest one, which `connect` writes
	Deferral Deferral
	// ShowsInstructions says that its model is known to read a server's instructions on every turn.
	ShowsInstructions bool
	// InstructionChars is where it cuts a server's instructions. 0 is nowhere.
	InstructionChars int
	// RepeatsInstructions says that it copies a server's instructions into every tool that its model looks up.
	RepeatsInstructions bool
	// MaxName is the longest tool name that it can pass to every model, after its own prefix.
	MaxName int

	// StructuredOnly says that its model sees only the structuredContent of a result that has one.
	StructuredOnly bool
	// PromotesJSON says that it copies a first text block that is JSON into a missing
	// structuredContent, and then rejects the result unless that is an object.
	PromotesJSON bool

	// It shows only PreviewChars of a result longer than SpillChars, and leaves the rest in a file.
	SpillChars, PreviewChars int

	// CallLimit is how long it waits for a call by default. 0 is without end.
	CallLimit time.Duration
	// ProgressResets says that a progress notification starts that wait anew.
	ProgressResets bool
	// FormStopsClock says that the wait does not count while it shows an elicitation.
	FormStopsClock bool
	// LimitField is the field of its server entry that sets CallLimit, counted in LimitUnit.
	LimitField string
	LimitUnit  time.Duration
}

// other is assumed of a client that is not in the table. Its limit is that of the TypeScript SDK.
var other = Client{Surface: Auto, MaxName: 64, StructuredOnly: true, CallLimit: time.Minute}

var table = []Client{
	{
		ID: "claude-code", Name: "claude-code",
		Surface: Lean, Deferral: ListsNames, ShowsInstructions: true, InstructionChars: 4000, MaxName: 64,
		StructuredOnly: true, SpillChars: 50_000, PreviewChars: 2000,
		LimitField: "timeout", LimitUnit: time.Millisecond,
	},
	{
		ID: "codex", Name: "codex",
		Surface: Direct, Deferral: ListsServers, RepeatsInstructions: true, MaxName: 64,
		StructuredOnly: true,
		CallLimit:      300 * time.Second, FormStopsClock: true,
		LimitField: "tool_timeout_sec", LimitUnit: time.Second,
	},
	{
		ID: "gemini-cli", Name: "gemini-cli",
		Surface: Auto, ShowsInstructions: true, MaxName: 64,
		PromotesJSON: true,
		CallLimit:    600 * time.Second,
		LimitField:   "timeout", LimitUnit: time.Millisecond,
	},
	// Cursor drops a tool whose name is longer than 60 characters together with the server's.
	{ID: "cursor", Name: "cursor", Surface: Auto, MaxName: 49, CallLimit: time.Minute},
	{
		ID: "opencode", Name: "opencode",
		Surface: Auto, ShowsInstructions: true,
		MaxName:   64 - len("toolfunnel_"), // the others shorten a name themselves, or may send 128
		CallLimit: time.Minute, ProgressResets: true,
		LimitField: "timeout", LimitUnit: time.Millisecond,
	},
}

// ByID returns the client that `toolfunnel clients` knows by id.
func ByID(id string) Client {
	return find(func(c Client) bool { return c.ID == id })
}

// ByName returns the client that gives this name in its handshake.
func ByName(name string) Client {
	name = strings.ToLower(name)
	return find(func(c Client) bool { return strings.HasPrefix(name, c.Name) })
}

func find(matches func(Client) bool) Client {
	if at := slices.IndexFunc(table, matches); at >= 0 {
		return table[at]
	}
	return other
}
