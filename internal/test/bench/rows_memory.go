package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Memory is read with one gateway running at a time, since PSS shares pages out among processes.
func gatewayMemory(t *trial) ([]line, error) {
	var all results
	for _, who := range t.given(everyone()) {
		var err error
		all[who], err = t.memoryAfterCalls(who, setup{upstreams: []upstream{t.plainFixture()}})
		if err != nil {
			all[who].err = err
		}
	}
	return []line{{unit: inBytes, results: all, goal: timesLess(original, 2)}}, nil
}

// memoryAfterCalls has a launch for each round, since one differs from the next by up to a twentieth.
func (t *trial) memoryAfterCalls(who contender, s setup) (launches result, err error) {
	for range min(t.rounds, 5) {
		one, err := t.memoryOfOneLaunch(who, s)
		if err != nil || !one.measured() {
			return one, err
		}
		launches.rounds = append(launches.rounds, one.rounds...)
	}
	return launches, nil
}

func (t *trial) memoryOfOneLaunch(who contender, s setup) (result, error) {
	if err := t.uncache(who); err != nil {
		return result{}, err
	}
	h, c, err := t.open(who, s)
	if err != nil {
		return result{}, err
	}
	defer c.stop()
	call, err := h.payloadCall(c, small)
	if err != nil {
		return result{}, err
	}
	calls := 1
	err = c.repeat(call, 1, func() bool { calls++; return calls < 500 })
	if s.history {
		time.Sleep(time.Second) // for the last of them to be written
	}
	return pss(c.cmd.Process.Pid), err
}

// uncache has a contender's executable read from the disk, as after a boot. Linux caches a file that has just been
// written in larger pieces and maps those whole, which would count against whichever was built last.
func (t *trial) uncache(who contender) error {
	executable, err := exec.LookPath(t.commands[who][0])
	if err != nil || runtime.GOOS != "linux" {
		return err
	}
	return cmp.Or(
		exec.CommandContext(t.ctx, "sync", executable).Run(),
		exec.CommandContext(t.ctx, "dd", "if="+executable, "iflag=nocache", "count=0").Run(),
	)
}

// npmServer is a real MCP server, pinned. None is given a key or asked to reach the network.
type npmServer struct{ id, pinned, commandLine, landmark string }

func npmServers() []npmServer {
	const reference = "@modelcontextprotocol/server-"
	return []npmServer{
		{"everything", reference + "everything@2026.8.31", "mcp-server-everything stdio", "get-annotated-message"},
		{"filesystem", reference + "filesystem@2026.8.31", "mcp-server-filesystem .", "list_allowed_directories"},
		{"memory", reference + "memory@2026.8.31", "mcp-server-memory", "create_entities"},
		{"sequential-thinking", reference + "sequential-thinking@2026.8.31", "mcp-server-sequential-thinking",
			"sequentialthinking"},
		{"github", reference + "github@2025.4.8", "mcp-server-github", "fork_repository"},
		{"playwright", "@playwright/mcp@0.0.88", "playwright-mcp", "browser_navigate_back"},
		{"chrome-devtools", "chrome-devtools-mcp@1.13.0",
			"chrome-devtools-mcp --no-usage-statistics --no-performance-crux", "list_console_messages"},
		{"notion", "@notionhq/notion-mcp-server@2.5.2", "notion-mcp-server", "API-get-users"},
		{"context7", "@upstash/context7-mcp@4.7.1", "context7-mcp", "resolve-library-id"},
	}
}

// installServers installs the npm servers, unless the cache already holds these versions.
func (t *trial) installServers() ([]upstream, error) {
	folder, err := filepath.Abs(filepath.Join(t.cache, "npm-servers"))
	if err != nil {
		return nil, err
	}
	var packages []string
	var upstreams []upstream
	for _, server := range npmServers() {
		command := strings.Fields(server.commandLine)
		command[0] = filepath.Join(folder, "node_modules", ".bin", command[0])
		packages = append(packages, server.pinned)
		upstreams = append(upstreams, upstream{
			id: server.id, command: command, landmark: server.landmark,
			env: map[string]string{"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"},
		})
	}
	receipt := filepath.Join(folder, "installed.json")
	if installed, _ := os.ReadFile(receipt); slices.Equal(installed, encode(packages)) {
		return upstreams, nil
	}
	arguments := append([]string{"install", "--prefix", folder, "--ignore-scripts", "--save-exact"}, packages...)
	if output, err := exec.CommandContext(t.ctx, "npm", arguments...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("npm install: %w\n%s", err, output)
	}
	return upstreams, os.WriteFile(receipt, encode(packages), 0o600)
}

func realServers(t *trial) ([]line, error) {
	upstreams, err := t.installServers()
	if err != nil {
		return nil, err
	}
	var memory, listing results
	for _, who := range t.given(everyone()) {
		memory[who], listing[who], err = t.withRealServers(who, upstreams)
		if err != nil {
			memory[who].err = err
			listing[who].err = err
		}
	}
	return []line{
		{unit: inBytes, results: memory, goal: timesLess(original, 4)},
		{title: "`tools/list` and instructions, with those nine", unit: inBytes, results: listing, goal: atMost(2400)},
	}, nil
}

func (t *trial) withRealServers(who contender, upstreams []upstream) (memory, listing result, err error) {
	h, err := t.usedHome(who, setup{upstreams: upstreams})
	if err != nil {
		return memory, listing, err
	}
	c, err := h.launch(upstreams...)
	if err != nil {
		return memory, listing, err
	}
	defer c.stop()
	err = t.retry(func() error {
		_, err := texts(c, h.call(h.toolName("filesystem", "list_allowed_directories"), object{}))
		return err
	})
	if err != nil {
		return memory, listing, err
	}
	c.awaitIdle(settled)
	reply, err := c.request("tools/list", []byte("{}"))
	tools := gjson.GetBytes(reply, "result.tools")
	if err == nil && !tools.IsArray() {
		err = fmt.Errorf("tools/list was answered with %.400s", reply)
	}
	return pss(family(c.cmd.Process.Pid)...), single(float64(len(tools.Raw) + len(c.instructions))), err
}
