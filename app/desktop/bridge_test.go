package desktop

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

const hidden = "a\u202eb"

type sampleDraft struct {
	Text string `json:"text"`
}

type sampleAnswer struct {
	Text   string            `json:"text"`
	ID     string            `json:"id" page:"raw"`
	Names  []string          `json:"names"`
	None   []string          `json:"none"`
	Absent []string          `json:"absent,omitzero"`
	ByName map[string]string `json:"byName"`
	Draft  *sampleDraft      `json:"draft"`
}

type sampleTab struct{ kept sampleAnswer }

func (s *sampleTab) Get() sampleAnswer                  { return s.kept }
func (s *sampleTab) Save(d sampleDraft) (string, error) { return d.Text, nil }

func TestBridgePreparesAnswersAndLeavesWhatComesBack(t *testing.T) {
	tab := &sampleTab{sampleAnswer{Text: hidden, ID: hidden, Names: []string{hidden}, Draft: &sampleDraft{hidden}}}
	bridge := newBridge([]any{tab})

	answer, err := bridge.Call("sampleTab.Get", nil)
	want := `{"text":"a\\u202eb","id":"a\u202eb","names":["a\\u202eb"],"none":[],"byName":{},"draft":{"text":"a\u202eb"}}`
	if got := rawjson.Marshal(answer); err != nil || !rawjson.Equal(got, rawjson.Value(want)) {
		t.Errorf("got %s, %v", got, err)
	}
	if tab.kept.Names[0] != hidden {
		t.Error("the original was changed")
	}
	if saved, _ := bridge.Call("sampleTab.Save", []json.RawMessage{[]byte(`{"text":"a\u202eb"}`)}); saved != hidden {
		t.Errorf("a bare string became %q", saved)
	}
	if _, err := bridge.Call("sampleTab.Save", nil); err == nil {
		t.Error("a missing argument was accepted")
	}
	if got := encodeProblem(problem.New(problem.Failed, "%s", hidden)).(string); strings.Contains(got, hidden) {
		t.Errorf("a problem hides a character: %s", got)
	}
}

func TestEveryActionHasAButton(t *testing.T) {
	kinds, _ := os.ReadFile("../../internal/problem/action.go")
	buttons, _ := os.ReadFile("../../frontend/src/lib/actions.ts")
	found := regexp.MustCompile(`ActionKind = "(.*?)"`).FindAllStringSubmatch(string(kinds), -1)
	if len(found) == 0 {
		t.Fatal("no kinds were found")
	}
	for _, kind := range found {
		if !regexp.MustCompile(`(?m)^  '?` + kind[1] + `'?: `).Match(buttons) {
			t.Errorf("the window has no button for %q", kind[1])
		}
	}
}
