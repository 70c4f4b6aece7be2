package e2e

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// volatile is what differs between two runs of the same server: ids, times and the computer's load.
var volatile = regexp.MustCompile(`[0-9a-f]{8}-?(?:[0-9a-f]{4}-?){3}[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+Z|\d+:\d\d:\d\d.{1,6}[AP]M`)

// wireCase is a real server, and the requests that are worth sending it.
type wireCase struct {
	command  func(*testing.T, *harness.Home) []string
	requests func(home *harness.Home) []wireRequest
	then     func(*testing.T, *harness.Client)
}

type wireRequest struct {
	method string
	params M
}

func callOf(name string, arguments any) wireRequest {
	return wireRequest{"tools/call", M{"name": name, "arguments": arguments}}
}

// anyServer is asked these, which it may well refuse.
var anyServer = []wireRequest{
	{"tools/list", M{}}, {"prompts/list", M{}}, {"resources/list", M{}}, {"resources/templates/list", M{}},
	{"tools/list", M{"cursor": "no such page"}}, {"future/method", M{"n": harness.Raw("9007199254740993")}},
	{"prompts/get", M{"name": "nothing"}}, {"resources/read", M{"uri": "nothing://here"}}, callOf("nothing", M{}),
	{"logging/setLevel", M{"level": "loud"}},
}

func nodeServer(script string, args ...string) func(*testing.T, *harness.Home) []string {
	return func(t *testing.T, _ *harness.Home) []string {
		return append([]string{"node", harness.NPM(t, script)}, args...)
	}
}

var wireCases = map[string]wireCase{
	"everything": {
		command: nodeServer(everythingScript),
		requests: func(*harness.Home) []wireRequest {
			return []wireRequest{
				callOf("echo", M{"message": "é <b> \u2028 😀"}), callOf("echo", M{"Message": "misspelt"}), callOf("get-sum", M{"a": "1", "b": 2}),
				callOf("get-sum", M{"a": 0.1, "b": 1e21}), {"tools/call", M{"name": "get-tiny-image"}},
				callOf("get-structured-content", M{"location": "Chicago"}), callOf("get-resource-links", M{"count": 2}),
				callOf("trigger-elicitation-request", M{}), callOf("trigger-sampling-request", M{"prompt": "hello"}),
				{"tools/call", M{"name": "trigger-long-running-operation", "arguments": M{"duration": 0.02, "steps": 2}, "_meta": M{"progressToken": "p"}}},
				{"prompts/get", M{"name": "args-prompt", "arguments": M{"city": "Oslo"}}},
				{"completion/complete", M{"ref": M{"type": "ref/prompt", "name": "completable-prompt"}, "argument": M{"name": "department", "value": "E"}}},
				{"resources/read", M{"uri": "demo://resource/static/document/features.md"}}, {"ping", M{}},
			}
		},
		then: func(t *testing.T, client *harness.Client) {
			begun := client.Request("tools/call", M{"name": "simulate-research-query", "arguments": M{"topic": "bees"}, "task": M{"ttl": 60000}})
			result := client.Request("tasks/result", M{"taskId": begun.Get("result.task.taskId").Str})
			harness.Contains(t, result.Get("result.content.0.text").Str, "bees")
		},
	},
	"filesystem": {
		command: func(t *testing.T, home *harness.Home) []string {
			return nodeServer("@modelcontextprotocol/server-filesystem/dist/index.js", home.Project)(t, home)
		},
		requests: func(home *harness.Home) []wireRequest {
			home.Write(filepath.Join(home.Project, "long.txt"), strings.Repeat("a \"line\" of text\r\n", 9000))
			return []wireRequest{
				callOf("read_text_file", M{"path": "long.txt"}), callOf("read_text_file", M{"path": "long.txt", "head": "2"}),
				callOf("write_file", M{"path": "new.txt", "content": "x"}), callOf("read_text_file", M{"path": "/outside"}),
				callOf("list_allowed_directories", M{}),
			}
		},
	},
	"app": {
		command:  nodeServer("@modelcontextprotocol/server-system-monitor/dist/index.js", "--stdio"),
		requests: func(*harness.Home) []wireRequest { return []wireRequest{callOf("get-system-info", M{})} },
		then: func(t *testing.T, client *harness.Client) {
			tools := client.Request("tools/list", M{}).Get("result.tools")
			harness.Contains(t, tools.Raw, `"visibility":["app"]`)
			page := client.Request("resources/read", M{"uri": tools.Get("0._meta.ui.resourceUri").Str})
			harness.Contains(t, page.Get("result.contents.0.mimeType").Str, "mcp-app")
		},
	},
	"modern fixture": {
		command: func(t *testing.T, _ *harness.Home) []string {
			return []string{harness.FixtureBinary(t), "-modern", "-extras", "-page", "4"}
		},
		requests: func(*harness.Home) []wireRequest {
			return []wireRequest{
				{"tools/list", M{"cursor": "4"}}, callOf("echo", harness.Raw(`{"b":1.0,"a":9007199254740993}`)),
				callOf("reply", M{"result": harness.Raw(`{"z":1,"ttlMs":5,"content":[]}`)}),
				callOf("reply", M{"error": harness.Raw(`{"data":[1.0],"message":"no","code":-31000,"future":1}`)}),
			}
		},
	},
}

