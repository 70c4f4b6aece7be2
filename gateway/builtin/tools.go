package builtin

import (
	"context"
	"os"

	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

var toolAdd = Function{
	checkable: true,
	Instructions: "Registers a local tool, which can be called at once. With scriptText it also writes the script. " +
		"A script runs by its #! line or extension, and reads its arguments as JSON on stdin. " +
		"The type code is a program as for toolfunnel_run_code, which reads args. See toolfunnel_howto, topic create-tool.",
	InputSchema: `{"type":"object","properties":{"id":{"type":"string"},` +
		`"name":{"type":"string","description":"Display name; hooks match it"},` +
		`"summary":{"type":"string"},` +
		`"invoke":{"type":"object","properties":{"type":{"type":"string","enum":["script","code","shell"]},` +
		`"path":{"type":"string","description":"scripts/FILE"},"command":{"type":"string"}},"required":["type"]},` +
		`"scriptText":{"type":"string"},` +
		`"inputSchema":{"type":"object"},"category":{"type":"string"},"instructions":{"type":"string"},` +
		`"mode":{"type":"string","enum":["gateway","reference"]},"timeout":{"type":"number","description":"Seconds"}},` +
		`"required":["id","name"]}`,
	Run: withArgs(addTool),
}

type toolAddArgs struct {
	Entry      tools.Entry `json:",embed"`
	ScriptText *string     `json:"scriptText"`
}

func addTool(ctx context.Context, env Env, args toolAddArgs) (any, error) {
	entry := args.Entry
	answer := fieldsOf(entry)
	path := entry.ScriptPath(env.Snapshot.Dir)
	_, missing := os.Stat(path)
	switch isScript := entry.HasFile(); {
	case args.ScriptText != nil && isScript:
		answer = answer.With("scriptPath", rawjson.Quote(path))
	case args.ScriptText != nil:
		answer = answer.With("warning", rawjson.Quote("scriptText was not saved, since invoke.type is not script or code"))
		args.ScriptText = nil
	case isScript && missing != nil:
		answer = answer.With("warning", rawjson.Quote("the tool cannot run until "+path+" exists"))
	}
	return answer, env.Ops.AddTool(ctx, entry, script(args.ScriptText))
}

var toolSet = Function{
	checkable: true,
	Instructions: "Changes one tool, named by its local id or its surfaced upstream name. " +
		"A disabled tool neither shows nor runs. " +
		"A hot one is listed to the client and can be called directly. A hidden one is left out of tf_list. " +
		"Only a local tool can be removed, and its script stays.",
	InputSchema: `{"type":"object","properties":{"id":{"type":"string"},` +
		`"action":{"type":"string","enum":["enable","disable","hot","unhot","hide","unhide","remove"]}},` +
		`"required":["id","action"]}`,
	Run: withArgs(setTool),
}

func setTool(ctx context.Context, env Env, args setArgs) (any, error) {
	var err error
	dials, isDial := tools.DialsFor(args.Action)
	changed := fieldsOf(dials)
	if isDial {
		err = env.Ops.SetDials(ctx, dials, args.ID)
	} else {
		changed = rawjson.Of("removed", true)
		err = env.Ops.RemoveTool(ctx, args.ID)
	}
	answer := append(rawjson.Of("id", args.ID, "action", args.Action), changed...)
	return answer.With("state", rawjson.Marshal(env.Ops.Home.Snapshot().State.Dials)), err
}
