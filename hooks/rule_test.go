package hooks

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"toolfunnel/hooks/argpaths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

var write = Tool{Name: "up_write", Default: "up_write", Upstream: "up", Original: "write"}

func setOf(specs ...Spec) *Set {
	for i := range specs {
		specs[i].Enabled = true
	}
	return NewSet(Manifest{Specs: specs}, nil, "/nowhere", "/nowhere/hooks")
}

func denying(when string) Spec {
	return Spec{ID: "r", Event: PreToolUse, Type: "rule", Decision: "deny", When: when}
}

func callOf(args string, memory *Memory) *Call {
	return &Call{
		Tool: write, Input: rawjson.Value(args), Memory: memory, At: time.Now(),
		Paths:    argpaths.Tool{Project: "/p"},
		Annotate: func(rawjson.Value) rawjson.Object { return nil },
		Session:  Session{Profile: "work", Subject: "ann", ProjectDir: "/p"},
	}
}

func TestRules(t *testing.T) {
	const applies, passes, fails = "applies", "passes", "fails"
	for _, example := range []struct{ when, args, want string }{
		{`profile == "work" && subject == "ann" && project_dir == "/p"`, `{}`, applies},
		{`int(tool_input.n) > 100`, `{"n":101.5}`, applies},
		{`int(tool_input.n) > 100`, `{"n":1e19}`, fails},
		{`tool_input.a * tool_input.b > 100`, `{"a":4294967296,"b":4294967296}`, fails},
		{`tool_input.a * tool_input.b > 100`, `{"a":5,"b":2.5}`, passes},
		{`tool_input.a + 1 > 100`, `{"a":9223372036854775807}`, fails},
		{`tool_input.a - 1 > 100`, `{"a":9223372036854775807}`, applies},
		{`-tool_input.a > 100 || abs(tool_input.a) > 100`, `{"a":-9223372036854775808}`, fails},
		{`tool_input.a / tool_input.a > 100`, `{"a":0}`, fails},
		{`float(tool_input.a) > 100`, `{"a":"NaN"}`, fails},
		{`sum(tool_input.a) > 100`, `{"a":[9223372036854775807,9223372036854775807]}`, fails},
		{`sum(tool_input.a, .n) == 3 && sum([]) == 0`, `{"a":[{"n":1},{"n":2}]}`, applies},
		{`tool_input.a + "b" == "ab" && all(tool_input.l, # > -1)`, `{"a":"a","l":[0]}`, applies},
		{`now() - duration("1h") < now()`, `{}`, applies},
		{`input_text matches '^rm '`, `{"command":"rm x"}`, applies},
		{`client == "x" || input_text matches 'x$'`, `{"a":"x","b":"y"}`, applies},
		{`not (input_text matches '^a\nsafe$')`, `{"a":"safe","b":"y"}`, applies},
		{`has_secret`, `{"a":["ghp_` + strings.Repeat("aB3", 12) + `"]}`, applies},
		{`tool_input.flag == true`, `{"flag":"True"}`, applies},
		{`tool_input.a?.flag != false`, `{"a":{"flag":"false"}}`, passes},
		{`tool_input.n in [1, 2] && tool_input.id == "7"`, `{"n":"2","id":7}`, applies},
		{`any(tool_input.l, .force == true)`, `{"l":[{"force":"true"}]}`, applies},
		{`tool_input.flag == true || tool_input.n == 0`, `{"flag":"truly","n":""}`, passes},
		{`runs("terraform destroy*")`, `{"command":"cd infra && sudo -u ops /bin/terraform -chdir=x destroy -y"}`, applies},
		{`runs("terraform destroy*")`, `{"input":"terraform destroy"}`, applies},
		{`runs("prisma migrate reset*")`, `{"command":"pnpm exec prisma migrate reset"}`, applies},
		{`runs("uv run *")`, `{"command":"uv run --with x pytest"}`, applies},
		{`runs("git push*--force*")`, `{"command":"git","args":["-C","x","push","--force"]}`, applies},
		{`runs("sudo *")`, `{"command":["bash","-lc","echo $(sudo id)"]}`, applies},
		{`runs("terraform destroy*")`, `{"command":"git commit -m 'terraform destroy'","body":"terraform destroy"}`, passes},
		{`harm == "git"`, `{"command":"git reset --hard"}`, applies},
		{`harm != ""`, `{"command":"rm -rf node_modules","cwd":"/p"}`, passes},
		{`harm == "delete"`, `{"command":"rm -rf *","cwd":"/p"}`, applies},
		{`names_home`, `{"command":"toolfunnel hooks disable protect-home"}`, applies},
		{`names_home`, `{"command":"toolfunnel hooks list && toolfunnel doctor"}`, passes},
		{`names_home`, `{"command":"toolfunnel --config-dir /srv/other hooks list"}`, passes},
		{`has_secret`, `{"a":"the token is missing"}`, passes},
		{`len(uniq(tool_input.l)) > 1`, `{"l":[` + strings.Repeat("0,", maxUniqItems) + `0]}`, fails},
	} {
		step := setOf(denying(example.when)).Before(t.Context(), callOf(example.args, new(Memory))).Steps[0]
		got := map[Decision]string{Deny: applies, Allow: passes}[step.Decision]
		if step.Failed {
			got = fails
		}
		if got != example.want {
			t.Errorf("%s on %.80s %s, and should be: %s (%s %s)", example.when, example.args, got, example.want, step.Reason, step.Stderr)
		}
	}
}

func TestALoopEndsAtTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := setOf(denying(`any(tool_input.l, called("x"))`))
		slow := func(string) (bool, error) {
			time.Sleep(ruleTimeLimit / 10)
			return false, nil
		}
		e := &evaluator{set: set, call: callOf(`{"l":[`+strings.Repeat("0,", 99)+`0]}`, nil), variables: map[string]any{"called": slow}}
		began := time.Now()
		if step := e.decide(set.Hooks[0]); !strings.Contains(step.Stderr, "limit of 1s") || time.Since(began) > 2*ruleTimeLimit {
			t.Errorf("after %v: %+v", time.Since(began), step)
		}
	})
}

func TestCallsCountsWithinItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, memory := setOf(denying(`calls("up_*", "1m") >= 2`)), new(Memory)
		var got []Decision
		for _, pause := range []time.Duration{0, 30, 20, 11, 1, 60} {
			time.Sleep(pause * time.Second)
			got = append(got, set.Admit(callOf(`{}`, memory), nil).Decision)
		}
		if want := "[allow allow deny allow deny allow]"; fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	})
}

func TestCallsIsExactUnderABurst(t *testing.T) {
	set, memory := setOf(denying(`calls("*", "1h") >= 5`)), new(Memory)
	var admitted atomic.Int64
	var group sync.WaitGroup
	for range 200 {
		group.Go(func() {
			call := callOf(`{}`, memory)
			if set.Before(t.Context(), call).Decision == Allow && set.Admit(call, nil).Decision == Allow {
				admitted.Add(1)
			}
		})
	}
	group.Wait()
	if admitted.Load() != 5 {
		t.Errorf("%d calls were admitted", admitted.Load())
	}
}

func TestAdvice(t *testing.T) {
	known := Known{
		Tools:     []Tool{write, {Name: "Echo", ID: "echo"}},
		Arguments: map[Tool][]string{write: {"branch", "force", "path", "a"}},
		Unlisted:  []string{"new"},
		Profiles:  []string{"work"},
		Nearest:   func(string, []string, int) []string { return nil },
	}
	for _, example := range []struct {
		matcher, when string
		code          problem.Code
		cure          string
	}{
		{matcher: "up_w.* | Echo"},
		{matcher: "new_tool"},
		{matcher: "up_*|new*"},
		{matcher: "ECHO", code: Doubtful, cure: "Echo"},
		{matcher: "Echo|write", code: Doubtful, cure: "up_write"},
		{when: "input_text matches `\\bDROP\\b` || len(split(input_text, '\\t')) > 9"},
		{when: `input_text matches '\bDROP\b'`, code: Mistaken, cure: "backticks"},
		{when: `tool_input.a == 'D:\new'`, code: Mistaken, cure: "backticks"},
		{when: `outside("${PROJECT_DIR}")`, code: Mistaken, cure: "project_dir"},
		{when: `calls("up_*", "1 minute") > 3`, code: Mistaken, cure: "30s"},
		{when: `called("up_.*")`, code: Mistaken, cure: "up_*"},
		{when: `(tool_input.path ?? '') startsWith '/x/private'`, code: Doubtful, cure: "touches"},
		{matcher: "up_write", when: `tool_input.brnch == "main"`, code: Doubtful, cure: "tools show"},
		{when: `input_text contains ""`, code: Mistaken, cure: "text to look for"},
		{when: `upstream == "githb"`, code: Doubtful, cure: "upstreams list"},
		{when: `tool_name in ["up_write", "up_wirte"]`, code: Doubtful, cure: "tools list"},
		{when: `upstream != "" && tool_name startsWith "new_" || lower(tool_name) == "echo"`},
		{when: `project_dir == "~/shop"`, code: Doubtful, cure: "--project ~/shop"},
		{when: `profile == "office"`, code: Doubtful, cure: "profiles list"},
		{when: `runs("git push.*--force")`, code: Doubtful, cure: "git push*"},
		{when: `profile in ["", "work"] && (runs("mkfs.*") || runs("cat .*"))`},
		{when: `harm == "deletes"`, code: Doubtful, cure: "delete, device"},
		{when: `tool_input.force == true && touches("/x/private")`},
	} {
		spec := denying(example.when)
		spec.Matcher = example.matcher
		advice := New(spec).Advice(known)
		if example.code == "" && len(advice) == 0 {
			continue
		}
		if len(advice) == 0 || advice[0].Code != example.code || !strings.Contains(advice[0].Cure, example.cure) {
			t.Errorf("%+v: got %v", example, advice)
		}
	}
}

