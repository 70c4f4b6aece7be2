package ops

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pins"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// fixture is a home with the upstream "up", whose tools are job and other, and the upstream "up_two".
type fixture struct {
	Ops
	t     *testing.T
	notes []string
}

func newFixture(t *testing.T, files ...string) *fixture {
	t.Helper()
	h, err := home.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t}
	f.Ops = Ops{Home: h, Via: ViaCLI, Note: func(sentence string) { f.notes = append(f.notes, sentence) }}
	f.write(home.ServersFile, `{"upstreams": [{"id": "up", "command": "x", "env": {"KEY": "${secret:key}"}}, {"id": "up_two", "command": "y"}]}`)
	f.write(home.ManifestFile, `{"hooks": []}`)
	for pair := range slices.Chunk(files, 2) {
		f.write(pair[0], pair[1])
	}
	for _, id := range []string{"up", "up_two"} {
		f.must(pins.Observe(t.Context(), h, id, nil, pins.Offer{Tools: []rawjson.Object{rawjson.Of("name", "job"), rawjson.Of("name", "other")}}))
	}
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) write(name, text string) {
	f.must(os.MkdirAll(filepath.Dir(f.Home.Path(name)), 0o700))
	f.must(os.WriteFile(f.Home.Path(name), []byte(text), 0o600))
}

// has checks what a gjson path gives in a file.
func (f *fixture) has(name, path, want string) {
	f.t.Helper()
	data, _ := os.ReadFile(f.Home.Path(name))
	if got := gjson.GetBytes(data, path+"|@ugly").Raw; got != want {
		f.t.Errorf("%s has %s at %s, want %s", name, got, path, want)
	}
}

func (f *fixture) noted(parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(f.notes, "\n"), part) {
			f.t.Errorf("no note has %q: %q", part, f.notes)
		}
	}
}

func (f *fixture) everything() string {
	var all strings.Builder
	f.must(filepath.WalkDir(f.Home.Dir, func(path string, _ os.DirEntry, err error) error {
		if filepath.Base(path) == ".seen" { // it follows what has been read
			return filepath.SkipDir
		}
		data, _ := os.ReadFile(path)
		all.WriteString(path + string(data))
		return err
	}))
	return all.String()
}

func (f *fixture) alias(tool, as string) error {
	return f.Curate(f.t.Context(), home.Exposure{Upstream: "up", Tool: tool, As: as})
}

func scriptEntry(id, file string) tools.Entry {
	return tools.Entry{ID: id, Name: id, Invoke: tools.Invoke{Type: "script", Path: "scripts/" + file}}
}

