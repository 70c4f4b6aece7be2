package builtin

import (
	"context"

	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
)

var hookAdd = Function{
	checkable: true,
	Instructions: "Adds a hook, in force from the next call. Give command (and perhaps scriptText), " +
		"or type \"rule\" with when and decision. " +
		"A PreToolUse hook that fails denies the call. See toolfunnel_howto, topic add-hook.",
	InputSchema: `{"type":"object","properties":{"id":{"type":"string","description":"Like pre-tool-use/NAME"},` +
		`"event":{"type":"string","enum":["PreToolUse","PostToolUse","PostToolUseFailure",` +
		`"SessionStart","SessionEnd","UserPromptSubmit","Stop","PreCompact"]},` +
		`"matcher":{"type":"string"},"command":{"type":"string"},"script":{"type":"string","description":"scripts/FILE"},` +
		`"scriptText":{"type":"string"},` +
		`"type":{"type":"string","enum":["command","rule"]},"when":{"type":"string"},` +
		`"decision":{"type":"string","enum":["deny","ask"]},` +
		`"reason":{"type":"string"},"except":{"type":"array","items":{"type":"string"}},` +
		`"timeout":{"type":"number","description":"Seconds"},` +
		`"onFailure":{"type":"string","enum":["allow","block"]},"names":{"type":"string","enum":["claude-code"]},` +
		`"enabled":{"type":"boolean","default":true},"description":{"type":"string"}},"required":["id","event"]}`,
	Run: withArgs(addHook),
}

type hookAddArgs struct {
	Spec       hooks.Spec `json:",embed"`
	Enabled    *bool      `json:"enabled"`
	ScriptText *string    `json:"scriptText"`
}

func addHook(ctx context.Context, env Env, args hookAddArgs) (any, error) {
	args.Spec.Enabled = args.Enabled == nil || *args.Enabled
	spec, err := env.Ops.AddHook(ctx, args.Spec, script(args.ScriptText))
	return rawjson.Of("id", spec.ID, "hook", spec, "scriptWritten", args.ScriptText != nil), err
}

var hookSet = Function{
	checkable:    true,
	Instructions: "Switches or removes a hook, from the next call. A removed hook's script stays.",
	InputSchema:  setSchema,
	Run: withArgs(func(ctx context.Context, env Env, args setArgs) (any, error) {
		if args.Action == "remove" {
			return rawjson.Of("id", args.ID, "action", args.Action, "removed", true), env.Ops.RemoveHook(ctx, args.ID)
		}
		enabled := args.Action == "enable"
		return rawjson.Of("id", args.ID, "action", args.Action, "enabled", enabled), env.Ops.EnableHook(ctx, args.ID, enabled)
	}),
}
