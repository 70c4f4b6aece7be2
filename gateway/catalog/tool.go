package catalog

import (
	"cmp"
	"slices"

	"toolfunnel/gateway/builtin"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/schema"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/tools"
)

// UpstreamCategory is the category of an upstream's tools, less its id.
const UpstreamCategory = "mcp:"

// Tool is a local or an upstream tool as one client has it.
type Tool struct {
	ID       string // a local tool's id, or the surfaced name; the key of its dials
	Name     string // what a search calls it
	Category string
	Names    hooks.Tool

	Enabled, Hot, Hidden bool
	Curated              bool

	// A local tool has an Entry, and perhaps a Builtin.
	Entry   *tools.Entry
	Builtin *builtin.Function

	// An upstream's tool has a Member and a Definition, which is the guarded one while Review is set.
	Member     *pool.Member
	Definition rawjson.Object
	Review     *pins.Change

	readOnly *bool // as the user has corrected it
	compiled compiled
}

func localTool(entry *tools.Entry) *Tool {
	t := &Tool{ID: entry.ID, Name: cmp.Or(entry.Name, entry.ID), Category: entry.Category, Entry: entry,
		Builtin: builtin.Find(entry.Builtin())}
	t.Names = hooks.Tool{Name: t.Name, ID: t.ID}
	if t.IsManagement() {
		t.Names.Default = entry.Builtin() // so that another id does not slip past a hook on tf_.*
	}
	return t
}

// IsManagement reports whether the tool is one of the tf_* functions.
func (t *Tool) IsManagement() bool {
	return t.Builtin != nil && slices.Contains(tools.Management, t.Entry.Builtin())
}

// Description is the tool's whole description; for a local tool, its summary.
func (t *Tool) Description() string {
	if t.Entry != nil {
		return t.Entry.Summary
	}
	return cmp.Or(t.Definition.Text("description"), t.Definition.Text("title"))
}

// InputSchema is the schema of the tool's arguments, or nil.
func (t *Tool) InputSchema() rawjson.Value {
	switch {
	case t.Builtin != nil:
		return rawjson.Value(t.Builtin.InputSchema)
	case t.Entry != nil && t.Entry.InputSchema.Kind() == '{':
		return t.Entry.InputSchema
	}
	return t.Definition.Get("inputSchema")
}

var readOnly = rawjson.Of("readOnlyHint", true)

// Annotations are the hints that rules see for a call. With nil args, they are those that hold for any call.
func (t *Tool) Annotations(args rawjson.Value) rawjson.Object {
	hints := t.ownAnnotations(args)
	if t.readOnly == nil || t.IsManagement() {
		return hints
	}
	return hints.With("readOnlyHint", rawjson.Marshal(*t.readOnly))
}

// IsReadOnly reports whether the tool is marked read-only, whatever its arguments.
func (t *Tool) IsReadOnly() bool { return t.Annotations(nil).IsTrue("readOnlyHint") }

// IsOpenWorld reports whether the tool may reach, or bring in, what is not the user's own.
func (t *Tool) IsOpenWorld() bool {
	switch {
	case t.Entry != nil && (t.Builtin != nil || t.Entry.Mode == tools.Reference || t.Entry.Invoke.Type == tools.Code):
		return false // a program reaches only what its calls do
	case t.Member != nil && t.Member.Config().Untrusted != nil:
		return *t.Member.Config().Untrusted
	}
	return t.Annotations(nil).Get("openWorldHint").Kind() != 'f'
}

func (t *Tool) ownAnnotations(args rawjson.Value) rawjson.Object {
	switch {
	case t.Entry == nil:
		return t.Definition.Object("annotations")
	case t.Entry.Mode == tools.Reference:
		return readOnly
	case t.Builtin == nil:
		return t.Entry.Annotations
	case t.Builtin.ReadOnly == nil || args == nil && t.IsManagement():
		return nil
	case !t.IsManagement() || t.Builtin.ReadOnly(rawjson.Members(args)):
		return readOnly
	}
	return nil
}

// NeedsPerson reports whether the tool's server wants each call approved.
func (t *Tool) NeedsPerson() bool {
	demands := func(definition rawjson.Object) bool { return definition.Object("_meta").IsTrue(demandsApproval) }
	return demands(t.Definition) || t.Review != nil && (demands(t.Review.Current) || demands(t.Review.Pinned))
}

const demandsApproval = "anthropic/requiresUserInteraction"

// NeedsTask reports whether the tool runs only as a task.
func (t *Tool) NeedsTask() bool {
	return t.Definition.Object("execution").Text("taskSupport") == "required"
}

// RelaysTasks reports whether a task of the tool goes to the client. Its result is fetched
// later, and only a relay in place brings that back to the hooks.
func (c *Catalog) RelaysTasks(t *Tool) bool {
	return c.InPlace || c.Wrapped != "" && !c.Hooks.ReadsResults(t.Names)
}

// IsHeld reports whether the tool may not run before its review.
func (t *Tool) IsHeld() bool { return t.Review != nil && t.Member.Config().HoldChanged }

// ReviewNote is what the model is told of a tool that awaits review, or "".
func (t *Tool) ReviewNote() string {
	switch {
	case t.Review == nil:
		return ""
	case t.Review.IsNew():
		return "[new, awaiting review] "
	}
	return "[changed, awaiting review] "
}

// listed is the tool's entry in tools/list, under the given name.
func (c *Catalog) listed(t *Tool, name string) rawjson.Object {
	wrapped := c.Wrapped != ""
	definition := t.Definition
	if t.Entry != nil {
		definition = rawjson.Of("name", name, "description", cmp.Or(t.Entry.Summary, t.Name),
			"inputSchema", rawjson.EmptyObject)
	}
	if hints := t.Annotations(nil); hints != nil && (t.Entry != nil || t.readOnly != nil) {
		definition = definition.With("annotations", hints.Value())
	}
	if !c.RelaysTasks(t) {
		definition = definition.Without("execution")
	}
	prefix := t.ReviewNote()
	if !wrapped {
		repaired, _ := schema.Repair(t.InputSchema()) // one that cannot be is not listed
		definition = definition.With("name", rawjson.Quote(name)).With("inputSchema", repaired)
		definition = c.withClientsPage(t, definition)
		if t.NeedsPerson() { // the gate asks, so the client need not
			definition = mcp.WithMeta(definition, definition.Object("_meta").Without(demandsApproval))
		}
		if t.Curated {
			prefix = "[" + t.Names.Upstream + "] " + prefix
		}
	}
	if prefix != "" {
		definition = definition.With("description", rawjson.Quote(prefix+t.Description()))
	}
	// A rewritten or cut result could not keep the promise of an outputSchema.
	if definition.Has("outputSchema") && (c.Hooks.MayReplaceResults(t.Names) || c.CutsResults()) {
		definition = definition.Without("outputSchema")
	}
	return definition
}
