package main

import (
	"path/filepath"
)

// contender is one of the gateways under comparison.
type contender int

const (
	ours contender = iota
	original
	mcpproxy
	contenders // how many there are
)

func (c contender) String() string {
	return [...]string{"ToolFunnel", "the original", "mcpproxy-go"}[c]
}

// setup is what a row puts in a config home. All else is left at the gateway's defaults.
type setup struct {
	upstreams []upstream
	hooks     []object // nil leaves the gateway to seed its own
	audit     bool
	shared    bool // the upstreams run once for all clients
	history   bool
	whole     bool // long results are not cut
}

// dialect is how a gateway is configured, started and asked.
type dialect interface {
	files(home string, s setup) map[string]any
	stdioArguments(home string) []string
	toolName(upstream, tool string) string
	call(toolName string, arguments object) toolCall
	search(query string) toolCall
	hits(answer string) (toolNames []string)
}

func (c contender) dialect() dialect {
	if c == mcpproxy {
		return proxyDialect{}
	}
	return funnelDialect{}
}

// funnelDialect serves for both ToolFunnels, which share their files and meta-tools.
type funnelDialect struct{}

const auditLog = "logs/toolfunnel.log.jsonl"

func (funnelDialect) files(_ string, s setup) map[string]any {
	upstreams := []object{}
	for _, u := range s.upstreams {
		entry := object{"id": u.id, "transport": "http", "url": u.url}
		if u.url == "" {
			entry = object{"id": u.id, "transport": "stdio", "command": u.command[0], "args": u.command[1:]}
		}
		if u.env != nil {
			entry["env"] = u.env
		}
		if s.shared {
			entry["share"] = true
		}
		upstreams = append(upstreams, entry)
	}
	files := map[string]any{"mcp/expose.json": object{"version": 1, "upstreams": upstreams, "expose": []object{}}}
	if s.hooks != nil {
		files["hooks/hooks.manifest.json"] = object{"version": 1, "hooks": s.hooks}
	}
	if s.whole {
		files["toolfunnel.json"] = object{"maxResultChars": 0}
	}
	if s.history {
		files["toolfunnel.json"] = object{"history": true}
	}
	if s.audit {
		files["logs/log.config.json"] = object{"enabled": true, "path": auditLog}
	}
	return files
}

func (funnelDialect) stdioArguments(home string) []string {
	return []string{"--stdio", "--config-dir", home}
}

func (funnelDialect) toolName(upstream, tool string) string { return upstream + "_" + tool }

func (funnelDialect) call(toolName string, arguments object) toolCall {
	return newCall("toolfunnel_run_tool", object{"name": toolName, "args": arguments})
}

func (funnelDialect) search(query string) toolCall {
	return newCall("toolfunnel_list_tools", object{"filter": query})
}

func (funnelDialect) hits(answer string) []string { return stringsAt(answer, "#.name") }

type proxyDialect struct{}

const proxyConfig = "mcp_config.json"

func (proxyDialect) files(home string, s setup) map[string]any {
	var servers []object
	for _, u := range s.upstreams {
		entry := object{"protocol": "streamable-http", "url": u.url}
		if u.url == "" {
			entry = object{"protocol": "stdio", "command": u.command[0], "args": u.command[1:], "env": u.env}
		}
		entry["name"] = u.id
		entry["enabled"] = true
		entry["quarantined"] = false
		servers = append(servers, entry)
	}
	off := object{"enabled": false}
	return map[string]any{proxyConfig: object{
		"mcpServers": servers,
		"data_dir":   home,
		"listen":     ":0", // its way to say stdio; it opens no port
		// Whole results, and tools that need no person's approval.
		"tool_response_limit": 0, "quarantine_enabled": false,
		// Everything that would reach beyond this run. The tokenizer downloads its tables.
		"telemetry": off, "update_check": off, "tokenizer": off, "docker_recovery": off,
		"check_server_repo": false, "enable_socket": false,
	}}
}

func (proxyDialect) stdioArguments(home string) []string {
	return []string{"serve", "--config", filepath.Join(home, proxyConfig)}
}

func (proxyDialect) toolName(upstream, tool string) string { return upstream + ":" + tool }

func (proxyDialect) call(toolName string, arguments object) toolCall {
	return newCall("call_tool_read", object{"name": toolName, "args": arguments})
}

func (proxyDialect) search(query string) toolCall {
	return newCall("retrieve_tools", object{"query": query})
}

func (proxyDialect) hits(answer string) []string {
	return stringsAt(answer, "tools.#.name")
}
