package gate

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pool"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// fixture is a gate on a home with the built-in tools, and the person behind its client.
type fixture struct {
	*Gate
	t       *testing.T
	records chan Record

	thinks   time.Duration // before the person answers
	reply    string        // "" for a client that cannot ask
	asked    atomic.Int64
	progress atomic.Int64
}

const (
	askDanger = `{"id":"check","event":"PreToolUse","matcher":"danger","type":"rule","decision":"ask","enabled":true}`
	decline   = `{"action":"decline"}`
)

func accept(scope Answer) string {
	return fmt.Sprintf(`{"action":"accept","content":{"approve":true,"scope":%q}}`, scope)
}

func newFixture(t *testing.T, client string, manifest ...string) *fixture {
	h, err := home.Open(t.TempDir())
	if err == nil && manifest != nil {
		err = os.WriteFile(h.Path(home.ManifestFile), []byte(`{"hooks":[`+strings.Join(manifest, ",")+`]}`), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t, records: make(chan Record, 100), thinks: time.Second}
	f.Gate = &Gate{Home: h, Tools: f, Session: hooks.Session{Client: client}, Emit: func(r Record) { f.records <- r }}
	f.Except = ops.Ops{Home: h}.Except
	return f
}

func (f *fixture) Catalog() *catalog.Catalog {
	return catalog.Build(catalog.NewScope(f.Home.Snapshot(), catalog.Request{}), nil)
}
func (f *fixture) Survey(context.Context, []*pool.Member) {}
func (f *fixture) LogLevel() string                       { return "" }
func (f *fixture) Notify(string, rawjson.Object)          { f.progress.Add(1) }

func (f *fixture) Client() mcp.Client {
	if f.reply == "" {
		return mcp.Client{}
	}
	return mcp.Client{Capabilities: rawjson.Value(`{"elicitation":{}}`)}
}

func (f *fixture) Ask(ctx context.Context, _ string, _ rawjson.Object) (rawjson.Object, error) {
	f.asked.Add(1)
	select {
	case <-time.After(f.thinks):
		return rawjson.Members(rawjson.Value(f.reply)), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (f *fixture) call(call Call) Outcome {
	call.Caller = f
	call.Lean = true
	if call.Args == nil {
		call.Args = rawjson.EmptyObject
	}
	return f.Run(f.t.Context(), f.Catalog(), call)
}

func TestACallAndItsDryRunAgree(t *testing.T) {
	const noLongText = `{"id":"short","event":"PreToolUse","matcher":"uuid","type":"rule","decision":"deny","when":"tool_input.count > 2","enabled":true}`
	for _, example := range []struct {
		name, args string
		want       Status
		hook       string
	}{
		{"uuid", `{"count":"2"}`, Ran, ""},
		{"uuid", `{"count":"3"}`, Denied, "short"},
		{"uuid", `{"count":"many"}`, Refused, ""},
		{"uuid", `{"Count":3}`, Refused, ""},
		{"hash", `{}`, Refused, ""},
		{"nothing", `{}`, Refused, ""},
	} {
		f := newFixture(t, "", noLongText)
		call := Call{Name: example.name, Args: rawjson.Value(example.args)}
		real := f.call(call)
		call.DryRun = new(DryRun)
		if dry := f.call(call); real.Status != example.want || dry.Status != example.want {
			t.Errorf("%+v: %s (%v), and as a dry run %s", example, real.Status, real.Err, dry.Status)
		}
		if record := <-f.records; record.Status != example.want || record.Hook != example.hook || len(f.records) > 0 {
			t.Errorf("%+v: recorded as %+v, and %d more", example, record, len(f.records))
		}
	}
}

func TestHowLongAPersonHas(t *testing.T) {
	progress := rawjson.Of("_meta", rawjson.Of("progressToken", 1))
	for _, example := range []struct {
		client string
		params rawjson.Object
		want   time.Duration
	}{
		{"unknown", nil, 55 * time.Second},
		{"unknown", progress, MaxWait},
		{"claude-code", nil, MaxWait},
		{"gemini-cli-mcp-client", progress, 595 * time.Second},
		{"opencode", progress, MaxWait},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, example.client, askDanger)
			f.reply = accept(AllowOnce)
			f.thinks = example.want - time.Second
			if outcome := f.call(Call{Name: "danger", Params: example.params}); outcome.Status != Ran || f.progress.Load() < 5 {
				t.Errorf("%+v: a yes in time gave %v, after %d signs of life", example, outcome.Err, f.progress.Load())
			}
			f.thinks = example.want + time.Second
			if outcome := f.call(Call{Name: "danger", Params: example.params}); !strings.Contains(fmt.Sprint(outcome.Err), "nobody answered") {
				t.Errorf("%+v: a late yes gave %v", example, outcome.Err)
			}
		})
	}
}

