package clients

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// NPMServer is a real MCP server, pinned. None is given a key or asked to reach the network.
type NPMServer struct {
	ID, Package string
	Command     []string
	Landmark    string // one of its tools
}

// NPMServers are nine that many people use.
func NPMServers() []NPMServer {
	const reference = "@modelcontextprotocol/server-"
	words := strings.Fields
	return []NPMServer{
		{"everything", reference + "everything@2026.8.31", words("mcp-server-everything stdio"), "get-annotated-message"},
		{"filesystem", reference + "filesystem@2026.8.31", words("mcp-server-filesystem ."), "list_allowed_directories"},
		{"memory", reference + "memory@2026.8.31", words("mcp-server-memory"), "create_entities"},
		{"sequential-thinking", reference + "sequential-thinking@2026.8.31", words("mcp-server-sequential-thinking"),
			"sequentialthinking"},
		{"github", reference + "github@2025.4.8", words("mcp-server-github"), "fork_repository"},
		{"playwright", "@playwright/mcp@0.0.88", words("playwright-mcp"), "browser_navigate_back"},
		{"chrome-devtools", "chrome-devtools-mcp@1.13.0",
			words("chrome-devtools-mcp --no-usage-statistics --no-performance-crux"), "list_console_messages"},
		{"notion", "@notionhq/notion-mcp-server@2.5.2", words("notion-mcp-server"), "API-get-users"},
		{"context7", "@upstash/context7-mcp@4.7.1", words("context7-mcp"), "resolve-library-id"},
	}
}

// InstallServers installs NPMServers in a folder, given as a whole path, unless that already holds these versions.
func InstallServers(ctx context.Context, folder string) ([]NPMServer, error) {
	servers := NPMServers()
	var packages []string
	for _, server := range servers {
		server.Command[0] = filepath.Join(folder, "node_modules", ".bin", server.Command[0])
		packages = append(packages, server.Package)
	}
	receipt := filepath.Join(folder, "installed.json")
	if installed, _ := os.ReadFile(receipt); string(installed) == encode(packages) {
		return servers, nil
	}
	arguments := slices.Concat([]string{"install", "--prefix", folder, "--ignore-scripts", "--save-exact"}, packages)
	if output, err := exec.CommandContext(ctx, "npm", arguments...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("npm install: %w\n%s", err, output)
	}
	return servers, os.WriteFile(receipt, []byte(encode(packages)), 0o600)
}
