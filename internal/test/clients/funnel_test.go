package clients_test

import (
	"testing"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

func TestPlanModeReadsThroughTheFunnel(t *testing.T) {
	inEachClient(t, "lean", func(t *testing.T, c conversation) {
		if c.Client != clients.ClaudeCode {
			t.Skip("it is Claude Code's plan mode")
		}
		c.Write(c.file("plan.txt"), "the first step")
		c.run.Flags = []string{"--permission-mode", "plan"}
		with := func(runner string, tool clients.Tool, args M) clients.Turn {
			return clients.Do(c.Call(clients.Gateway, runner, M{"name": tool.Surfaced(), "args": args}))
		}
		early := M{"path": c.file("early.txt"), "content": "x"}
		c.play(append(c.Find(read), clients.Expect(`"readOnly":true`),
			with("toolfunnel_read_tool", read, M{"path": c.file("plan.txt")}), clients.Expect("the first step"),
			with("toolfunnel_read_tool", write, early), clients.Expect("not marked read-only"),
			with("toolfunnel_run_tool", write, early), clients.Expect("plan mode"),
		)...)
		harness.Equal(t, c.Exists(c.file("early.txt")), false)
	})
}

func TestAFamiliarToolIsCalledOnTheFirstTurn(t *testing.T) {
	inEachClient(t, "lean", func(t *testing.T, c conversation) {
		if c.Client == clients.Codex {
			t.Skip("it defers the meta-tools themselves")
		}
		script := append(c.Find(sum), c.Using(sum, M{"a": 20, "b": 22}), clients.Expect("is 42"))
		harness.Equal(t, len(c.play(script...)), 3)
		later := c.play(script...)
		harness.Equal(t, len(later), 2)
		harness.Contains(t, later[1].Text(), "Cross-Feature Relationships")
	})
}
