package desktop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/app/link"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/test/harness"
	"toolfunnel/tools"
)

type M = harness.M

func TestMain(m *testing.M) { harness.Main(m) }

// noWindow is a toolkit that nobody sits in front of.
type noWindow struct{ toolkit }

func (noWindow) processTree(int) []Process { return nil }

// walk is the app and one AI client on a real home.
type walk struct {
	*harness.Home
	t      *testing.T
	random *rand.Rand
	core   *core
	bridge *Bridge
	client *harness.Client
	trail  []string // what has been done, for the report of a failure
	failed bool     // the step's change was refused
	serial int
}

func newWalk(t *testing.T, seed uint64) *walk {
	w := &walk{Home: harness.NewHome(t), t: t, random: rand.New(rand.NewPCG(seed, 0)), core: &core{toolkit: noWindow{}}}
	w.Plain = true
	slog.SetLogLoggerLevel(slog.LevelError) // each broken file would be warned of
	harness.FixtureBinary(t)                // the compiler needs the real environment
	w.Run("secrets", "use", "file")
	w.Run("hooks", "disable", "protect-home")
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "XDG_") || strings.HasSuffix(name, "_HOME") ||
			strings.HasSuffix(name, "_DIR") {
			t.Setenv(name, "")
		}
	}
	for _, entry := range w.Env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	h, err := home.Open(w.Dir)
	w.must(err)
	hub, err := link.Listen(w.Dir)
	w.must(err)
	t.Cleanup(func() { hub.Close() })
	stop, err := w.core.start(t.Context(), h, hub)
	w.must(err)
	t.Cleanup(stop)
	w.bridge = newBridge(w.core.bindings())
	w.client = w.Connect(harness.Options{Args: []string{"--surface", "direct"}})
	return w
}

func (w *walk) must(err error) {
	w.t.Helper()
	if err != nil {
		w.fail("%v", err)
	}
}

func (w *walk) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\nafter:\n  %s", fmt.Sprintf(format, args...), strings.Join(w.trail[max(len(w.trail)-25, 0):], "\n  "))
}

// ask calls a bound method as the page does.
func (w *walk) ask(method string, args ...any) (gjson.Result, error) {
	var encoded []json.RawMessage
	for _, arg := range args {
		encoded = append(encoded, json.RawMessage(harness.JSON(arg)))
	}
	answer, err := w.bridge.Call(method, encoded)
	if err != nil && strings.HasPrefix(err.Error(), "there is no method") {
		w.fail("%v", err)
	}
	return gjson.Parse(harness.JSON(answer)), err
}

// click is ask for a change, which may well be refused.
func (w *walk) click(method string, args ...any) gjson.Result {
	answer, err := w.ask(method, args...)
	w.failed = err != nil
	w.trail = append(w.trail, fmt.Sprintf("%s %.200s: %.200v", method, harness.JSON(args), err))
	return answer
}

func (w *walk) command(stdin string, args ...string) {
	output := w.Feed(stdin, args...)
	w.failed = output.Code != 0
	w.trail = append(w.trail, fmt.Sprintf("toolfunnel %q: %d %.200q", args, output.Code, output.Stderr))
}

// holdings is everything that the user keeps in the home, by names like "upstream a" and "secret a.KEY".
func (w *walk) holdings() map[string]string {
	all := map[string]string{}
	parse := func(file string) gjson.Result {
		plain, _ := jsonfile.Standard([]byte(w.Read(file))) // a broken one holds nothing
		return gjson.ParseBytes(plain)
	}
	for _, list := range [][4]string{
		{"upstream", home.ServersFile, "upstreams", "id"}, {"row", home.ServersFile, "expose", "[upstream,tool]"},
		{"tool", home.RegisterFile, "tools", "id"}, {"hook", home.ManifestFile, "hooks", "id"},
		{"token", "auth/tokens.json", "tokens", "name"},
	} {
		for _, entry := range parse(list[1]).Get(list[2]).Array() {
			all[list[0]+" "+harness.Join(entry.Get(list[3]))] = string(rawjson.Compact(rawjson.Value(entry.Raw)))
		}
	}
	for kind, object := range map[string]gjson.Result{
		"setting": parse(home.SettingsFile), "profile": parse(home.SettingsFile).Get("profiles"),
		"dial": parse(home.ToolStateFile), "switch": parse(w.core.home.Snapshot().HookStateFile()),
	} {
		for name, value := range object.Map() {
			all[kind+" "+name] = string(rawjson.Compact(rawjson.Value(value.Raw)))
		}
	}
	delete(all, "setting profiles")
	names, err := w.core.home.Secrets().List()
	w.must(err)
	for _, name := range names {
		all["secret "+name], _ = w.core.home.Secrets().Get(name)
	}
	scripts, _ := filepath.Glob(w.Path("tools/scripts/*"))
	for _, script := range scripts {
		all["file "+filepath.Base(script)] = w.Read(script)
	}
	all["notes"] = w.Read(w.notesFile())
	return all
}