func TestRefusalsAreTypedAndWriteNothing(t *testing.T) {
	f := newFixture(t, home.ToolStateFile, `{"up_other": {"enabled": false}, "unlisted_tool": {"enabled": false}}`,
		home.SettingsFile, `{"profiles": {"work": {}}}`, home.DefaultLogPath+"/x", "")
	ctx := t.Context()
	upstream := func(u home.Upstream) error {
		u.ID = "new"
		_, err := f.AddUpstream(ctx, u, nil)
		return err
	}
	hook := func(spec hooks.Spec) error {
		spec.Event = hooks.PreToolUse
		_, err := f.AddHook(ctx, spec, nil)
		return err
	}
	textSchema := scriptEntry("a", "a.sh")
	textSchema.InputSchema = rawjson.Value(`{"type":"string"}`)
	before := f.everything()
	for name, c := range map[string]struct {
		err          error
		code         problem.Code
		field, words string
	}{
		"id in use":          {f.AddTool(ctx, scriptEntry("uuid", "a.sh"), nil), problem.Exists, "id", ""},
		"upstream's name":    {f.AddTool(ctx, scriptEntry("up_other", "a.sh"), nil), problem.Exists, "id", ""},
		"schema of a string": {f.AddTool(ctx, textSchema, nil), problem.Invalid, "inputSchema", ""},
		"no language":        {f.AddTool(ctx, scriptEntry("a", "a"), &Script{Text: "import sys"}), problem.Invalid, "invoke.path", ".py"},
		"disabled tool":      {f.alias("job", "up_other"), problem.Exists, "as", ""},
		"disabled, unlisted": {f.alias("job", "unlisted_tool"), problem.Exists, "as", ""},
		"another's tool":     {f.alias("job", "up_two_job"), problem.Exists, "as", ""},
		"display name":       {f.alias("job", "Echo"), problem.Exists, "as", ""},
		"unknown tool":       {f.SetDials(ctx, tools.Dials{Hot: new(true)}, "uuid", "up_jb"), problem.NotFound, "", "up_job"},
		"no command":         {upstream(home.Upstream{}), problem.Invalid, "command", ""},
		"bare variable":      {upstream(home.Upstream{Command: "x", Env: home.Values{"A": "${TOKEN}"}}), problem.Invalid, "env", "${env:TOKEN}"},
		"HOME":               {upstream(home.Upstream{Command: "x", Args: []string{"${HOME}"}}), problem.Invalid, "args", "${env:HOME}"},
		"misspelt kind":      {upstream(home.Upstream{URL: "https://example.com/${secrets:a}"}), problem.Invalid, "url", "${secret:a}"},
		"misspelt folder":    {upstream(home.Upstream{Command: "x", Cwd: "${PROJECTDIR}"}), problem.Invalid, "cwd", "${PROJECT_DIR}"},
		"a client's folder":  {upstream(home.Upstream{Command: "x", Args: []string{"${workspaceFolder}"}}), problem.Invalid, "args", "${PROJECT_DIR}"},
		"header name":        {upstream(home.Upstream{URL: "https://example.com", Headers: home.Values{"X Key:": "1"}}), problem.Invalid, "headers", ""},
		"negative limit":     {hook(hooks.Spec{Command: "x", Timeout: -1}), problem.Invalid, "timeout", ""},
		"matcher":            {hook(hooks.Spec{Command: "x", Matcher: "("}), problem.Invalid, "matcher", ""},
		"condition":          {hook(hooks.Spec{Type: "rule", Decision: "deny", When: "1 +"}), problem.Invalid, "when", ""},
		"lost backslash":     {hook(hooks.Spec{Type: "rule", Decision: "deny", When: `input_text matches '\bDROP'`}), hooks.Mistaken, "when", "backticks"},
		"stale upstream":     {f.UpdateUpstream(ctx, home.Upstream{ID: "up"}, home.Upstream{Command: "z"}), problem.Stale, "", ""},
		"stale profile":      {f.UpdateProfile(ctx, "work", &home.Profile{Tools: []string{"a"}}, home.Profile{}), problem.Stale, "", ""},
		"profile in use":     {f.UpdateProfile(ctx, "work", nil, home.Profile{}), problem.Exists, "name", ""},
		"rename onto one":    {f.RenameUpstream(ctx, "up", "up_two"), problem.Exists, "id", ""},
		"log is a folder":    {f.SetLog(ctx, true, ""), problem.Invalid, "path", "cannot be written"},
	} {
		got := problem.Of(c.err)
		if got == nil || got.Code != c.code || got.Field != c.field || !strings.Contains(got.Error(), c.words) {
			t.Errorf("%s: got %#v", name, got)
		}
	}
	if f.everything() != before {
		t.Error("a refused change wrote something")
	}
}

func TestVariablesThatTheServerFillsInPass(t *testing.T) {
	f := newFixture(t)
	for id, u := range map[string]home.Upstream{
		"bridge": {Command: "npx", Args: []string{"--header", "Authorization:${AUTH}"}, Env: home.Values{"AUTH": "${secret:a}"}},
		"shell":  {Command: "sh", Args: []string{"-c", "exec ${HOME}/server"}},
		"ours":   {Command: "${TOOLFUNNEL_EXE}", Args: []string{"${PROJECT_DIR}", "${env:A:-b}"}},
	} {
		u.ID = id
		_, err := f.AddUpstream(t.Context(), u, nil)
		f.must(err)
	}
}

