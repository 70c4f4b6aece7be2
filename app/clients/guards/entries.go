package guards

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
	"toolfunnel/hooks"
)

// readEntry collects the guards that stand in the server's own entry.
func (r *serverReader) readEntry() {
	// Gemini CLI allows a signature after a name.
	names := func(list gjson.Result) []string {
		tools := entry.Texts(list)
		for i := range tools {
			tools[i], _, _ = strings.Cut(tools[i], "(")
			if r.Client.PrefixesLists && strings.Contains(tools[i], "_") {
				r.stay("its lists of tools may have the server's name in them, which only %s can tell", r.Client.Name)
			}
		}
		return tools
	}
	for _, key := range entry.DenyKeys {
		r.restrict(hooks.Deny, "", widened(names(entry.First(r.Entry, key)))...)
	}
	for _, key := range entry.OnlyKeys {
		list := entry.First(r.Entry, key)
		isUnused := list.Type == gjson.Null || list.IsObject() || key == "available_tools" && len(list.Array()) == 0
		if !isUnused && !slices.Contains(names(list), "*") {
			r.rules = append(r.rules, allBut(hooks.Deny, names(list)))
		}
	}
	for _, key := range entry.ApproveKeys {
		r.Allowed = append(r.Allowed, entry.Texts(r.Entry.Get(key))...)
	}
	if r.Entry.Get("trust").Type == gjson.True {
		r.Allowed = append(r.Allowed, "*")
	}
	if r.Entry.Get("trust").Str == "untrusted" || holdsSomething(r.Entry.Get("approveTools")) {
		r.stay("its entry says which of its tools %s asks about", r.Client.Name)
	}
	r.readApprovalModes()
}

// readApprovalModes reads Codex's mode for each tool, and its mode for the rest.
func (r *serverReader) readApprovalModes() {
	apply := func(mode gjson.Result, rule toolRule) {
		switch mode.Str {
		case "":
			return
		case "approve":
			r.Allowed = append(r.Allowed, rule.tools...)
			return
		case "auto":
			if !r.AllowsAll() {
				return // which is what it does anyway
			}
			rule.when = isNotHarmless
		case "writes":
			rule.when = isNotReadOnly
		}
		r.rules = append(r.rules, rule)
	}
	var own []string
	for tool, settings := range r.Entry.Get("tools").ForEach {
		if settings.Get("approval_mode").Str != "" {
			own = append(own, tool.Str)
		}
	}
	apply(r.Entry.Get("default_tools_approval_mode"), allBut(hooks.Ask, own))
	for _, tool := range own {
		apply(r.Entry.Get("tools").Get(gjson.Escape(tool)+".approval_mode"),
			toolRule{decision: hooks.Ask, tools: []string{tool}})
	}
}
