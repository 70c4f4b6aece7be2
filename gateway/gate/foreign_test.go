package gate

import (
	"testing"

	"toolfunnel/gateway/catalog"
	"toolfunnel/internal/rawjson"
)

func TestACallThatAnotherProgramRunsIsJudgedAndRecorded(t *testing.T) {
	f := newFixture(t, "",
		`{"id":"servers","event":"PreToolUse","type":"rule","decision":"deny","when":"tool_input.bad == true","enabled":true}`,
		`{"id":"wary","event":"PreToolUse","type":"rule","decision":"ask","when":"untrusted","clientTools":true,"enabled":true}`)
	f.Tools = PolicyOnly{f.Home}
	for i, example := range []struct {
		tool       *catalog.Tool
		clientAsks bool
		want       Status
		questions  int
	}{
		{ServerTool("github", "push"), false, Denied, 0},
		{ClientTool(ClientShell), false, Passed, 0},
		{ClientTool(ClientFetch), false, Passed, 0},
		{ClientTool(ClientWrite), true, Passed, 1},
		{ClientTool(ClientWrite), false, Denied, 0},
	} {
		call := Call{Args: rawjson.Value(`{"bad":true}`), Foreign: &Foreign{Tool: example.tool, ClientAsks: example.clientAsks}}
		admission := f.Admit(t.Context(), f.Tools.Catalog(), call)
		outcome := admission.Finish(t.Context(), nil)
		if outcome.Status != example.want || len(outcome.Questions) != example.questions || (admission.Err != nil) != (example.want == Denied) {
			t.Errorf("call %d: %s with %v (%v), want %s", i, outcome.Status, outcome.Questions, outcome.Err, example.want)
		}
		if record := <-f.records; record.Status != example.want || record.Tool != example.tool.Name || record.Approved {
			t.Errorf("call %d is recorded as %+v", i, record)
		}
	}
}