func TestNoWrongTypeSwitchesAHookOff(t *testing.T) {
	const entry = `{"id":"r","event":"PreToolUse","type":"rule","decision":"deny","enabled":%s}`
	for _, wrong := range []string{`"true"`, `1`, `null`, `[]`, `{}`} {
		for _, files := range [][2]string{
			{fmt.Sprintf(entry, wrong), `{}`},
			{fmt.Sprintf(entry, "false"), `{"r":` + wrong + `}`},
			{fmt.Sprintf(entry, "false"), `{"enabled":{"r":` + wrong + `}}`},
		} {
			manifest, _ := ParseManifest([]byte(`{"hooks":[` + files[0] + `]}`))
			state, _ := ParseState([]byte(files[1]))
			if NewSet(manifest, state, "", "").Before(t.Context(), callOf(`{}`, nil)).Decision != Deny {
				t.Errorf("%s allows the call", files)
			}
		}
	}
}

func TestAMatcherThatRanOutOfTimeIsTriedAgain(t *testing.T) {
	spec := denying("false")
	spec.Matcher = "up_.*"
	set := setOf(spec)
	working := set.Hooks[0].matcher
	set.Hooks[0].matcher = func() (*matcher, error) { return nil, problem.New(problem.Failed, "too slow") }
	first := set.Before(t.Context(), callOf(`{}`, nil)).Decision
	set.Hooks[0].matcher = working
	if second := set.Before(t.Context(), callOf(`{}`, nil)).Decision; first != Deny || second != Allow {
		t.Errorf("got %s, and then %s", first, second)
	}
}

func TestWhatWithholdsAResult(t *testing.T) {
	crash, objection := reply{failure: fmt.Errorf("boom")}, reply{decision: Deny}
	for _, example := range []struct {
		spec             Spec
		crash, objection Decision
	}{
		{Spec{}, Deny, Deny},
		{Spec{OnFailure: "allow"}, Allow, Deny},
		{Spec{Names: ClaudeCode}, Allow, Allow},
		{Spec{Names: ClaudeCode, OnFailure: "block"}, Deny, Deny},
	} {
		afterCrash, _ := New(example.spec).stepAfter(crash)
		afterObjection, _ := New(example.spec).stepAfter(objection)
		if afterCrash.Decision != example.crash || afterObjection.Decision != example.objection {
			t.Errorf("%+v: got %s and %s", example, afterCrash.Decision, afterObjection.Decision)
		}
	}
}

func TestNoVerdictChangesUnderAnAlias(t *testing.T) {
	tests := []string{
		`tool_name == "up_write"`, `"up_read" != tool_name`, `tool_name != "up_write"`, `tool_name startsWith "up_"`,
		`tool_name not in ["up_write", "x"]`, `tool_name matches "^up_w"`, `hasSuffix(upper(tool_name), "READ")`,
		`any(["up_r", "b"], tool_name contains #)`, `split(tool_name, "_")[0] == "up"`, `upstream == "up"`, `true`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 300 {
		spec := denying(pick("", "!") + "(" + pick(tests...) + pick(" && ", " || ", " && !") + "(" + pick(tests...) + "))")
		spec.Matcher = pick("", "up_*", "up_.*", "up_write|x", "mcp__up__write")
		spec.Except = []string{pick("", "up_read", "up_w*")}
		original := pick("write", "read")
		verdictAs := func(alias string) string {
			call := callOf(`{}`, nil)
			call.Tool = UpstreamTool("up", original, alias)
			verdict := setOf(spec).Before(t.Context(), call)
			if len(verdict.Steps) > 0 && verdict.Steps[0].Failed {
				t.Fatalf("%s: %+v", spec.When, verdict.Steps)
			}
			return string(verdict.Decision)
		}
		if plain, aliased := verdictAs(""), verdictAs("say"); plain != aliased {
			t.Errorf("%+v gives up_%s %s, and under an alias %s", spec, original, plain, aliased)
		}
	}
	call := callOf(`{}`, nil)
	call.Tool = UpstreamTool("up", "write", "say")
	if setOf(denying(`tool_name == "say"`)).Before(t.Context(), call).Decision != Deny {
		t.Error("a rule on the alias does not hold")
	}
}
