package e2e

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func askBefore(tool string) M {
	return M{"id": "check", "type": "rule", "decision": "ask", "matcher": tool, "reason": "It writes."}
}

func TestAskThroughElicitation(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		h.Fixture("up")
		h.Hooks(askBefore("up_echo"), M{"command": saying(M{"permissionDecision": "ask", "permissionDecisionReason": "A hook wonders too."})})
		answers := make(chan M, 1)
		questions := make(chan gjson.Result, 1)
		c := h.Connect(harness.Options{Version: version, Name: "some client", Answer: func(_ string, params gjson.Result) any {
			questions <- params
			return <-answers
		}})
		args := M{"text": strings.Repeat("long ", 5000) + "end\u202egnp"}
		for _, no := range []M{{"action": "decline"}, {"action": "cancel"}, {"action": "accept"}, {"action": "accept", "content": M{"approve": false}}, {"action": "decline", "content": M{"approve": true}}} {
			answers <- no
			c.Run("up_echo", args).Fails("did not give it")
			harness.Contains(t, (<-questions).Get("message").Str, "some client", "up_echo", "It writes.", "A hook wonders too.", `long end\u202egnp`)
		}
		harness.Equal(t, len(h.Received("up", "tools/call")), 0)
		answers <- M{"action": "accept", "content": M{"approve": true}}
		c.Run("up_echo", args).OK()
		harness.Equal(t, (<-questions).Get("requestedSchema.properties.@values.#.type").Raw, `["boolean"]`)

		h.Hooks(askBefore("up_echo"), M{"id": "no", "command": "exit 2"})
		c.Run("up_echo", args).Fails("hook no")
		harness.Equal(t, len(questions), 0)
	})
}

func TestAskWithNobodyToAsk(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		h.Hooks(askBefore("danger"))
		for _, capabilities := range []M{{}, {"elicitation": M{"url": M{}}}} {
			h.Connect(harness.Options{Version: version, Capabilities: capabilities}).Run("danger", M{}).Fails("check", "It writes.", "ToolFunnel app")
		}
	})
}

func TestApprovalIsCheckedAgain(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		for cause, meanwhile := range map[string]func(*harness.Home){
			"paused":   func(h *harness.Home) { h.Write("toolfunnel.json", M{"paused": true}) },
			"disabled": func(h *harness.Home) { h.Write("tools/tools.state.json", M{"mark": M{"enabled": false}}) },
			"newcomer": func(h *harness.Home) { h.Hooks(M{"id": "newcomer", "command": "exit 2"}) },
			"changed":  func(h *harness.Home) { withScripts(h, nil, shellTool("mark", "touch ran other")) },
		} {
			h := harness.NewHome(t)
			withScripts(h, nil, shellTool("mark", "touch ran"))
			h.Hooks(askBefore("mark"))
			h.Connect(harness.Options{Version: version, Answer: func(method string, params gjson.Result) any {
				meanwhile(h)
				return harness.Approving(method, params)
			}}).Run("mark", M{}).Fails(cause)
			harness.Equal(t, h.Exists("ran"), false)
		}
	})
}

func TestModernApprovalCoversExactlyOneCall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Hooks(askBefore("up_echo"))
	options := harness.Options{Version: harness.Modern, Capabilities: M{"elicitation": M{}}}
	c := h.Connect(options)
	asked := c.Run("up_echo", M{"n": 1})
	harness.Equal(t, asked.Get("resultType").Str, "input_required")
	retry := func(c *harness.Client, n int, state any) gjson.Result {
		return c.Request("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_echo", "args": M{"n": n}}, "requestState": state,
			"inputResponses": M{asked.Get("inputRequests.@keys.0").Str: harness.Approving("", gjson.Result{})}})
	}
	state := asked.Get("requestState").Str
	harness.Contains(t, retry(c, 2, state).Get("error.message").Str, "another call")
	harness.Contains(t, retry(c, 1, state+"x").Get("error.message").Str, "expired")
	harness.Equal(t, retry(c, 1, nil).Get("result.resultType").Str, "input_required")
	harness.Equal(t, retry(h.Connect(options), 1, state).Get("result.resultType").Str, "input_required")
	harness.Equal(t, len(h.Received("up", "tools/call")), 0)

	harness.Equal(t, retry(c, 1, state).Get("result.content.0.text").Str, `{"n":1}`)
	harness.Contains(t, retry(c, 1, state).Get("error.message").Str, "already used")
	harness.Equal(t, len(h.Received("up", "tools/call")), 1)
	harness.Lacks(t, h.Received("up", "tools/call")[0].Raw, "requestState", "inputResponses")
}

func TestCancelledCallIsNotRunByALateYes(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withScripts(h, nil, shellTool("mark", "touch ran"))
	h.Hooks(askBefore("mark"))
	h.Run("logs", "on")
	c := h.Connect(harness.Options{Capabilities: M{"elicitation": M{}}})
	id, _ := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "mark"}})
	question := c.Next("elicitation/create").Get("id")
	c.Notify("notifications/cancelled", M{"requestId": id})
	harness.Equal(t, c.Next("notifications/cancelled").Get("params.requestId").Raw, question.Raw)
	c.Send(harness.JSON(M{"jsonrpc": "2.0", "id": question.Value(), "result": harness.Approving("", question)}))
	c.Close()
	harness.Equal(t, h.Exists("ran"), false)
	harness.Contains(t, h.Read("logs/toolfunnel.log.jsonl"), `"outcome":"cancelled"`)
}

func TestPauseDuringASlowHookHolds(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withScripts(h, nil, shellTool("mark", "touch ran"))
	h.Hooks(M{"command": `echo '{"paused":true}' > toolfunnel.json`})
	h.Connect().Run("mark", nil).Fails("paused")
	harness.Equal(t, h.Exists("ran"), false)
}

func TestDeepArgumentsMakeAShortQuestion(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks(askBefore("danger"))
	deep := strings.Repeat("[", 4000) + strings.Repeat("]", 4000)
	c := h.Connect(harness.Options{Version: harness.Modern, Capabilities: M{"elicitation": M{}}})
	harness.Contains(t, c.Run("danger", harness.Raw(`{"a":`+deep+`}`)).Raw, deep)
	c.Run("json", M{"text": deep}).Fails("minify")
}
