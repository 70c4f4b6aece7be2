package mcp

import (
	"context"
	"strings"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
)

// IsModern reports whether a revision belongs to the era without a handshake. It is the only one so far.
func IsModern(version string) bool { return version == spec.LATEST_PROTOCOL_VERSION }

// Client is what a client says of itself.
type Client struct {
	Info         rawjson.Value
	Capabilities rawjson.Value
	Version      string // of the protocol
}

// Name is the client's own name for itself, which nothing verifies.
func (c Client) Name() string { return rawjson.Members(c.Info).Text("name") }

// Modern reports whether the client speaks the era without a handshake.
func (c Client) Modern() bool { return IsModern(c.Version) }

// AppsExtension is MCP Apps, by which a client shows a tool's result in a page of its server's.
const AppsExtension = "io.modelcontextprotocol/ui"

// Apps is the extensions of the given capabilities, less all but AppsExtension. It is nil without that.
func Apps(capabilities rawjson.Object) rawjson.Value {
	if apps := capabilities.Object("extensions").Only(AppsExtension); len(apps) > 0 {
		return apps.Value()
	}
	return nil
}

// DrawsApps reports whether the client has declared AppsExtension.
func (c Client) DrawsApps() bool { return Apps(rawjson.Members(c.Capabilities)) != nil }

var capabilityFor = map[string]string{
	"elicitation/create":     "elicitation",
	"sampling/createMessage": "sampling",
	"roots/list":             "roots",
}

// CanAnswer returns nil if the client declared the capability that method needs.
func (c Client) CanAnswer(method string) error {
	capability, known := capabilityFor[method]
	if !known && !c.Modern() || rawjson.Members(c.Capabilities).Has(capability) {
		return nil
	}
	if !known || !c.Modern() {
		return Errorf(MethodNotFound, "the client does not support %s", method)
	}
	missing := Errorf(MissingCapability, "this call needs the client's %s capability", capability)
	missing.Data = rawjson.Of("requiredCapabilities", rawjson.Of(capability, rawjson.EmptyObject)).Value()
	return missing
}

// Server is what a server says of itself.
type Server struct {
	Info         rawjson.Value  `json:"info,omitzero"`
	Capabilities rawjson.Object `json:"capabilities"`
	Instructions string         `json:"instructions,omitzero"`
	Version      string         `json:"version,omitzero"` // of the protocol
	SSE          bool           `json:"sse,omitzero"`     // it was reached over HTTP+SSE
}

// ServerOf reads the result of initialize or of server/discover.
func ServerOf(method string, result rawjson.Object) Server {
	server := Server{
		Info: result.Get("serverInfo"), Capabilities: result.Object("capabilities"),
		Instructions: result.Text("instructions"), Version: result.Text("protocolVersion"),
	}
	if method == "server/discover" && result != nil {
		server.Info = result.Object("_meta").Get(spec.MetaKeyServerInfo)
		server.Version = spec.LATEST_PROTOCOL_VERSION
	}
	return server
}

// Modern reports whether the server speaks the era without a handshake.
func (s Server) Modern() bool { return IsModern(s.Version) }

// Caller is the client side of one request, as whoever serves it may use it.
// It hides the client's era.
type Caller interface {
	Client() Client
	// LogLevel is the least severe level that the client asked for, or "".
	LogLevel() string
	// Notify sends progress or a log message that belongs to this request.
	Notify(method string, params rawjson.Object)
	// Ask puts an elicitation, sampling or roots request to the client.
	Ask(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error)
}

// AskFunc is a way to put a server's question to its client, as Caller.Ask does.
type AskFunc func(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error)

// TakesInput reports whether the modern era lets method answer input_required.
func TakesInput(method string) bool {
	return method == "tools/call" || method == "prompts/get" || method == "resources/read"
}

// NeedsInput reports whether result is a question and not the final answer.
func NeedsInput(result rawjson.Object) bool {
	return string(result.Get("resultType")) == `"input_required"`
}

// ListChange pairs a subscriptions/listen filter with its notification and capability.
type ListChange struct{ Filter, Method, Capability string }

// ListChanges are all that there are.
var ListChanges = []ListChange{
	{"toolsListChanged", "notifications/tools/list_changed", "tools"},
	{"promptsListChanged", "notifications/prompts/list_changed", "prompts"},
	{"resourcesListChanged", "notifications/resources/list_changed", "resources"},
}

// IsListChange reports whether a notification says that one of the server's lists has changed.
func IsListChange(method string) bool { return strings.HasSuffix(method, "/list_changed") }

// WithMeta returns object with its _meta replaced, or removed if meta is empty.
func WithMeta(object, meta rawjson.Object) rawjson.Object {
	if len(meta) == 0 {
		return object.Without("_meta")
	}
	return object.With("_meta", meta.Value())
}
