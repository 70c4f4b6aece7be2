package server

import (
	"net/http"
	"slices"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/mcp"
)

// headerKey finds a request's HTTP headers in the context given to receive.
type headerKey struct{}

// checkEra says which era a POST belongs to, and holds a modern one's headers to its body.
func checkEra(header http.Header, m *mcp.Message) (modern bool, refused *refusal) {
	stated := header.Get(spec.HeaderProtocolVersion)
	meta := m.Meta()
	if !m.IsRequest() || !meta.Has(spec.MetaKeyProtocolVersion) {
		switch {
		case stated == "" || m.Method == "initialize":
			return false, nil
		case !slices.Contains(spec.ValidProtocolVersions, stated):
			return false, &refusal{http.StatusBadRequest, unsupportedVersion(stated, spec.ValidProtocolVersions)}
		case mcp.IsModern(stated) && m.IsRequest():
			return true, metaLacks(spec.MetaKeyProtocolVersion)
		}
		return mcp.IsModern(stated), nil
	}

	if !slices.Equal(header[spec.HeaderProtocolVersion], []string{meta.Text(spec.MetaKeyProtocolVersion)}) {
		return true, mismatch(spec.HeaderMismatchError{
			Header: spec.HeaderProtocolVersion, Reason: "it must be sent once, and say what the body says",
		})
	}
	if stated != spec.LATEST_PROTOCOL_VERSION {
		return true, nil // the session refuses it, with the versions that it serves
	}
	if err := m.CheckHeaders(header); err != nil {
		return true, mismatch(err)
	}
	if meta.Get(spec.MetaKeyClientCapabilities).Kind() != '{' {
		return true, metaLacks(spec.MetaKeyClientCapabilities)
	}
	if m.Method == "initialize" {
		return true, refuse(http.StatusNotFound, mcp.MethodNotFound,
			"protocol %s has no initialize: use server/discover", stated)
	}
	return true, nil
}

func mismatch(err error) *refusal {
	return refuse(http.StatusBadRequest, mcp.HeaderMismatch, "%.300s", err)
}

func metaLacks(key string) *refusal {
	return refuse(http.StatusBadRequest, mcp.InvalidParams, "the request's _meta lacks %s", key)
}

// checkMirrors holds the Mcp-Param headers of a modern call over HTTP to its arguments.
func (s *Session) checkMirrors(req *Request) error {
	schemas, known := s.handler.(ToolSchemas)
	if !known || req.header == nil || req.Method != "tools/call" || !req.client.Modern() {
		return nil
	}
	schema := schemas.InputSchema(req.ctx, req, req.Params.Text("name"))
	if err := mcp.CheckParamHeaders(req.header, schema, req.Params); err != nil {
		return mismatch(err).err
	}
	return nil
}

// statusOf is the HTTP status that goes with an answer.
func statusOf(answer mcp.Encoder, modern bool) int {
	m, single := answer.(*mcp.Message)
	switch {
	case !single || m.Error == nil:
	case m.Error.Code == mcp.HeaderMismatch:
		return http.StatusBadRequest
	case !modern:
	case m.Error.Code == mcp.MethodNotFound:
		return http.StatusNotFound
	case m.Error.Code == mcp.MissingCapability, m.Error.Code == mcp.UnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
