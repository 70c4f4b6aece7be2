package hooks

import (
	"path/filepath"
	"testing"
)

func TestAHookServesItsClientAndProject(t *testing.T) {
	shop := t.TempDir()
	inShop := Session{Client: "codex-mcp-client", ClientID: "codex", ProjectDir: filepath.Join(shop, "web")}
	beside := Session{Client: "my-agent", ProjectDir: shop + "-old"}
	for _, c := range []struct {
		client, project string
		inShop, beside  Decision
	}{
		{"", "", Deny, Deny},
		{"codex", "", Deny, Allow},
		{"my-agent", "", Allow, Deny},
		{"", shop, Deny, Allow},
		{"my-agent", shop, Allow, Allow},
		{"", "relative", Deny, Deny}, // it is broken
	} {
		spec := Spec{Event: PreToolUse, Type: "rule", Decision: "deny", Enabled: true, Client: c.client, Project: c.project}
		set := NewSet(Manifest{Specs: []Spec{spec}}, nil, shop, shop)
		for session, want := range map[Session]Decision{inShop: c.inShop, beside: c.beside} {
			if got := set.Before(t.Context(), &Call{Tool: Tool{Name: "x"}, Session: session}).Decision; got != want {
				t.Errorf("a rule for %q in %q gives %+v %s, want %s", c.client, c.project, session, got, want)
			}
		}
	}
}
