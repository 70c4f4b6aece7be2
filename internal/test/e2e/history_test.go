package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func recorded(h *harness.Home, filter ...string) gjson.Result {
	return h.Run(append([]string{"history", "search", "--json", "--limit", "0"}, filter...)...).JSON()
}

func TestTheHistoryRecordsOnlyWhileItIsOn(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Run("hooks", "add", "no-hash", "--matcher", "Hash", "--deny", "--reason", "Not today.")
	call := func(client, tool string, args M) {
		c := h.Connect(harness.Options{Name: client})
		c.Run(tool, args)
		c.Close()
	}
	call("early", "up_echo", M{"note": "unrecorded"})
	harness.Equal(t, h.Exists("history/history.db"), false)
	harness.Contains(t, h.Run("history", "search").Stderr, "history on")

	h.Run("history", "on")
	call("first", "up_echo", M{"note": "aardvark"})
	call("second", "hash", M{"text": "zebra"})
	h.Run("history", "off")
	call("late", "up_echo", M{"note": "unrecorded"})
	for want, filters := range map[string][][]string{
		"second first": {{}, {"--since", "1h"}, {"--project", h.Project}},
		"first":        {{"AARDVARK"}, {"aard*"}, {"--tool", "up"}, {"--client", "fir"}, {"--outcome", "ran"}},
		"second":       {{"--outcome", "denied"}, {"today"}, {"--limit", "1"}},
		"":             {{"unrecorded"}, {"--project", h.User}, {"--since", "2999-01-01"}},
	} {
		for _, filter := range filters {
			if got := harness.Join(recorded(h, filter...).Get("#.client")); got != want {
				t.Errorf("%q finds %q, and not %q", filter, got, want)
			}
		}
	}
	harness.Contains(t, h.Run("history", "show", recorded(h).Get("0.id").Str).Stdout, "zebra", "no-hash", "Not today.")
	harness.Contains(t, h.Try("history", "search", "--since", "soon").Stderr, "7d")
	harness.Contains(t, h.Try("history", "show", "nothing").Stderr, "no call")
	overview := h.Run("history", "overview", "--json").JSON()
	harness.Equal(t, overview.Get(`upstreams.#(upstream=="up").calls`).Int(), 1)
	harness.Contains(t, overview.Get("unused").Raw, "up_whoami")

	for range 2 {
		h.Run("history", "clear")
	}
	harness.Equal(t, len(recorded(h).Array()), 0)
	files, _ := filepath.Glob(h.Path("history/*"))
	for _, file := range files {
		harness.Lacks(t, h.Read(file), "aardvark")
	}
}

func TestAProgramsCallsAreFoundUnderIt(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Run("history", "on")
	c := h.Connect()
	c.Call("toolfunnel_run_code", M{"code": `for (const n of [1, 2]) await tools.up_echo({n}); return "done"`}).OK()
	c.Run("up_echo", M{"n": 3}).OK()
	c.Close()
	program := recorded(h, "--tool", "toolfunnel_run_code").Get("0.id").Str
	harness.Equal(t, h.Run("history", "show", program, "--json").JSON().Get("calls.#.arguments.n").Raw, "[2,1]")
}

func TestADamagedHistoryFailsNoCall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("history", "on")
	const damaged = "this is no database, and it is not ours to replace"
	h.Write("history/history.db", damaged)
	c := h.Connect()
	c.Run("echo", M{}).OK()
	c.Close()
	harness.Equal(t, h.Read("history/history.db"), damaged)
	harness.Contains(t, h.Try("doctor").Stdout, "damaged", "history clear")
	h.Run("history", "clear")
	harness.Lacks(t, h.Try("doctor").Stdout, "damaged")
}

