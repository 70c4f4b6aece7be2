package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWriter(t testing.TB, settings string) *Writer {
	h, err := home.Open(t.TempDir())
	must(t, err)
	must(t, os.WriteFile(h.Path(home.SettingsFile), []byte(settings), 0o600))
	return &Writer{Home: h}
}

func callOf(age time.Duration, client, upstream, tool, outcome, arguments string) *Call {
	name := upstream + "_" + tool
	return &Call{
		ID: IDAt(time.Now().Add(-age)), Origin: &Origin{Client: client, Project: "/projects/" + client},
		Tool:      &Tool{Name: name, Upstream: upstream, Facts: Facts{Names: hooks.Tool{Name: name}}},
		Arguments: rawjson.Value(arguments), Outcome: outcome, Flags: Flags{Judged: true},
	}
}

func found(t *testing.T, w *Writer, q Query) string {
	t.Helper()
	calls, err := Search(t.Context(), w.Home, q)
	must(t, err)
	var names []string
	for _, call := range calls {
		names = append(names, call.Name)
	}
	return strings.Join(names, " ")
}

func TestSearch(t *testing.T) {
	const day = 24 * time.Hour
	w := newWriter(t, `{}`)
	w.Add(callOf(40*day, "codex", "files", "ancient", "ran", `{}`))
	w.Add(callOf(9*day, "codex", "files", "read", "ran", `{"path":"src/Main.go"}`))
	w.Add(callOf(2*day, "claude-code", "files", "write", "denied", `{"path":"a.md","content":"one\nzebra 天气预报 caf\u00e9","n":4711}`))
	w.Add(callOf(0, "claude-code", "git", "push", "failed", `{"note":"main go"}`))
	w.Flush()
	for _, example := range []struct {
		query Query
		want  string
	}{
		{Query{}, "git_push files_write files_read"},
		{Query{Limit: 1}, "git_push"},
		{Query{Text: "src/main.GO"}, "files_read"},
		{Query{Text: "zeb"}, ""},
		{Query{Text: "main"}, "git_push files_read"},
		{Query{Text: "zeb* 4711 café"}, "files_write"},
		{Query{Text: "预报"}, "files_write"},
		{Query{Text: `" OR * NEAR(`}, ""},
		{Query{Text: "push"}, "git_push"},
		{Query{Since: time.Now().Add(-7 * day)}, "git_push files_write"},
		{Query{Before: IDAt(time.Now().Add(-day))}, "files_write files_read"},
		{Query{Tool: "files"}, "files_write files_read"},
		{Query{Tool: "*_push"}, "git_push"},
		{Query{Tool: "none"}, ""},
		{Query{Client: "Claude", Outcome: "denied"}, "files_write"},
		{Query{Project: "/projects/codex"}, "files_read"},
		{Query{Project: "/projects", Tool: "files", Text: "path"}, "files_write files_read"},
	} {
		if got := found(t, w, example.query); got != example.want {
			t.Errorf("%+v: got %q, want %q", example.query, got, example.want)
		}
	}
}

func TestCallsOfOneMicrosecondAreAllKept(t *testing.T) {
	w := newWriter(t, `{}`)
	id := IDAt(time.Now())
	for range 3 {
		call := callOf(0, "c", "u", "t", "ran", `{}`)
		call.ID = id
		w.Add(call)
		w.Flush()
	}
	if got := found(t, w, Query{Text: "u"}); got != "u_t u_t u_t" {
		t.Errorf("got %q, with %v", got, w.Problem())
	}
}

func TestNoSecretIsStored(t *testing.T) {
	const secret = "Vt4kq9Zr27xw"
	token := "ghp_" + strings.Repeat("aB3", 12)
	w := newWriter(t, `{}`)
	for _, arguments := range []string{
		`{"password":"` + secret + `"}`, `{"url":"postgres://app:` + secret + `@db/x"}`, `{"` + token + `":["` + token + `"]}`,
		`{"command":"deploy --api-key ` + secret + `"}`, `{"content":"A=1\nAPI_TOKEN=` + secret + `\n"}`,
		`{"code":"client(apiKey = \"` + secret + `\")"}`, `{"headers":{"Authorization":"Bearer ` + secret + `"}}`,
		`{"password":"Xy{7Kq}` + secret + `"}`, `{"password":{"value":"` + secret + `"}}`,
		`{"fields":[{"name":"Password","type":"textbox","value":"` + secret + `"}]}`,
		`{"headers":[{"name":"X-Api-Key","value":"` + secret + `"}]}`, `{"element":"Password field","text":"` + secret + `"}`,
		`{"long":"` + strings.Repeat("x ", 2040) + token + strings.Repeat(" x", 40000) + `"}`,
	} {
		call := callOf(0, "c", "u", "t", "denied", arguments)
		call.Reason = "no: " + token
		call.Verdicts = []hooks.Step{{Reason: "no: " + token, Stderr: secret}}
		w.Add(call)
	}
	w.Flush()
	stored, err := os.ReadFile(w.Home.Path(File))
	must(t, err)
	for _, planted := range []string{secret, token[4:14]} {
		if strings.Contains(strings.ToLower(string(stored)), strings.ToLower(planted)) {
			t.Errorf("%s is in the file", planted)
		}
	}
	if got := found(t, w, Query{Text: "postgres db"}); got != "u_t" {
		t.Errorf("what was around the secret is lost: %q", got)
	}
}

