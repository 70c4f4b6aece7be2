package catalog

import (
	"strings"
	"testing"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

func build(t *testing.T, state string, profile home.Profile, entries ...string) *Catalog {
	register, err := tools.ParseRegister([]byte(`{"tools":[` + strings.Join(entries, ",") + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	dials, err := tools.ParseState([]byte(state))
	if err != nil {
		t.Fatal(err)
	}
	snapshot := &home.Snapshot{
		Register: register, State: dials, Servers: new(home.Servers), Hooks: new(hooks.Set),
		Settings: home.Settings{Profiles: map[string]home.Profile{"p": profile}},
	}
	return Build(NewScope(snapshot, Request{Profile: "p"}), nil)
}

func entry(id, name, more string) string {
	return `{"id":"` + id + `","name":"` + name + `","invoke":{"type":"shell","command":"true"}` + more + `}`
}

func TestFind(t *testing.T) {
	c := build(t, `{"a b":{"hot":true}}`, home.Profile{Tools: []string{"a*", "b", "c", "d"}},
		entry("a b", "Spaced", ""), entry("b", "Twin", ""), entry("c", "Twin", ""), entry("d", "b", ""), entry("e", "Out", ""))
	listed := rawjson.Members(c.Definitions()[0]).Text("name")
	for name, want := range map[string]string{"a b": "a b", "Spaced": "a b", listed: "a b", "b": "b", "Twin": "", "e": "", "Out": ""} {
		got := ""
		if tool, _ := c.Find(name); tool != nil {
			got = tool.ID
		}
		if got != want {
			t.Errorf("%q leads to %q, want %q", name, got, want)
		}
	}
}

func TestOneBadSchemaCostsOnlyItsOwnListing(t *testing.T) {
	c := build(t, `{"plain":{"hot":true},"odd":{"hot":true}}`, home.Profile{},
		entry("plain", "plain", `,"inputSchema":{"properties":{"n":{"type":"int"}}}`),
		entry("odd", "odd", `,"inputSchema":{"type":"string"}`))
	listed := string(rawjson.Array(c.Definitions()...))
	if !strings.Contains(listed, `{"type":"object","properties":{"n":{"type":"integer"}}}`) || strings.Contains(listed, "odd") {
		t.Errorf("listed: %s", listed)
	}
	if odd, _ := c.Find("odd"); odd == nil || odd.SchemaProblem() == nil {
		t.Error("the tool that is left out is gone, or has no reason")
	}
}

func TestHints(t *testing.T) {
	for _, example := range []struct {
		annotations, dials  string
		readOnly, openWorld bool
	}{
		{`{}`, `{}`, false, true},
		{`{"openWorldHint":false}`, `{"readOnly":true}`, true, false},
		{`{"readOnlyHint":true}`, `{"readOnly":false}`, false, true},
	} {
		tool := build(t, `{"a":`+example.dials+`}`, home.Profile{}, entry("a", "a", `,"annotations":`+example.annotations)).Tools[0]
		if tool.Annotations(nil).IsTrue("readOnlyHint") != example.readOnly || tool.IsOpenWorld() != example.openWorld {
			t.Errorf("%+v: got %s", example, tool.Annotations(nil).Value())
		}
	}
}