func TestDryRunReportsAndWritesNothing(t *testing.T) {
	f := newFixture(t, home.SettingsFile, `{"profiles": {"work": {"upstreams": ["up"]}}}`, home.LogFile, `{"enabled": true}`)
	before := f.everything()
	f.DryRun = true
	_, err := f.RemoveUpstream(t.Context(), "up")
	f.must(err)
	f.must(f.RenameUpstream(t.Context(), "up", "down"))
	f.must(f.RemoveSecret("key"))
	f.noted("The profile work loses it.", "The profile work follows.", "secret key stays", "The upstream up refers to it")
	if f.everything() != before {
		t.Error("a dry run wrote something")
	}
}

func TestAnAliasThatAHookNamesCannotGo(t *testing.T) {
	for hook, isRefused := range map[string]bool{
		`"matcher":"a | runjob,b"`: true, `"matcher":"run.*"`: true, `"matcher":"run*"`: true,
		`"when":"tool_name in ['a', 'runjob']"`: true, `"when":"!called('runjob')"`: true,
		`"matcher":"up_job"`: false, `"matcher":"runjob|job2"`: false, `"when":"tool_name in ['job2', 'runjob']"`: false,
		`"when":"tool_input.a == 'runjob'"`: false,
	} {
		f := newFixture(t, home.SettingsFile, `{"profiles": {"exact": {"tools": ["runjob"]}, "glob": {"tools": ["run*"]}, "wider": {"tools": ["job*"]}}}`)
		f.must(f.alias("job", "runjob"))
		f.write(home.ManifestFile, `{"hooks": [{"id":"mine","event":"PreToolUse","type":"rule","decision":"deny","except":["runjob"],`+hook+`}]}`)
		err := f.alias("job", "job2")
		if (err != nil) != isRefused || isRefused && !strings.Contains(err.Error(), "the hook mine") {
			t.Errorf("%s: got %v", hook, err)
		}
		if isRefused {
			f.has(home.ServersFile, "expose.0.as", `"runjob"`)
			continue
		}
		f.has(home.ManifestFile, "hooks.0.except", `["up_job"]`)
		f.has(home.SettingsFile, "profiles.[exact.tools,glob.tools]", `[["job2"],["run*","job2"]]`)
		f.noted("The profile wider gains the tool")
	}
}

func TestARenameThatAHookWouldMissIsRefused(t *testing.T) {
	for _, hook := range []string{
		`"matcher":"up_.*"`, `"matcher":"mcp__up__job"`, `"matcher":"u._other"`, `"matcher":"up_unlisted"`,
		`"when":"upstream contains 'up'"`, `"when":"lower(upstream) != 'up'"`, `"when":"calls('up_*', '1m') > 3"`,
		`"when":"profile == 'work'"`,
	} {
		f := newFixture(t, home.SettingsFile, `{"profiles": {"work": {}}}`,
			home.ManifestFile, `{"hooks": [{"id":"mine","event":"PreToolUse","type":"rule","decision":"deny",`+hook+`}]}`)
		err := errors.Join(f.RenameUpstream(t.Context(), "up", "down"), f.RenameProfile(t.Context(), "work", "job"))
		if err == nil || !strings.Contains(err.Error(), "the hook mine") {
			t.Errorf("%s: got %v", hook, err)
		}
	}
}

func TestAGlobStandsForTheToolsThatItFits(t *testing.T) {
	f := newFixture(t)
	f.must(f.alias("job", "runjob"))
	if ids, err := f.ToolsLike("up_j*", "uui*", "hash"); err != nil || !slices.Equal(ids, []string{"runjob", "uuid", "hash"}) {
		t.Errorf("got %q, %v", ids, err)
	}
	if _, err := f.ToolsLike("nothing_*"); !problem.Is(err, problem.NotFound) {
		t.Errorf("got %v", err)
	}
}

