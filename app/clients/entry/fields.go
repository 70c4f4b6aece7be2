package entry

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/tools"
)

// Each client's spelling of the fields of an entry.
var (
	urlKeys            = []string{"httpUrl", "url", "serverUrl", "uri"}
	envKeys            = []string{"env", "environment", "envs", "command.env"}
	headerKeys         = []string{"headers", "http_headers", "requestOptions.headers", "requestInit.headers"}
	bearerVariableKeys = []string{"bearer_token_env_var", "bearerTokenEnvVar", "bearerTokenEnv", "api_key_env"}
	clientIDKeys       = []string{"auth.CLIENT_ID", "oauth.clientId", "oauth.client_id"}
	clientSecretKeys   = []string{"auth.CLIENT_SECRET", "oauth.clientSecret", "oauth.client_secret"}
	scopeKeys          = []string{
		"oauth.scopes", "oauth.scope", "oauth.oauthScopes", "auth.scopes", "scopes", "oauthScopes", "oauth_scopes",
	}

	// These list tools that are denied, the only ones that are not, and those that need no approval.
	DenyKeys = []string{
		"disabledTools", "disabled_tools", "excludeTools", "tools.exclude", "anythingllm.suppressedTools",
	}
	OnlyKeys    = []string{"includeTools", "enabledTools", "enabled_tools", "available_tools", "tools.include", "tools"}
	ApproveKeys = []string{"autoApprove", "alwaysAllow"}

	otherKeys = []string{
		"command", "command.path", "command.args", "cmd", "args", "cwd", "working_directory", catalog.PassByList,
		"type", "transport", "transportType", "env_http_headers", "apiKey", "bearerToken", "api_key_header", "api_key_format",
		"disabled", "disable", "enabled", "active", "anythingllm.autoStart",
		"oauth", "oauth.enabled", "oauth.callbackPort", "oauth.redirectUri", "auth",
		"trust", "approveTools", "default_tools_approval_mode", "tools.*.approval_mode", "tool_timeouts.*",
	}
	// These concern only how the client shows a server, or when it starts it.
	ignoredKeys = []string{
		"name", "id", "description", "display_name", "displayName", "icon", "source", "bundled", "official", "gallery",
		"version", "inputs", "required", "alwaysLoad", "omit_tools_from", "supports_parallel_tool_calls", "lifecycle",
		"idleTimeout", "directTools", "defer_loading", "watchPaths", "start_on_launch", "comment", "_comment", "$typeName",
	}
)

// A limitKey is a time limit whose name tells its unit.
type limitKey struct {
	path string
	unit time.Duration
}

var (
	callLimitKeys = []limitKey{
		{"tool_timeout_sec", time.Second}, {"timeoutMs", time.Millisecond}, {"toolTimeoutMs", time.Millisecond},
		{"requestTimeoutMs", time.Millisecond}, {"connectionTimeout", time.Millisecond},
		{"timeout.execution", time.Millisecond}, {"env.RUN_MCP_TIMEOUT_MS", time.Millisecond},
	}
	startLimitKeys = []limitKey{
		{"startup_timeout_sec", time.Second}, {"connect_timeout", time.Second}, {"startup_timeout_ms", time.Millisecond},
		{"startupTimeoutMs", time.Millisecond}, {"connectTimeout", time.Millisecond}, {"timeout.startup", time.Millisecond},
		{"timeout.catalog", time.Millisecond}, {"env.START_MCP_TIMEOUT_MS", time.Millisecond},
	}
)

// unsupported names the fields that a server cannot work without, and that
// ToolFunnel cannot take over.
var unsupported = []struct{ field, reason string }{
	{"envFile", "it loads an envFile; put those variables in its env first"},
	{"env_keys.0", "the values of its env_keys are in Goose's own secret store"},
	{"headersHelper", "its headers come from a headersHelper program"},
	{"http_headers_helper", "its headers come from an http_headers_helper program"},
	{"uses", "it is a block that Continue fetches from its hub"},
	{"sandboxEnabled", "the client runs it in a sandbox"},
	{"targetAudience", "it signs in with the client's Google credentials"},
}

