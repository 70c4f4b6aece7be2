package clients

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/guards"
	"toolfunnel/internal/rawjson"
)

func TestEntriesKeepWhatTheySay(t *testing.T) {
	const remote = `"url":"https://x.test/mcp",`
	for _, c := range []struct{ id, fields, path, want string }{
		{"claude-code", remote + `"timeout":900000`, "clientTimeoutMs.*", "900000"},
		{"claude-code", remote + `"timeout":5`, "clientTimeoutMs.*", "86400000"},
		{"gemini-cli", remote + `"trust":false`, "clientTimeoutMs.*", "600000"},
		{"codex", remote + `"tool_timeout_sec":900,"startup_timeout_sec":60`, "[clientTimeoutMs.*,startTimeoutMs]", "[900000,60000]"},
		{"cline", remote + `"timeout":900`, "[clientTimeoutMs.*,transport]", `[900000,"sse"]`},
		{"zed", remote + `"timeout":900`, "clientTimeoutMs.*", "900000"},
		{"opencode", remote + `"timeout":900000`, "clientTimeoutMs.*", "900000"},
		{"opencode", remote + `"timeout":{"execution":900000,"startup":5000},"disabled":true`, "[clientTimeoutMs.*,startTimeoutMs,enabled]", "[900000,5000,false]"},
		{"continue", remote + `"connectionTimeout":900000`, "clientTimeoutMs.*", "900000"},
		{"grok", remote + `"tool_timeouts":{"slow":900}`, "clientTimeoutMs.*", "900000"},
		{"crush", remote + `"timeout":20`, "[clientTimeoutMs.*,startTimeoutMs]", "[20000]"},
		{"claude-code", remote + `"oauth":{"scopes":"mail:read a"}`, "oauth.scopes", `["mail:read","a"]`},
		{"gemini-cli", remote + `"oauth":{"enabled":true,"scopes":["mail:read"]}`, "oauth.scopes.0", "mail:read"},
		{"opencode", remote + `"oauth":{"scope":"mail:read"}`, "oauth.scopes.0", "mail:read"},
		{"codex", remote + `"scopes":["mail:read"]`, "oauth.scopes.0", "mail:read"},
		{"cursor", remote + `"auth":{"scopes":["mail:read"]}`, "oauth.scopes.0", "mail:read"},
		{"kimi-code", remote + `"bearerTokenEnvVar":"T"`, "headers.Authorization", "Bearer ${env:T}"},
		{"mistral-vibe", remote + `"transport":"streamable-http","api_key_env":"T","api_key_header":"X-Key","api_key_format":"{token}"`, "headers.X-Key", "${env:T}"},
		{"codex", `"command":"x","env_vars":["KEY"]`, "env.KEY", "${env:KEY:-}"},
		{"warp", `"command":"x","working_directory":"/w"`, "cwd", "/w"},
		{"jan", `"command":"x","active":false`, "enabled", "false"},
		{"forge", `"command":"x","disable":true`, "enabled", "false"},
		{"mistral-vibe", `"command":"uvx a","args":["b"]`, "args", `["a","b"]`},
		{"cursor", remote + `"type":"streamable"`, "transport", "http"},

		{"codex", remote + `"http_headers_helper":"x"`, "reason", "its headers come from an http_headers_helper program"},
		{"cursor", remote + `"auth":{"CLIENT_ID":"x"}`, "reason", "it signs in with an OAuth client that is registered for this AI client"},
		{"junie", remote + `"timeout":9,"oauth":{"audience":"x"},"empty":[]`, "unknown.#", "2"},
		{"cline", `"transport":{"command":"x","type":"stdio","shiny":true}`, "unknown.0", `ToolFunnel does not understand its field "shiny"`},
		{"cursor", `"command":"x","allowedPaths":["/a"]`, "restricts", "true"},
	} {
		client, _ := new(Manager).find(c.id)
		s := &Server{Name: "s", entry: gjson.Parse("{" + c.fields + "}"), guards: new(guards.Guards)}
		client.convert(s, client.CallLimit().Usual)
		seen := rawjson.Of("reason", s.Reason, "unknown", s.unknown, "restricts", s.restriction != "")
		seen = append(seen, rawjson.Members(rawjson.Marshal(s.upstream))...)
		if got := gjson.GetBytes(seen.Value(), c.path).String(); got != c.want {
			t.Errorf("%s with %s: got %s in %s", c.id, c.fields, got, seen.Value())
		}
		if !strings.Contains(c.path, "unknown") && !strings.Contains(c.path, "restricts") && !client.Unread && s.unknown != nil {
			t.Errorf("%s with %s: %v", c.id, c.fields, s.unknown)
		}
	}
}
