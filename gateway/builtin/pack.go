package builtin

import (
	"context"

	"toolfunnel/gateway/pack"
)

var packHome = Function{
	checkable: true,
	Instructions: "Writes this home's tools, servers and hooks to dist/ in it, to hand to someone else. " +
		"Secrets stay behind, " +
		"and the answer lists the values that the recipient must supply. See toolfunnel_howto, topic package.",
	InputSchema: `{"type":"object","properties":{"format":{"type":"string","enum":["home","npm","mcpb"]},` +
		`"name":{"type":"string"},` +
		`"version":{"type":"string"},"description":{"type":"string"},"author":{"type":"string"},` +
		`"out":{"type":"string","description":"a folder name under dist/"},"force":{"type":"boolean"},` +
		`"executables":{"type":"array","items":{"type":"string"},` +
		`"description":"toolfunnel executables for other platforms"}}}`,
	Run: withArgs(func(ctx context.Context, env Env, options pack.Options) (any, error) {
		return pack.Write(ctx, env.Ops, options)
	}),
}