// transcript is all that a client hears from a server, over one session of seeded requests.
func transcript(t *testing.T, home *harness.Home, c wireCase, options harness.Options) (heard []string) {
	options.KeepsLines = true
	options.Capabilities = M{
		"elicitation": M{}, "sampling": M{}, "tasks": M{"list": M{}},
		"extensions": M{"io.modelcontextprotocol/ui": M{"mimeTypes": []string{"text/html;profile=mcp-app"}}},
	}
	options.Answer = func(string, gjson.Result) any {
		return M{"action": "decline", "role": "assistant", "model": "m", "content": M{"type": "text", "text": "hi"}}
	}
	client := home.Connect(options)
	requests := slices.Concat(anyServer, c.requests(home), c.requests(home))
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(requests)-4, func(i, j int) { requests[i+4], requests[j+4] = requests[j+4], requests[i+4] })
	if client.Greeting.Get("error").Exists() { // it is not of this era
		requests = nil
	}
	for _, request := range requests {
		client.Request(request.method, request.params)
	}
	if c.then != nil && requests != nil {
		c.then(t, client)
	}
	_ = client.Cmd.Process.Signal(syscall.SIGTERM) // a task keeps its server from exiting
	client.Close()
	var unasked []string
	for _, line := range client.Lines() {
		line = volatile.ReplaceAllString(line, "*")
		if strings.Contains(line, "/list_changed") { // a server says that as it starts, and a wrapped one starts later
			unasked = append(unasked, line)
		} else {
			heard = append(heard, line)
		}
	}
	return append(append(heard, unasked...), "stderr: "+client.Stderr())
}

func TestAWrappedServersWireIsItsOwn(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		for name, c := range wireCases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				home := harness.NewHome(t)
				command := c.command(t, home)
				attached := transcript(t, home, c, harness.Options{Version: version, Command: command})
				t.Logf("%d messages", len(attached))
				options := newOwnServers(home).wrap(t, "up", M{}, command...)
				options.Version = version
				for _, cache := range []string{"cold", "warm"} {
					wrapped := transcript(t, home, c, options)
					for i := range max(len(attached), len(wrapped)) {
						if want, got := lineAt(attached, i), lineAt(wrapped, i); got != want {
							t.Fatalf("from a %s cache, message %d differs:\nattached: %.700s\nwrapped:  %.700s", cache, i, want, got)
						}
					}
				}
			})
		}
	})
}

func lineAt(lines []string, i int) string {
	if i >= len(lines) {
		return fmt.Sprintf("(nothing after %d messages)", len(lines))
	}
	return lines[i]
}
