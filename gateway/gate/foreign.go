package gate

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/hooks"
	"toolfunnel/hooks/cmdline"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// The names under which a client's own tools are judged.
const (
	ClientPrefix = "client_"
	ClientShell  = ClientPrefix + "shell"
	ClientRead   = ClientPrefix + "read"
	ClientWrite  = ClientPrefix + "write"
	ClientFetch  = ClientPrefix + "fetch"
)

// ClientArguments are the arguments of each.
var ClientArguments = map[string][]string{
	ClientShell: {"command", "cwd"}, ClientRead: {"paths"}, ClientWrite: {"paths", "content"}, ClientFetch: {"urls"},
}

// Foreign is what the gate must know of a call that another program runs.
type Foreign struct {
	Tool *catalog.Tool // from ClientTool or ServerTool
	// ClientAsks is set if the client can put our questions to the person. They are left to it when no app runs.
	ClientAsks bool
	// Guarded are further files and folders that count as the config home, but for ClientRead.
	// A relative one lies in the project.
	Guarded []string
	// Unknown is set for a client's tool whose arguments we cannot read. It is recorded, and not judged.
	Unknown bool
}

// ClientTool is one of a client's own tools.
func ClientTool(name string) *catalog.Tool {
	hints := rawjson.Of("readOnlyHint", name == ClientRead || name == ClientFetch, "openWorldHint", name == ClientFetch)
	return foreignTool(hooks.Tool{Name: name, ID: name, OfClient: true}, rawjson.Of("annotations", hints))
}

// ServerTool is a tool of a server that does not pass through us, so that its annotations are not known.
func ServerTool(server, tool string) *catalog.Tool {
	identity := hooks.UpstreamTool(server, tool, "")
	identity.ID = tool
	return foreignTool(identity, nil)
}

func foreignTool(identity hooks.Tool, definition rawjson.Object) *catalog.Tool {
	return &catalog.Tool{ID: identity.Name, Name: identity.Name, Names: identity, Enabled: true, Definition: definition}
}

// resolveForeign has nothing to look up or start.
func (p *pending) resolveForeign() error {
	p.tool = p.Foreign.Tool
	refusal := p.catalog.Refusal()
	isSpared := p.tool.Names.OfClient && !p.catalog.Settings.PauseClientTools
	if refusal == nil || errors.Is(refusal, catalog.ErrPaused) && isSpared {
		return nil
	}
	return &Denial{Reason: refusal.Error()}
}

// shellFetches reports whether a client's shell is used to fetch, as it must be in a client with no tool for that.
func (p *pending) shellFetches() bool {
	if p.Foreign == nil || p.tool.Name != ClientShell {
		return false
	}
	line, err := cmdline.Parse(rawjson.Members(p.Args).Text("command")).From(cmdline.Start{Getenv: os.Getenv})
	return err != nil || slices.ContainsFunc(line.Commands, (*cmdline.Command).Fetches)
}

// checkUnchanged denies a foreign call that a hook has rewritten, since it would run as it was.
func (p *pending) checkUnchanged() error {
	at := slices.IndexFunc(p.verdict.Steps, func(step hooks.Step) bool { return step.Rewrote })
	if p.Foreign == nil || at < 0 {
		return nil
	}
	return &Denial{
		Hook: p.verdict.Steps[at].Hook, Reason: "it rewrites the arguments, which the guard cannot do. " +
			"Have the hook leave this tool out, or put its server behind the gate",
	}
}

// foreignByName is the tool of that name which only a guard sees, or nil.
func foreignByName(c *catalog.Catalog, name string) *catalog.Tool {
	if ClientArguments[name] != nil {
		return ClientTool(name)
	}
	for _, server := range slices.Backward(c.GuardedServers()) { // a longer id comes first
		if tool, isItsOwn := strings.CutPrefix(name, server+"_"); isItsOwn {
			return ServerTool(server, tool)
		}
	}
	return nil
}

// PolicyOnly is the Tools of a gate that gets only foreign calls. It lists no tool and starts nothing.
type PolicyOnly struct{ Home *home.Home }

// Catalog has the home's policy as it is now.
func (t PolicyOnly) Catalog() *catalog.Catalog {
	return &catalog.Catalog{Scope: catalog.NewScope(t.Home.Snapshot(), catalog.Request{Everything: true})}
}

// Survey has nothing to wait for.
func (PolicyOnly) Survey(context.Context, []*pool.Member) {}

// nobody is the caller of a call that came over no MCP connection.
type nobody struct{}

func (nobody) Client() mcp.Client            { return mcp.Client{} }
func (nobody) LogLevel() string              { return "" }
func (nobody) Notify(string, rawjson.Object) {}

func (nobody) Ask(_ context.Context, method string, _ rawjson.Object) (rawjson.Object, error) {
	return nil, mcp.Errorf(mcp.MethodNotFound, "the client does not support %s", method)
}
