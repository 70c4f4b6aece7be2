package clients

import (
	"slices"
	"time"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/quirks"
	"toolfunnel/gateway/search"
	"toolfunnel/internal/problem"
)

// client is how one AI client keeps its settings. How it treats a running server is in gateway/quirks.
type client struct {
	id, name  string
	confirmed bool // `make test-clients` has the real program start us from our entry

	installs     []install // every one that is present gets connected
	otherFiles   []place   // servers are read from these too, but our entry does not go there
	neighbours   []string  // what other programs keep in its folder, and so proves no installation
	merges       bool      // the files of its installs are merged, and the first wins
	supersedes   string    // a file beside ours that the client ignores once ours exists
	projectFiles []string
	layout       serverlist.Layout
	newFile      string // what a file must hold to be accepted
	lock         lockKind

	entry      string   // the fixed fields of our entry
	commandKey string   // if not "command"
	argsInline bool     // the command is one array, with its arguments
	splitsOn   []string // the systems on which it takes a path with spaces apart
	bareURL    string   // the transport of a url without a type, if not HTTP

	variables   dialect
	environment environment // what a server inherits
	passBy      string      // how to name one more variable: passByList, or a format for a value of "env"
	limit       limit

	offLists  []string           // paths in its file to lists of the servers that are switched off
	allowList string             // a path to a list that, unless it is empty, names the only servers that start
	switches  func(*guardReader) // reads the other places that keep a server from starting
	guards    func(*guardReader)
	unread    bool // it may have guards in places or forms that we do not know
	asks      habit
	hasForms  bool // it can show our questions itself
	approval  approval

	advice string // what to do for a change to take effect; %s is the name
}

// lockKind is what a client does to the folder <file>.lock while it writes.
type lockKind int

const (
	noLock      lockKind = iota
	makesLock            // it makes the folder
	renamesLock          // it renames a folder into place, which only one with a file in it stops
)

// passByList is Codex's field for the names of the variables that a server inherits.
const passByList = "env_vars"

// limit is how a client bounds a call.
type limit struct {
	field  string        // of an entry; we write it into ours
	unit   time.Duration // of that field, and of one called "timeout"
	usual  time.Duration // where an entry has none
	most   time.Duration // the longest that it accepts, if it has such a bound
	global string        // a path in its file to the seconds that replace usual

	startField string // of an entry, in seconds
	isForStart bool   // its "timeout" bounds the start, and no call
}

// callLimit completes the client's row with what was measured in the real program.
func (c *client) callLimit() limit {
	l := c.limit
	if measured := quirks.ByID(c.id); measured.LimitField != "" {
		l.field = measured.LimitField
		l.unit = measured.LimitUnit
		l.usual = measured.CallLimit
		if l.usual == 0 {
			l.usual = endless
		}
	}
	return l
}

// endless is the limit of a client that never gives up on a call.
const endless = 24 * time.Hour

const (
	adviceQuit = "%s must be quit first, from its tray or menu bar icon. " +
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

var catalog = slices.Concat(apps, agents)

// IDs returns the name that commands know each client by.
func IDs() []string {
	ids := make([]string, len(catalog))
	for i, c := range catalog {
		ids[i] = c.id
	}
	return ids
}

func lookUp(id string) (*client, error) {
	if i := slices.Index(IDs(), id); i >= 0 {
		return catalog[i], nil
	}
	unknown := problem.New(problem.NotFound, "there is no client called %q", id)
	if near := search.Nearest(id, IDs(), 1); len(near) > 0 {
		return nil, unknown.WithCure("did you mean %s? `toolfunnel clients list --all` names them all", near[0])
	}
	return nil, unknown.WithCure("see `toolfunnel clients list --all`, or `toolfunnel clients snippet` for any other")
}
