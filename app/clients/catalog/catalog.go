// Package catalog knows the AI clients: where each keeps its settings, and in what form.
// How a client treats a running server is in gateway/quirks.
package catalog

import (
	"slices"
	"time"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/quirks"
	"toolfunnel/gateway/results"
	"toolfunnel/gateway/search"
	"toolfunnel/internal/problem"
)

// Client is how one AI client keeps its settings.
type Client struct {
	ID, Name  string
	Confirmed bool // `make test-clients` has the real program start us from our entry

	installs     []install // every one that is present gets connected
	otherFiles   []place   // servers are read from these too, but our entry does not go there
	neighbours   []string  // what other programs keep in its folder, and so proves no installation
	Merges       bool      // the files of its installs are merged, and the first wins
	Supersedes   string    // a file beside ours that the client ignores once ours exists
	Heir         string    // the client into whose file it offers to move its entries
	ProjectFiles []string
	Layout       serverlist.Layout
	NewFile      string // what a file must hold to be accepted
	Lock         Lock

	Entry      string   // the fixed fields of our entry
	CommandKey string   // if not "command"
	ArgsInline bool     // the command is one array, with its arguments
	SplitsOn   []string // the systems on which it takes a path with spaces apart
	JoinsWords bool     // it joins the command and its arguments, unquoted, for a shell
	Replaces   []string // the commands in whose place it starts a program of its own
	BareURL    string   // the transport of a url without a type, if not HTTP
	// DisclaimsServers says that on macOS each program which it starts answers for its own privacy permissions.
	DisclaimsServers bool

	Variables         Dialect
	EnvFile           string      // beside its file, with more values for them
	ApprovesVariables bool        // it fills in only those that its user has approved
	Environment       Environment // what a server inherits
	PassBy            string      // how to name one more variable: PassByList, or a format for a value of "env"
	Limit             Limit

	OffLists  []Setting // lists of the servers that are switched off
	AllowList string    // a path to a list that, unless it is empty, names the only servers that start
	// Rules guard the servers that they name, and Hooks may guard any. We translate neither.
	Rules, Hooks  []Setting
	PrefixesLists bool // the lists of tools in an entry may put the server's name before a tool's
	Unread        bool // it may have guards in places or forms that we do not know
	AsksByHints   bool // it asks about a tool only if the tool's annotations call for that
	HasForms      bool // it can show our questions itself
	Approval      Approval

	Advice string // what to do for a change to take effect; %s is the name
}

// A Setting is a path in a file. The file is the client's own if empty, and otherwise beside that or below ~.
type Setting struct{ File, Path string }

// Approval is how a client is told not to ask about the gateway's tools.
type Approval struct {
	Field string // of our entry
	Value any
	// InSettings, in place of the field, says that permissions.allow of Claude Code's settings must name us.
	InSettings bool
}

// Exists reports whether the client can be told.
func (a Approval) Exists() bool { return a.Field != "" || a.InSettings }

// metaTools is what a client that approves by name must approve.
var metaTools = []string{
	names.ListTool, names.InstructionsTool, names.HowtoTool, results.ToolName, names.ReadTool, names.RunTool,
	names.CodeTool,
}

// Lock is what a client does to the folder <file>.lock while it writes.
type Lock int

// The kinds of lock.
const (
	NoLock      Lock = iota
	MakesLock        // it makes the folder
	RenamesLock      // it renames a folder into place, which only one with a file in it stops
)

// PassByList is Codex's field for the names of the variables that a server inherits.
const PassByList = "env_vars"

// Limit is how a client bounds a call.
type Limit struct {
	Field  string        // of an entry; we write it into ours
	Unit   time.Duration // of that field, and of one called "timeout"
	Usual  time.Duration // where an entry has none
	Most   time.Duration // the longest that it accepts, if it has such a bound
	Global string        // a path in its file to the seconds that replace Usual

	StartField string // of an entry, in seconds
	IsForStart bool   // its "timeout" bounds the start, and no call
}

// CallLimit completes the client's row with what was measured in the real program.
func (c *Client) CallLimit() Limit {
	l := c.Limit
	if measured := quirks.ByID(c.ID); measured.LimitField != "" {
		l.Field = measured.LimitField
		l.Unit = measured.LimitUnit
		l.Usual = measured.CallLimit
		if l.Usual == 0 {
			l.Usual = Endless
		}
	}
	return l
}

// Endless is the limit of a client that never gives up on a call.
const Endless = 24 * time.Hour

const (
	// AdviceQuit is for a client that writes its own file as it closes.
	AdviceQuit = "%s must be quit first, from its tray or menu bar icon. " +
		"If it was running, restart it and check `toolfunnel clients list`: it can undo the change."
	adviceRestart    = "Restart %s."
	adviceRestartIDE = "Restart the IDE that runs %s."
	adviceNewSession = "Start a new %s session."
)

// Where most clients keep their servers.
var (
	mcpServers  = serverlist.Layout{Syntax: serverlist.JSON, Key: "mcpServers"}
	jsonServers = serverlist.Layout{Syntax: serverlist.JSON, Key: "servers"}
	tomlServers = serverlist.Layout{Syntax: serverlist.TOML, Key: "mcp_servers"}
)

const stdioEntry = `{"type":"stdio"}`

// All is every client that we know.
var All = slices.Concat(apps, agents)

// IDs returns the name that commands know each client by.
func IDs() []string {
	ids := make([]string, len(All))
	for i, c := range All {
		ids[i] = c.ID
	}
	return ids
}

// Find returns the client with that id.
func Find(id string) (*Client, error) {
	if i := slices.Index(IDs(), id); i >= 0 {
		return All[i], nil
	}
	unknown := problem.New(problem.NotFound, "there is no client called %q", id)
	if near := search.Nearest(id, IDs(), 1); len(near) > 0 {
		return nil, unknown.WithCure("did you mean %s? `toolfunnel clients list --all` names them all", near[0])
	}
	return nil, unknown.WithCure("see `toolfunnel clients list --all`, or `toolfunnel clients snippet` for any other")
}

// Other stands for a client that we do not know, in the form that most of them read.
var Other = &Client{Layout: mcpServers}

// Pasted stands for whichever client a README's snippet was written for.
var Pasted = &Client{Name: "the pasted snippet", Layout: mcpServers, Variables: pastedVariables}