func TestTheSizeIsBounded(t *testing.T) {
	w := newWriter(t, `{"historyMegabytes":1}`)
	for round := range 60 {
		for i := range 100 {
			w.Add(callOf(0, "c", "u", fmt.Sprint("round", round), "ran", fmt.Sprintf(`{"n":%d,"text":"%s"}`, i, strings.Repeat("x", 500))))
		}
		w.Flush()
	}
	info, err := os.Stat(w.Home.Path(File))
	must(t, err)
	if info.Size() > 5<<18 || found(t, w, Query{Tool: "u_round0"}) != "" || found(t, w, Query{Limit: 1}) != "u_round59" {
		t.Errorf("it has %d bytes, with %v", info.Size(), w.Problem())
	}
}

func TestADamagedHistoryIsKeptUntilItIsCleared(t *testing.T) {
	w := newWriter(t, `{}`)
	w.Add(callOf(0, "c", "u", "first", "ran", `{}`))
	w.Flush()
	garbage := strings.Repeat("not a database ", 100)
	must(t, os.WriteFile(w.Home.Path(File), []byte(garbage), 0o600))
	w.Add(callOf(0, "c", "u", "waiting", "ran", `{}`))
	w.Flush()
	now, _ := os.ReadFile(w.Home.Path(File))
	if w.Problem() == nil || w.Problem().Code != Damaged || !problem.Is(Check(t.Context(), w.Home), Damaged) || string(now) != garbage {
		t.Fatalf("got %v", w.Problem())
	}

	must(t, Clear(t.Context(), w.Home))
	time.Sleep(time.Millisecond)
	w.Add(callOf(0, "c", "u", "later", "ran", `{}`))
	w.Flush()
	if got := found(t, w, Query{}); got != "u_later" || w.Problem() != nil {
		t.Errorf("got %q, with %v", got, w.Problem())
	}
}

func TestCallsWaitWhileTheHistoryIsLocked(t *testing.T) {
	w := newWriter(t, `{}`)
	must(t, use(t.Context(), w.Home, true, func(db *database) {
		must(t, db.Exec(`BEGIN IMMEDIATE`))
		w.Add(callOf(0, "c", "u", "t", "ran", `{}`))
		w.Flush()
		if w.Problem() == nil || w.Problem().Code != Locked {
			t.Errorf("got %v", w.Problem())
		}
	}))
	w.Flush()
	if got := found(t, w, Query{}); got != "u_t" || w.Problem() != nil {
		t.Errorf("got %q, with %v", got, w.Problem())
	}
}

func TestParseSince(t *testing.T) {
	for text, want := range map[string]time.Duration{"90m": 90 * time.Minute, "7d": 168 * time.Hour, "0.5w": 84 * time.Hour, "7": 0, "-1d": 0, "d": 0, "NaNd": 0} {
		start, err := ParseSince(text)
		if (err != nil) != (want == 0) || err == nil && time.Since(start).Round(time.Minute) != want {
			t.Errorf("%s: got %v, %v", text, start, err)
		}
	}
}

func TestAccentsAndEmojiHideNoWord(t *testing.T) {
	w := newWriter(t, `{}`)
	w.Add(callOf(0, "c", "u", "t", "ran", "{\"file\":\"re\u0301sume\u0301.pdf\",\"text\":\"🤖deploy\"}"))
	w.Flush()
	for _, word := range []string{"résumé", "re\u0301sume\u0301", "deploy", "🤖deploy"} {
		if got := found(t, w, Query{Text: word}); got != "u_t" {
			t.Errorf("%s finds %q", word, got)
		}
	}
}

func TestAnOfferFreesOnlyCallsLikeThoseApproved(t *testing.T) {
	rule := hooks.New(hooks.Spec{Event: hooks.PreToolUse, Type: "rule", Decision: "ask"})
	project := t.TempDir()
	for arguments, want := range map[string]string{
		`{"names":["scratch"]}`:                `names is ["scratch"], and there is no other argument`,
		`{"amount":10#,"to":{"id":1}}`:         `amount is from 101 to 105, and to is {"id":1}`,
		`{"path":"notes/#.md","content":"a#"}`: "every path lies in " + filepath.Join(project, "notes") + ", and content is any text",
		`{"names":["item#"]}`:                  "", `{"text":"post #"}`: "", `{"path":"/#/a"}`: "",
	} {
		k := &approvals{rule: rule, tool: "u_t"}
		for n := range 5 {
			call := callOf(0, "c", "u", "t", "ran", strings.ReplaceAll(arguments, "#", fmt.Sprint(n+1)))
			call.Project = project
			call.Facts.Paths.Project = project
			k.calls = append(k.calls, call)
		}
		if _, got := k.likeness(t.Context(), newWriter(t, `{}`).Home); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
}

// A folder in the place of the shared memory file stands for a file system that refuses it.
func TestAHistoryWithoutSharedMemorySaysWhy(t *testing.T) {
	w := newWriter(t, `{}`)
	w.Add(callOf(0, "codex", "files", "read", "ran", `{}`))
	w.Flush()
	must(t, os.Mkdir(w.Home.Path(File)+"-shm", 0o700))
	if err := Check(t.Context(), w.Home); err == nil || !strings.Contains(err.Error(), "local disk") {
		t.Errorf("got %v", err)
	}
}
