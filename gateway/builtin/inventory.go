package builtin

import (
	"cmp"
	"context"
	"fmt"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
)

var list = Function{
	Instructions: "Lists what is configured, switched off or not: local tools, " +
		"upstream servers (with their secrets hidden) or hooks. " +
		"The kind registry, with a query, searches the servers that could be added.",
	InputSchema: `{"type":"object","properties":{"kind":{"type":"string","enum":["tools","mcps","hooks","registry"]},` +
		`"query":{"type":"string"},"includeHidden":{"type":"boolean"}},"required":["kind"]}`,
	ReadOnly: always,
	Run:      withArgs(inventory),
}

type listArgs struct {
	Kind          string `json:"kind"`
	Query         string `json:"query"`
	IncludeHidden bool   `json:"includeHidden"`
}

func inventory(_ context.Context, env Env, args listArgs) (any, error) {
	s := env.Snapshot
	var items []rawjson.Value
	var err error
	switch args.Kind {
	case "tools":
		err = s.Unread(home.RegisterFile)
		for _, e := range s.Register {
			if dials := s.State.Dials[e.ID]; env.VisibleTool(e.ID) && (args.IncludeHidden || !dials.IsHidden()) {
				items = append(items,
					withProblem(rawjson.Of("id", e.ID, "name", e.Name, "summary", e.Summary, "category", e.Category,
						"enabled", dials.IsEnabled(), "hidden", dials.IsHidden(), "hot", dials.IsHot(false)),
						ops.ToolProblem(s, e)).Value())
			}
		}
	case "mcps":
		err = s.Unread(home.ServersFile)
		for _, u := range s.Servers.Upstreams {
			if env.VisibleUpstream(u.ID) {
				items = append(items,
					describeUpstream(u).With("exposed", rawjson.Marshal(describeRows(s.Servers.Expose, u.ID))).Value())
			}
		}
	case "registry":
		items, err = searchRegistry(env, args.Query)
	case "hooks":
		for _, h := range s.Hooks.Hooks {
			spec := h.Spec
			spec.Command = redact.HarmlessLine(s.Hooks.CommandLine(h))
			spec.Args = redact.HarmlessArgs(h.Args)
			spec.Env = (&home.Upstream{Env: h.Env}).Masked().Env
			items = append(items, withProblem(fieldsOf(spec), ops.HookProblem(s.Hooks, h)).Value())
		}
	}
	return rawjson.Of("kind", args.Kind, "items", rawjson.Array(items...)), err
}

func withProblem(item rawjson.Object, fault error) rawjson.Object {
	if fault == nil {
		return item
	}
	return item.With("problem", rawjson.Quote(fault.Error()))
}

var log = Function{
	checkable: true,
	Instructions: "Switches the audit log, which records calls and decisions but never arguments or output. " +
		"Path counts only with enable.",
	InputSchema: `{"type":"object","properties":{"action":{"type":"string","enum":["enable","disable","status"]},` +
		`"path":{"type":"string"}},"required":["action"]}`,
	ReadOnly: func(args rawjson.Object) bool { return args.Text("action") == "status" },
	NeedsPerson: func(env Env, args rawjson.Object) string {
		path := args.Text("path")
		if args.Text("action") == "enable" && path != "" && !env.inHome(env.Snapshot.LogPathFor(path)) {
			return fmt.Sprintf("The log path %q is outside ToolFunnel's config home.", path)
		}
		return ""
	},
	Run: withArgs(switchLog),
}

type logArgs struct {
	Action string `json:"action"`
	Path   string `json:"path"`
}

func switchLog(ctx context.Context, env Env, args logArgs) (any, error) {
	var err error
	switch args.Action {
	case "enable":
		err = env.Ops.SetLog(ctx, true, args.Path)
	case "disable":
		err = env.Ops.SetLog(ctx, false, "")
	}
	s := env.Ops.Home.Snapshot()
	answer := rawjson.Of("action", args.Action, "enabled", s.Log.Enabled, "path", s.Log.Path)
	if args.Action == "status" {
		answer = answer.With("count", rawjson.Marshal(audit.Count(s.LogPath())))
	}
	return answer, cmp.Or(err, s.Unread(home.LogFile))
}