// notesFile is what the bundled server has written: in the version that runs, or else where it is kept.
func (w *walk) notesFile() string {
	if u, err := w.core.home.Snapshot().Servers.Find("kit"); err == nil {
		return filepath.Join(w.core.home.BundleDir(u), "notes.db")
	}
	kept, _ := filepath.Glob(filepath.Join(w.core.home.DataDir("kit"), "*", "notes.db"))
	return strings.Join(append(kept, "none")[:1], "")
}

// checkOnlyNamed fails if something has changed whose name starts with none of named.
func (w *walk) checkOnlyNamed(before, after map[string]string, named []string) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		isNamed := slices.ContainsFunc(named, func(start string) bool { return strings.HasPrefix(name, start) })
		if before[name] != after[name] && !isNamed {
			w.fail("%s was %q, and is %q", name, before[name], after[name])
		}
	}
}

// disagreement compares the tools that the window reports with those that the client is listed.
func (w *walk) disagreement() string {
	list, _ := w.ask("Tools.List", M{"limit": 1000})
	hidden, _ := w.ask("Tools.List", M{"limit": 1000, "only": "hidden"})
	status, _ := w.ask("App.Status")
	if status.Get("paused").Bool() {
		return ""
	}
	var reported, got []string
	for _, row := range append(list.Get("rows").Array(), hidden.Get("rows").Array()...) {
		name := row.Get("id").Str
		if status.Get("wrapped").Str != "" {
			_, name, _ = strings.Cut(row.Get("key").Str, "/")
		}
		if row.Get("enabled").Bool() && !row.Get("outsideWrap").Bool() && !isBuiltin(name) {
			reported = append(reported, name)
		}
	}
	got = slices.DeleteFunc(strings.Fields(w.client.Tools()), isBuiltin)
	slices.Sort(reported)
	slices.Sort(got)
	if !slices.Equal(reported, got) {
		return fmt.Sprintf("the window reports %v, and the client gets %v", reported, got)
	}
	return ""
}

func isBuiltin(name string) bool {
	return strings.HasPrefix(name, "toolfunnel_") ||
		slices.ContainsFunc(home.SeedTools(), func(entry *tools.Entry) bool { return entry.ID == name })
}

func (w *walk) checkAgreement() {
	// The tools of a slow server come later, to either.
	for deadline := time.Now().Add(harness.Patience); w.disagreement() != ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.fail("%s", w.disagreement())
		}
	}
	row := w.someTool()
	name, isWrapped := row.Get("id").Str, w.core.home.Snapshot().State.Wrapped != ""
	if name == "" || isWrapped {
		return
	}
	outcome, _ := w.ask("Tools.Run", "try", M{"tool": name, "args": `{"a": "1", "b": "2"}`})
	result := w.client.Call(name, M{"a": "1", "b": "2"})
	if ran := result.Get("content").Exists() && !result.Get("isError").Bool(); ran != (outcome.Get("state").Str == "ran") {
		w.fail("%s gives the window %.300s, and the client %.300s", name, outcome.Raw, result.Raw)
	}
}

// WALK_STEPS and WALK_SEED make it longer, or another.
func TestRandomWalk(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its tools are shell scripts")
	}
	count, _ := strconv.Atoi(cmp.Or(os.Getenv("WALK_STEPS"), "250"))
	seed, _ := strconv.ParseUint(cmp.Or(os.Getenv("WALK_SEED"), "1"), 10, 64)
	w := newWalk(t, seed)
	steps, changes := w.steps(), 0
	before := w.holdings()
	for range count {
		w.failed = false
		named := steps[w.random.IntN(len(steps))]()
		if w.failed {
			named = nil
		}
		after := w.holdings()
		w.checkOnlyNamed(before, after, named)
		w.checkAgreement()
		if !maps.Equal(before, after) {
			changes++
		}
		before = after
	}
	t.Logf("%d steps, of which %d changed the home", count, changes)
	if changes < count/5 {
		t.Error("that is too few to show anything")
	}
}