// readLimits gives u the longest of the entry's limits for a call, and for its start.
func readLimits(u *home.Upstream, entry gjson.Result, c *catalog.Client) {
	longest := func(keys []limitKey) (found float64) {
		for _, key := range keys {
			found = max(found, Milliseconds(entry.Get(key.path), key.unit))
		}
		return found
	}
	u.TimeoutMs = longest(callLimitKeys)
	u.StartTimeoutMs = longest(startLimitKeys)
	plain := Milliseconds(entry.Get("timeout"), timeoutUnit(c, entry))
	switch {
	case c.Limit.IsForStart:
		u.StartTimeoutMs = plain
	case plain >= 1000: // less is a mistake of the unit, which Claude Code ignores too
		u.TimeoutMs = max(u.TimeoutMs, plain)
	}
	usual := float64(tools.DefaultTimeout.Milliseconds())
	for _, seconds := range entry.Get("tool_timeouts").Map() {
		u.TimeoutMs = max(cmp.Or(u.TimeoutMs, usual), Milliseconds(seconds, time.Second))
	}
}

// timeoutUnit is that of the field "timeout", or 0 if it is not known. A snippet's shows in its size.
func timeoutUnit(c *catalog.Client, entry gjson.Result) time.Duration {
	l := c.CallLimit()
	switch {
	case c.Variables.IsPasted && entry.Get("timeout").Float() > 3600:
		return time.Millisecond
	case c.Variables.IsPasted:
		return time.Second
	case l.Field == "" || l.Field == "timeout":
		return l.Unit
	}
	return 0
}

// Milliseconds reads a time limit that is counted in unit.
func Milliseconds(value gjson.Result, unit time.Duration) float64 {
	return min(max(value.Float()*float64(unit.Milliseconds()), 0), math.MaxInt32)
}

// UnknownFields lists the paths of the values in an entry that nothing here reads.
func UnknownFields(c *catalog.Client, entry gjson.Result) []string {
	known := slices.Concat(urlKeys, bearerVariableKeys, clientIDKeys, clientSecretKeys, scopeKeys,
		DenyKeys, OnlyKeys, ApproveKeys, otherKeys, ignoredKeys)
	for _, key := range slices.Concat(envKeys, headerKeys, []string{"env_http_headers"}) {
		known = append(known, key+".*")
	}
	for _, key := range slices.Concat(callLimitKeys, startLimitKeys) {
		known = append(known, key.path)
	}
	for _, feature := range unsupported {
		known = append(known, feature.field)
	}
	if timeoutUnit(c, entry) != 0 {
		known = append(known, "timeout")
	}
	return unknownBelow(nil, entry, known)
}

func unknownBelow(path []string, value gjson.Result, known []string) (unknown []string) {
	const deepest = 4
	if value.IsObject() && len(path) < deepest {
		for key, inner := range value.ForEach {
			below := append(slices.Clip(path), key.Str)
			if len(path) == 0 && key.Str == "transport" && inner.IsObject() {
				below = nil
			}
			unknown = append(unknown, unknownBelow(below, inner, known)...)
		}
		return unknown
	}
	isEmpty := value.String() == "" || value.IsArray() && len(value.Array()) == 0
	isKnown := slices.ContainsFunc(known, func(pattern string) bool {
		return slices.EqualFunc(strings.Split(pattern, "."), path, func(want, got string) bool {
			return want == "*" || want == got
		})
	})
	if isEmpty || isKnown || len(path) == 0 || strings.HasPrefix(path[0], "//") {
		return nil
	}
	return []string{strings.Join(path, ".")}
}

// SoundsLikeGuard reports whether a field that we do not know may restrict its server.
func SoundsLikeGuard(field string) bool {
	words := []string{
		"tool", "allow", "deny", "block", "permi", "approv", "sandbox", "polic", "readonly", "read_only", "scope",
	}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(field), word) })
}