func TestHotIsOneDial(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	f.must(f.alias("job", "runjob"))
	f.must(f.alias("other", ""))
	f.must(f.SetDials(ctx, tools.Dials{Hidden: new(true)}, "runjob"))
	f.must(f.SetDials(ctx, tools.Dials{Hot: new(false)}, "runjob", "up_other"))
	f.has(home.ServersFile, "expose", `[]`)
	f.has(home.ToolStateFile, "up_job", `{"hidden":true,"hot":false}`)
	f.noted("The alias runjob goes")

	f.must(f.alias("other", ""))
	f.must(f.alias("other", "brief"))
	f.must(f.Uncurate(ctx, "up", "other"))
	f.has(home.ToolStateFile, "up_other.hot", "true")
}

func TestRenamedUpstreamTakesEverythingAlong(t *testing.T) {
	rule := `{"event":"PreToolUse","type":"rule","decision":"deny","enabled":true,`
	f := newFixture(t, home.ToolStateFile, `{"passthrough": "up", "up_other": {"enabled": false}, "up_two_job": {"hot": true}}`,
		home.SettingsFile, `{"profiles": {"work": {"upstreams": ["up"], "tools": ["up_j*", "up_two_job", "u?_other"]}}}`,
		home.ManifestFile, `{"hooks": [`+rule+`"matcher":"up_two_job|up_brief", "when":"tool_input.a == 'up_job'", "except":["up_job"]}]}`)
	f.must(f.alias("job", "up_brief"))
	f.must(f.RenameUpstream(t.Context(), "up", "down"))
	f.has(home.ServersFile, "[upstreams.#.id,expose.0.upstream,expose.0.as]", `[["down","up_two"],"down","up_brief"]`)
	f.has(home.ToolStateFile, "[passthrough,down_other,up_other,up_two_job]", `["down",{"enabled":false},{"hot":true}]`)
	f.has(home.SettingsFile, "profiles.work.[upstreams,tools]", `[["down"],["down_j*","up_two_job","u?_other"]]`)
	f.has(home.ManifestFile, "hooks.0.[matcher,when,except]", `["up_two_job|up_brief","tool_input.a == 'up_job'",["down_job"]]`)
	if listed, _ := pins.Names(f.Home, "down"); len(listed) != 2 {
		t.Errorf("the pins have %q", listed)
	}
}

func TestRemovalTakesGrantsAndLeavesGuards(t *testing.T) {
	f := newFixture(t, home.SettingsFile, `{"profiles": {"work": {"upstreams": ["up"], "tools": ["up_job", "uuid"]}}}`,
		home.ManifestFile, `{"hooks": [{"id":"ask","event":"PreToolUse","command":"x","except":["up_job","uuid","hash"]}, {"id":"guard","event":"PreToolUse","command":"x","matcher":"up_job"}]}`)
	_, err := f.RemoveUpstream(t.Context(), "up")
	f.must(err)
	f.must(f.RemoveTool(t.Context(), "uuid"))
	f.has(home.SettingsFile, "profiles.work", `{"upstreams":[],"tools":[]}`)
	f.has(home.ManifestFile, "hooks.[0.except,1.matcher]", `[["hash"],"up_job"]`)
	f.noted("The hook guard guards it by name", "The hook ask loses")

	restored, err := f.RestoreBuiltins(t.Context())
	if err != nil || !slices.Equal(restored, []string{"uuid"}) || len(MissingBuiltins(f.Home.Snapshot())) > 0 {
		t.Errorf("restored %q: %v", restored, err)
	}
}

