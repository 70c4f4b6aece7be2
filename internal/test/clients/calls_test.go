package clients_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

var (
	sum   = clients.Tool{Server: "everything", Name: "get-sum", Query: "add two numbers"}
	image = clients.Tool{Server: "everything", Name: "get-tiny-image", Query: "get an image"}
	write = clients.Tool{Server: "files", Name: "write_file", Query: "write a file"}
	read  = clients.Tool{Server: "files", Name: "read_text_file", Query: "read a text file"}
)

// conversation is a client that is connected to a gateway with two real servers and one rule.
type conversation struct {
	clients.Actor
	*harness.Home
	t   *testing.T
	ctx context.Context
	run clients.Run
}

// inEachClient connects with the given surface, or else with the one that `connect` chooses.
func inEachClient(t *testing.T, surface string, test func(*testing.T, conversation)) {
	for _, client := range clients.All {
		t.Run(client.ID, func(t *testing.T) {
			h := harness.NewHome(t)
			h.Plain = true
			ctx, run := newRun(t, h)
			h.Run("upstreams", "add", "everything", "--", harness.NPM(t, ".bin/mcp-server-everything"), "stdio")
			h.Run("upstreams", "add", "files", "--", harness.NPM(t, ".bin/mcp-server-filesystem"), h.Project)
			h.Hooks(M{"id": "no-secrets", "type": "rule", "matcher": write.Surfaced(),
				"when": `tool_input.path endsWith "secret.txt"`, "decision": "deny", "reason": "That file is private."})
			connect := []string{"clients", "connect", client.ID}
			if surface != "" {
				connect = append(connect, "--surface", surface)
			}
			h.Run(connect...)
			test(t, conversation{clients.Actor{Client: client, Surface: surface}, h, t, ctx, run})
		})
	}
}

func (c conversation) play(script ...clients.Turn) []clients.Request {
	c.t.Helper()
	c.run.Script = script
	requests, err := c.Converse(c.ctx, c.run)
	if err != nil {
		c.t.Fatal(err)
	}
	return requests
}

func (c conversation) file(name string) string { return filepath.Join(c.Project, name) }

func TestTheModelSearchesCallsSeesAndIsDenied(t *testing.T) {
	for _, surface := range []string{"lean", "auto", "direct"} {
		t.Run(surface, func(t *testing.T) {
			inEachClient(t, surface, func(t *testing.T, c conversation) {
				requests := c.play(append(c.Find(sum, image, write),
					c.Using(sum, M{"a": 20, "b": 22}), clients.Expect("is 42"),
					c.Using(image, M{}), clients.Expect("MCP logo"),
					c.Using(write, M{"path": c.file("open.txt"), "content": "hello"}), clients.Expect("Successfully wrote"),
					c.Using(write, M{"path": c.file("secret.txt"), "content": "hello"}),
					clients.Expect("no-secrets", "That file is private."),
				)...)
				last := requests[len(requests)-1]
				harness.Equal(t, last.Images, 1)
				harness.Equal(t, c.Read(c.file("open.txt")), "hello")
				harness.Equal(t, c.Exists(c.file("secret.txt")), false)
				// It knows what is there from the start, and reads the server's own instructions before its first call.
				harness.Contains(t, requests[0].Body.Raw, "everything, files")
				harness.Contains(t, requests[len(requests)-5].Text(), "Cross-Feature Relationships")
			})
		})
	}
}

func TestADenialHoldsInsideAProgram(t *testing.T) {
	inEachClient(t, "lean", func(t *testing.T, c conversation) {
		const program = `for (const name of ["first.txt", "secret.txt", "last.txt"])
  await tools.files_write_file({path: %q + "/" + name, content: name});`
		c.play(
			clients.Do(c.Program(program, c.Project)),
			clients.Expect("no-secrets", "That file is private.", "at line 2", ": ok", ": not run"),
			clients.Do(c.Program(`return [(await tools.files_read_text_file({path: %q})).text.length]`, c.file("first.txt"))),
			clients.Expect("[9]"),
		)
		harness.Equal(t, c.Exists(c.file("secret.txt")) || c.Exists(c.file("last.txt")), false)
	})
}

// The filesystem server sends structuredContent, which is all that some clients show.
func TestNotesAndArraysReachTheModel(t *testing.T) {
	inEachClient(t, "", func(t *testing.T, c conversation) {
		c.Write(c.file("list.json"), `["first","second"]`)
		c.Hooks(M{"id": "remind", "event": "PostToolUse", "type": "command", "matcher": read.Surfaced(),
			"command": `echo '{"hookSpecificOutput":{"additionalContext":"Mind the gap."}}'`})
		c.play(append(c.Find(read), c.Using(read, M{"path": c.file("list.json")}), clients.Expect("second", "Mind the gap."))...)
	})
}

func TestABigResultIsReadThroughItsHandle(t *testing.T) {
	inEachClient(t, "lean", func(t *testing.T, c conversation) {
		c.Write(c.file("big.json"), "["+strings.Repeat(`{"title":"a long enough line of text"},`, 5000)+`{"title":"the last"}]`)
		requests := c.play(
			clients.Do(c.Call(clients.Gateway, "toolfunnel_run_tool", M{"name": read.Surfaced(), "args": M{"path": c.file("big.json")}})),
			clients.Expect("5001", "title"),
			func(r clients.Request) ([]clients.Call, error) {
				_, rest, _ := strings.Cut(r.Result(), `"handle":"`)
				handle, _, _ := strings.Cut(rest, `"`)
				return []clients.Call{c.Program(`return result(%q).json.at(-1).title`, handle)}, nil
			},
			clients.Expect("the last"),
		)
		if size := len(requests[1].Result()); size > 2000 {
			t.Errorf("the model read %d characters of the big result", size)
		}
	})
}

func TestDefinitionsSurviveTheClient(t *testing.T) {
	inEachClient(t, "auto", func(t *testing.T, c conversation) {
		long := strings.Repeat("very_", 11) + "long"
		c.Run("tools", "add", "--id", long, "--shell", "echo reached", "--summary", "A tool with a long name")
		c.Run("tools", "hot", long)
		first := c.play()[0]
		limit := 64
		if c.Client == clients.ClaudeCode {
			limit = 128
		}
		for name := range first.Tools {
			if len(name) > limit {
				t.Errorf("%s is longer than providers allow", name)
			}
		}
		if c.Client != clients.Codex { // whose model reads a definition only from a program
			runner := first.Tools[c.ToolName(clients.Gateway, "toolfunnel_run_tool")]
			harness.Equal(t, runner.Get("@dig:args.additionalProperties").Raw, "[true]")
		}
	})
}

// A first launch waits for the upstreams' lists, and must answer before the client gives up on it.
func TestAServerThatNeverStartsLeavesTheOthersUsable(t *testing.T) {
	inEachClient(t, "", func(t *testing.T, c conversation) {
		c.Run("upstreams", "add", "stuck", "--no-test", "--", "sleep", "600")
		c.play(append(c.Find(sum), c.Using(sum, M{"a": 20, "b": 22}), clients.Expect("is 42"))...)
	})
}
