// Package demo is a tiny MCP server to try the gateway on.
package demo

import (
	"context"
	"strconv"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/version"
	"toolfunnel/mcp"
	"toolfunnel/mcp/server"
)

const tools = `[` +
	`{"name":"ping","description":"Answer pong.","inputSchema":{"type":"object","properties":{}},` +
	`"annotations":{"readOnlyHint":true}},` +
	`{"name":"add","description":"Add two numbers.","inputSchema":{"type":"object","properties":{"a":{"type":"number"},` +
	`"b":{"type":"number"}},"required":["a","b"]},"annotations":{"readOnlyHint":true}},` +
	`{"name":"echo","description":"Return the given text.",` +
	`"inputSchema":{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]},` +
	`"annotations":{"readOnlyHint":true}}]`

type handler struct{}

// New returns the server's handler.
func New(*server.Session) server.Handler { return handler{} }

func (handler) Info() rawjson.Value {
	return rawjson.Of("name", "toolfunnel-demo", "version", version.String()).Value()
}

func (h handler) Describe(context.Context, *server.Request) (mcp.Server, error) {
	return mcp.Server{Info: h.Info(), Capabilities: rawjson.Of("tools", rawjson.EmptyObject)}, nil
}

func (handler) Handle(_ context.Context, req *server.Request) (rawjson.Object, error) {
	switch req.Method {
	case "tools/list":
		return rawjson.Of("tools", rawjson.Value(tools)), nil
	case "tools/call":
		return call(req.Params.Text("name"), req.Params.Object("arguments"))
	}
	return nil, mcp.Errorf(mcp.MethodNotFound, "unknown method %q", req.Method)
}

func call(name string, args rawjson.Object) (rawjson.Object, error) {
	switch name {
	case "ping":
		return mcp.TextResult("pong", false), nil
	case "add":
		a, errA := strconv.ParseFloat(string(args.Get("a")), 64)
		b, errB := strconv.ParseFloat(string(args.Get("b")), 64)
		if errA != nil || errB != nil {
			return mcp.TextResult("a and b must be numbers", true), nil
		}
		return mcp.TextResult(strconv.FormatFloat(a+b, 'f', -1, 64), false), nil
	case "echo":
		if args.Get("text").Kind() != '"' {
			return mcp.TextResult("text must be a string", true), nil
		}
		return mcp.TextResult(args.Text("text"), false), nil
	}
	return nil, mcp.Errorf(mcp.InvalidParams, "unknown tool %q: there are ping, add and echo", name)
}

func (handler) Notified(string, rawjson.Object) {}
func (handler) ServesLegacy() bool              { return true }
func (handler) Close()                          {}