func TestFiveApprovalsEarnASuggestionThatIsNeverAppliedUnasked(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Run("history", "on")
	h.Run("hooks", "add", "careful", "--matcher", "up_.*", "--ask")
	approve := func(times int) {
		c := h.Connect(harness.Options{Answer: harness.Approving})
		for n := range times {
			c.Run("up_echo", M{"mode": "draft", "n": n}).OK()
		}
		c.Close()
	}
	approve(4)
	harness.Equal(t, h.Run("hooks", "suggest", "--json").Stdout, "[]\n")
	approve(1)
	id := h.Run("hooks", "suggest", "--json").JSON().Get("0.id").Str
	harness.Contains(t, h.Run("hooks", "suggest").Stdout, `mode is "draft", and n is from 0 to 3`)
	c := h.Connect()
	h.Run("hooks", "suggest", "--apply", id)
	c.Run("up_echo", M{"mode": "draft", "n": 2}).OK()
	c.Run("up_echo", M{"mode": "draft", "n": 99}).Fails("careful")
	c.Run("up_echo", M{"mode": "draft", "n": 2, "force": true}).Fails("careful")
	c.Run("up_echo", M{"mode": "final"}).Fails("careful")
	c.Run("up_whoami", M{"mode": "draft"}).Fails("careful")
	harness.Contains(t, h.Try("hooks", "suggest", "--apply", id).Stderr, "no longer")
}

// Random rules judge random calls of interleaved sessions. Each is then rehearsed on the history of those calls.
func TestRehearsalGivesTheLiveVerdicts(t *testing.T) {
	t.Parallel()
	conditions := []string{
		`untrusted`, `!untrusted`, `called("web_*")`, `!called("own_echo")`, `calls("own_*", "1h") >= 3`, `has_secret`,
		`outside(project_dir)`, `touches("~/private")`, `(tool_input.n ?? 0) > 5`, `client == "b"`, `upstream == "web"`,
		`open_world`, `input_text contains "notes"`, `tool_input.absent.field == 1`, `annotations.readOnlyHint != true`,
	}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 17))
			pick := func(options ...string) string { return options[random.IntN(len(options))] }
			h := harness.NewHome(t)
			h.Fixture("web")
			own := h.FixtureEntry("own")
			own["untrusted"] = false
			h.Upstream(own)
			var rules []M
			for i := range 3 {
				rules = append(rules, M{
					"id": fmt.Sprint("pre-tool-use/r", i), "type": "rule", "decision": pick("ask", "ask", "deny"),
					"matcher": pick("", "own_.*", "web_echo|Echo"),
					"when":    "(" + pick(conditions...) + ")" + pick(" && ", " != ") + "(" + pick(conditions...) + ")",
				})
			}
			h.Hooks(rules...)
			h.Run("history", "on")
			clients := []*harness.Client{
				h.Connect(harness.Options{Name: "a", Answer: harness.Approving}), h.Connect(harness.Options{Name: "b"}),
				h.Connect(harness.Options{Name: "c", Version: harness.Modern, Answer: harness.Approving}),
			}
			for range 90 {
				clients[random.IntN(3)].Run(pick("own_echo", "own_echo", "own_whoami", "echo", "web_echo"), M{
					"n": random.IntN(10), "path": pick("notes.md", "../elsewhere", "~/private/key", "src/a.go"),
					"note": pick("fine", "fine", "ghp_"+"Zq81mKd02PlxVw73YbNc45TgHj69RsUe10Ao"),
				})
			}
			for _, c := range clients {
				c.Close()
			}
			calls := recorded(h).Array()
			harness.Equal(t, len(calls), 90)
			for _, rule := range rules {
				id := rule["id"].(string)
				rehearsal := h.Run("hooks", "rehearse", id, "--json", "--limit", "0").JSON()
				for _, call := range calls {
					verdicts := call.Get("verdicts").Array()
					live := call.Get(fmt.Sprintf("verdicts.#(hook==%q).decision", id)).Str
					// A denial ends the judging, so a later rule gave no verdict to compare with.
					if live == "" && slices.ContainsFunc(verdicts, func(v gjson.Result) bool { return v.Get("decision").Str == "deny" }) {
						continue
					}
					rehearsed := rehearsal.Get(fmt.Sprintf("stopped.#(call.id==%q).decision", call.Get("id").Str)).Str
					if cmp.Or(live, "allow") != cmp.Or(rehearsed, "allow") {
						t.Fatalf("%v: live %q, rehearsed %q, for %s", rule, live, rehearsed, call.Raw)
					}
				}
			}
		})
	}
}