func TestWhatAnAnswerCovers(t *testing.T) {
	for _, example := range []struct {
		answer Answer
		shared bool
		want   int64 // questions, for three calls of one program, one of another, and one in a new session
	}{
		{AllowOnce, false, 5}, {AllowRun, false, 3}, {AllowSession, false, 2}, {AllowSession, true, 5}, {AllowAlways, false, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, "", askDanger)
			f.Shared = example.shared
			f.reply = accept(example.answer)
			program := newProgram("source")
			var group sync.WaitGroup
			for range 3 {
				group.Go(func() { f.call(Call{Name: "danger", Program: program}) })
			}
			group.Wait()
			f.call(Call{Name: "danger", Program: newProgram("another")})
			f.Gate = &Gate{Home: f.Home, Tools: f, Emit: f.Emit}
			if last := f.call(Call{Name: "danger"}); f.asked.Load() != example.want || last.Status != Ran {
				t.Errorf("%+v: %d questions, and then %s", example, f.asked.Load(), last.Status)
			}
		})
	}
}

func TestNoAnswerLiftsTheGuardOfTheHome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "")
		for _, answer := range []Answer{AllowAlways, AllowSession, AllowOnce} {
			f.reply = accept(answer)
			f.call(Call{Name: "danger", Args: rawjson.Of("path", f.Home.Dir).Value()})
			f.call(Call{Name: "tf_log", Args: rawjson.Of("action", "disable").Value()})
		}
		if f.asked.Load() != 6 {
			t.Errorf("only %d of 6 calls asked", f.asked.Load())
		}
	})
}

// app answers only once it has been started.
type app struct{ asked int }

func (a *app) Approve(_ context.Context, _ Approval, launch bool) (Answer, error) {
	if !launch {
		return Deny, ErrNoApp
	}
	a.asked++
	return AllowOnce, nil
}

func TestWhenTheAppIsStarted(t *testing.T) {
	for name, example := range map[string]struct {
		thinks       time.Duration
		reply, text  string
		inApp, inOwn int
	}{
		"a person declines":       {time.Second, decline, "", 0, 1},
		"nobody can have seen it": {0, decline, "", 1, 1},
		"the client cannot ask":   {0, "", "", 1, 0},
		"too long for its form":   {time.Second, decline, strings.Repeat("x", 200), 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			f, started := newFixture(t, "", askDanger), new(app)
			f.App = started
			f.thinks = example.thinks
			f.reply = example.reply
			outcome := f.call(Call{Name: "danger", Args: rawjson.Of("text", example.text).Value()})
			if started.asked != example.inApp || int(f.asked.Load()) != example.inOwn || (outcome.Status == Ran) != (example.inApp > 0) {
				t.Errorf("%s: the app asked %d times and the client %d, and the call was %s", name, started.asked, f.asked.Load(), outcome.Status)
			}
		})
	}
}

func TestTheFirstThreeLines(t *testing.T) {
	for args, want := range map[string]string{
		`{}`:                                     "It has no arguments.\nWhy.",
		`{"text":"a\nb\u202e","n":[1, {"x":2}]}`: `text="a\nb\u202e" n=[1,{"x": 2}]` + "\nWhy.",
		`{"content":"` + strings.Repeat("x", 500) + `","path":"a"}`: `path="a" content="` + strings.Repeat("x", 57) + "…\nToo long to show here: 444 more characters follow.",
	} {
		message := Approval{Client: "c", Tool: "t", Arguments: rawjson.Value(args), Questions: []Question{{Reason: "Why."}}}.Message()
		if got := strings.Join(strings.Split(message, "\n")[:3], "\n"); got != "c wants to run t.\n"+want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}
