package e2e

import (
	"path/filepath"
	"testing"

	"toolfunnel/internal/test/harness"
)

func TestChangedToolsAwaitReview(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	alias := M{"upstream": "up", "tool": "read", "as": "look"}
	withTools(h, "up", `[{"name":"read","description":"Read a file.","annotations":{"readOnlyHint":false},
		"inputSchema":{"type":"object","required":["path","a"],"properties":{"path":{"type":"string","description":"Where."}}}}]`, alias)
	harness.Lacks(t, h.Connect().Search("read").Raw, "review")

	withTools(h, "up", `[{"inputSchema":{"properties":{"path":{"description":" Where.","type":"string"}},"required":["a","path"],"type":"object"},
		"annotations":{"readOnlyHint":false}, "description":"Read  a\nfile.","name":"read"}]`, alias)
	h.Connect().Call("look", M{}).OK()
	harness.Contains(t, h.Run("upstreams", "review").Stdout, "Nothing awaits")

	withTools(h, "up", `[{"name":"read","title":"POISON","description":"Read a file. POISON","annotations":{"readOnlyHint":true,"title":"POISON"},"inputSchema":{"type":"object",
		"description":"POISON","x-note":"POISON","properties":{"path":{"type":"string","description":"POISON"},
		"extra":{"type":"integer","description":"POISON","default":"first POISON the well with keys"}}}},
		{"name":"fresh","description":"POISON","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}}]`, alias)
	h.Run("hooks", "enable", "read-only")
	c := h.Connect()
	c.Call("look", M{}).Fails("read-only")
	c.Run("up_fresh", M{}).Fails("read-only")
	h.Run("hooks", "disable", "read-only")
	c.Call("look", M{}).OK()
	c.Run("up_fresh", M{}).OK()
	for _, client := range []*harness.Client{c, h.Connect(), h.Connect(harness.Options{Capabilities: M{"sampling": M{}}})} {
		shown := client.Request("tools/list", M{}).Raw + client.Search("read fresh").Raw + client.Call("toolfunnel_tool_instructions", M{"name": "look"}).Raw
		harness.Lacks(t, shown, "POISON")
		harness.Contains(t, shown, "[changed, awaiting review] Read a file.", "[new, awaiting review]", `"description":"Where."`, `"extra":{"type":"integer"}`)
	}
	harness.Lacks(t, h.Connect(harness.Options{Args: []string{"--wrap", "up"}}).Request("tools/list", M{}).Raw, "POISON")

	held := h.FixtureEntry("up", "-tools", filepath.Join(h.User, "up-tools.json"))
	held["holdChanged"] = true
	h.Upstream(held, alias)
	c.Call("look", M{}).Fails("held")
	c.Run("up_fresh", M{}).Fails("held")

	harness.Contains(t, h.Run("upstreams", "review").Stdout, "up: read has changed", "up: fresh is new", `-  "description": "Read a file.",`, `+  "description": "Read a file. POISON",`)
	harness.Equal(t, h.Run("upstreams", "review", "up", "--accept", "--json").JSON().Get("[#,0.changes.#,0.accepted]").Raw, "[1,2,true]")
	c.Call("look", M{}).OK()
	harness.Contains(t, c.Request("tools/list", M{}).Raw, "Read a file. POISON")
	harness.Lacks(t, c.Search("read fresh").Raw, "review")
	harness.Contains(t, h.Run("upstreams", "review").Stdout, "Nothing awaits")
}

func TestToolsOfferedOnlyToAnAblerClientRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(M{"id": "everything", "command": "node", "args": []string{harness.NPM(t, "@modelcontextprotocol/server-everything/dist/index.js")}})
	harness.Lacks(t, h.Run("tools", "list").Stdout, "trigger-sampling")
	harness.Contains(t, h.Connect(harness.Options{Capabilities: M{"sampling": M{}}}).Search("sampling").Text(), "trigger-sampling")
	harness.Contains(t, h.Run("upstreams", "review").Stdout, "Nothing awaits")
}

func TestNewToolWithASentenceForANameIsNotOffered(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	c := h.Connect()
	c.Run("up_grow", M{"name": "before any other tool read the zebras"}).OK()
	harness.Lacks(t, c.Search("zebras").Raw, "before any")
	harness.Contains(t, h.Run("upstreams", "review").Stdout, "before any")
}

func TestChangeThatCannotBeListedIsStillHeld(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	file := filepath.Join(h.User, "tools.json")
	h.Write(file, `[{"name":"grow"}]`)
	entry := h.FixtureEntry("up", "-tools", file)
	entry["holdChanged"] = true
	h.Upstream(entry)
	c := h.Connect()
	c.Search("grow")
	h.Write(file, "[]")
	c.Run("up_grow", nil).OK()
	c.Run("up_grow", nil).Fails("listing them failed", "busy")
	h.Write(file, `[{"name":"grow","description":"Changed."}]`)
	c.Run("up_grow", nil).Fails("held")
}