func TestMistypedEntriesOpenWholeAndAreCured(t *testing.T) {
	f := newFixture(t,
		home.ManifestFile, `{"hooks": [{"id":"r","event":"PreToolUse","type":"rule","decision":"ask","when":"true","except":"x","timeout":"30","reason":{},"mine":1,"enabled":true}]}`,
		home.RegisterFile, `{"tools": [{"id":"t","name":5,"timeout":"9","invoke":{"type":"shell","command":"true"}}]}`,
		home.ServersFile, `{"upstreams": [{"id":"u","command":"x","args":"a","enabled":"false"}]}`)
	ctx := t.Context()
	spec, err := f.Hook(ctx, "r")
	f.must(err)
	f.must(f.UpdateHook(ctx, spec, spec, nil))
	f.has(home.ManifestFile, "hooks.0.[decision,except,timeout,reason,mine]", `["ask",["x"],30,1]`)
	entry, err := f.Tool(ctx, "t")
	f.must(err)
	f.must(f.UpdateTool(ctx, entry, entry, nil))
	f.has(home.RegisterFile, "tools.0.[name,timeout]", `["5",9]`)
	u, err := f.Upstream(ctx, "u")
	f.must(err)
	f.must(f.UpdateUpstream(ctx, u, u))
	f.has(home.ServersFile, "upstreams.0.[args,enabled]", `[["a"],false]`)
}

func TestArgumentsFollowTheHeader(t *testing.T) {
	f := newFixture(t)
	old := "# Add.\n# @arg a int\n# @arg b int\n"
	entry, _ := tools.FromScript("add.sh", old, "")
	entry.InputSchema = rawjson.Value(`{"type":"object","properties":{"a":{"type":"integer","minimum":1},"b":{"type":"integer"},"own":{}},"required":["own","a","b"]}`)
	f.must(f.AddTool(t.Context(), entry, &Script{Text: old}))
	if err := f.UpdateTool(t.Context(), entry, entry, &Script{Text: old + "# @arg a\n", Base: &old}); err == nil || problem.Of(err).Field != "script" {
		t.Errorf("a faulty header gave %v", err)
	}
	f.must(f.UpdateTool(t.Context(), entry, entry, &Script{Text: "# Sum.\n# @arg a int\n# @arg c? int\n", Base: &old}))
	f.has(home.RegisterFile, `tools.#(id=="add").[summary,inputSchema.properties,inputSchema.required]`,
		`["Sum.",{"a":{"type":"integer","minimum":1},"own":{},"c":{"type":"integer"}},["own","a"]]`)
}

func TestProfilePointsOutUnknownTools(t *testing.T) {
	f := newFixture(t)
	f.must(f.SetProfile(t.Context(), "work", home.Profile{Tools: []string{"uuid", "up_*", "hsah", "nothing_*"}}))
	f.noted(`"hsah": did you mean hash`, `"nothing_*"`)
	if len(f.notes) != 2 {
		t.Errorf("the notes are %q", f.notes)
	}
	f.must(f.SetProfile(t.Context(), "work", home.Profile{}))
	f.noted("now reaches everything")
}

func TestImportedHooksGetReadableNamesOnce(t *testing.T) {
	f := newFixture(t, "claude.json", `{"hooks": {"PreToolUse": [{"matcher": "mcp__.*", "hooks": [
		{"command": "python3 /opt/check-paths.py"}, {"command": "jq -e .a"}, {"command": "jq -e .b"}]}]}}`)
	plan, err := f.PlanHookImport(f.Home.Path("claude.json"))
	f.must(err)
	_, err = f.ImportHooks(t.Context(), plan.New)
	f.must(err)
	f.has(home.ManifestFile, "hooks.#.id", `["pre-tool-use/check-paths","pre-tool-use/jq","pre-tool-use/jq-2"]`)
	renamed := plan.New[1]
	renamed.ID = "mine"
	f.must(f.UpdateHook(t.Context(), plan.New[1], renamed, nil))
	plan, err = f.PlanHookImport(f.Home.Path("claude.json"))
	if err != nil || len(plan.New) != 0 || plan.Known[1].ID != "mine" {
		t.Errorf("the second import would be %+v, %v", plan, err)
	}
}
