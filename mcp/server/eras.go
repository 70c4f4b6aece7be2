package server

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

var (
	legacyOnly = []string{"initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
	cacheable  = []string{
		"server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read",
	}
	logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
)

// dispatch answers what the protocol itself defines, and hands the rest to the handler.
func (s *Session) dispatch(req *Request) (result rawjson.Object, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			slog.Error("a request crashed", "method", req.Method, "fault", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error in %s: %v", req.Method, fault)
		}
	}()
	if req.relayed != nil {
		req.response = req.relayed()
		return nil, nil
	}
	modern := req.client.Modern()
	if modern && slices.Contains(legacyOnly, req.Method) || !modern && req.Method == "subscriptions/listen" {
		return nil, mcp.Errorf(mcp.MethodNotFound, "%s is not part of this protocol version", req.Method)
	}
	switch req.Method {
	case "ping", "logging/setLevel":
		return rawjson.Object{}, nil
	case "initialize", "server/discover":
		return s.greet(req)
	case "subscriptions/listen":
		return s.listen(req)
	}
	if err := s.checkMirrors(req); err != nil {
		return nil, err
	}
	return s.handler.Handle(req.ctx, req)
}

func (s *Session) greet(req *Request) (rawjson.Object, error) {
	server, err := s.handler.Describe(req.ctx, req)
	if err != nil {
		return nil, err
	}
	result := rawjson.Of("protocolVersion", req.client.Version, "serverInfo", server.Info)
	if req.client.Modern() {
		result = rawjson.Of("supportedVersions", s.versions())
	}
	result = result.With("capabilities", server.Capabilities.Value())
	if server.Instructions != "" {
		result = result.With("instructions", rawjson.Quote(server.Instructions))
	}
	return result, nil
}

// shape adds what a modern client expects of every answer.
func (r *Request) shape(result rawjson.Object, err error) (rawjson.Object, error) {
	switch {
	case !r.client.Modern():
		return result, err
	case mcp.HasCode(err, mcp.ResourceNotFound):
		renumbered := *mcp.AsError(err)
		renumbered.Code = mcp.InvalidParams
		return nil, &renumbered
	case err != nil:
		return nil, err
	}
	if !result.Has("resultType") {
		result = result.With("resultType", rawjson.Value(`"complete"`))
	}
	if slices.Contains(cacheable, r.Method) && !mcp.NeedsInput(result) {
		// The home can change at any moment, and what a caller may see depends on who it is.
		if !result.Has("ttlMs") {
			result = result.With("ttlMs", rawjson.Value("0"))
		}
		result = result.With("cacheScope", rawjson.Value(`"private"`))
	}
	return mcp.WithMeta(result, result.Object("_meta").With(spec.MetaKeyServerInfo, r.session.handler.Info())), nil
}

func severity(level string) int { return slices.Index(logLevels, level) }

func passesLevel(method string, params rawjson.Object, least string) bool {
	return method != "notifications/message" || severity(params.Text("level")) >= severity(least)
}
