package gate

import (
	"context"
	"errors"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// The names under which a client's own tools are judged.
const (
	ClientShell = "client_shell"
	ClientRead  = "client_read"
	ClientWrite = "client_write"
	ClientFetch = "client_fetch"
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
	// Guarded are further files and folders that count as the config home.
	Guarded []string
	// Pausable is set if a pause of the home stops this call too.
	Pausable bool
}

// ClientTool is one of a client's own tools. A name that we do not know is taken for one that may change things.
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
	if refusal == nil || errors.Is(refusal, catalog.ErrPaused) && !p.Foreign.Pausable {
		return nil
	}
	return &Denial{Reason: refusal.Error()}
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
