package desktop

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/test/harness"
)

// step does one thing, and returns the starts of the names of the holdings that it may change.
type step func() (named []string)

func (w *walk) steps() []step {
	return []step{
		w.saveUpstream, w.saveUpstream, w.addUpstreamByCommand, w.switchUpstream, w.removeUpstream, w.renameUpstream,
		w.setOption, w.restart, w.setDial, w.setDial, w.setAlias, w.saveTool, w.saveTool, w.removeTool, w.saveRule,
		w.changeRule, w.changeProfile, w.changeSecret, w.changeToken, w.changeSetting, w.pauseOrWrap, w.editOutside,
		w.breakAndMend, w.saveStaleDraft, w.installBundle, w.writeNotes,
	}
}

func (w *walk) pick(choices ...string) string { return choices[w.random.IntN(len(choices))] }
func (w *walk) oneIn(n int) bool              { return w.random.IntN(n) == 0 }
func (w *walk) someUpstream() string          { return w.pick("red", "green", "slow") }

func (w *walk) fresh() string {
	w.serial++
	return fmt.Sprint(w.serial)
}

// someTool is a row of the Tools tab that is no built-in, or nothing.
func (w *walk) someTool() gjson.Result {
	list, _ := w.ask("Tools.List", M{"limit": 1000})
	rows := slices.DeleteFunc(list.Get("rows").Array(), func(row gjson.Result) bool { return isBuiltin(row.Get("id").Str) })
	if len(rows) == 0 {
		return gjson.Result{}
	}
	return rows[w.random.IntN(len(rows))]
}

// rehearsed makes a change whose last argument is dryRun, and sometimes only rehearses it.
func (w *walk) rehearsed(named []string, method string, args ...any) []string {
	dryRun := w.oneIn(4)
	w.click(method, append(args, dryRun)...)
	if dryRun {
		return nil
	}
	return named
}

func (w *walk) draft(method, id string) M {
	draft, _ := w.ask(method, id)
	fields, _ := draft.Value().(map[string]any)
	return fields
}

func (w *walk) serverLine(id string) []string {
	file := filepath.Join(w.User, "tools.json")
	w.Write(file, []M{{"name": "echo", "inputSchema": M{"type": "object"}}, {"name": "whoami", "inputSchema": M{"type": "object"}}})
	line := []string{harness.FixtureBinary(w.t), "-tools", file}
	if id == "slow" {
		return append(line, "-boot", "120ms")
	}
	return line
}

// ofUpstream is what belongs to one.
func ofUpstream(id string) []string {
	return []string{"upstream " + id, "row " + id, "dial " + id + "_", "dial as_", "dial passthrough", "setting wrapName", "profile "}
}

func (w *walk) saveUpstream() []string {
	id := w.someUpstream()
	draft := w.draft("Upstreams.Draft", id)
	if draft == nil {
		draft = M{"id": id, "transport": "stdio", "command": strings.Join(w.serverLine(id), " ")}
	}
	named := []string{"upstream " + id}
	draft["description"] = w.fresh()
	if w.oneIn(2) {
		for _, pair := range gjson.Parse(harness.JSON(draft["env"])).Array() {
			named = append(named, "secret "+strings.Trim(strings.TrimPrefix(pair.Get("value").Str, "${secret:"), "}"))
		}
		draft["env"] = []M{{"name": "API_TOKEN", "value": "ghp_" + strings.Repeat("aB3x9Zq7", 4) + w.fresh()}}
		named = append(named, "secret "+id+".")
	}
	return w.rehearsed(named, "Upstreams.Save", draft, true)
}

func (w *walk) addUpstreamByCommand() []string {
	id := w.someUpstream()
	w.command("", append([]string{"upstreams", "add", id, "--no-test", "--"}, w.serverLine(id)...)...)
	return []string{"upstream " + id}
}

func (w *walk) switchUpstream() []string {
	id, on := w.someUpstream(), !w.oneIn(3)
	if w.oneIn(2) {
		w.click("Upstreams.Enable", id, on)
	} else {
		w.command("", "upstreams", map[bool]string{true: "enable", false: "disable"}[on], id)
	}
	return []string{"upstream " + id, "dial passthrough", "setting wrapName"}
}

func (w *walk) removeUpstream() []string {
	id := w.pick("red", "green", "slow", "kit")
	named := ofUpstream(id)
	if u, err := w.core.home.Snapshot().Servers.Find(id); err == nil {
		named = append(named, ops.Sources(u)...)
		for i, name := range named {
			named[i] = strings.Replace(name, "secret:", "secret ", 1)
		}
	}
	if w.oneIn(2) {
		return w.rehearsed(named, "Upstreams.Remove", id)
	}
	w.command("", "upstreams", "remove", id)
	return named
}

func (w *walk) renameUpstream() []string {
	from, to := w.someUpstream(), w.someUpstream()
	return w.rehearsed(append(ofUpstream(from), ofUpstream(to)...), "Upstreams.Rename", from, to)
}

func (w *walk) setOption() []string {
	id := w.someUpstream()
	if w.oneIn(3) {
		w.command("", "upstreams", "set", id, "--no-test", "--timeout-ms", "6000"+w.fresh())
	} else {
		w.click(w.pick("Upstreams.SetHold", "Upstreams.SetUntrusted"), id, w.oneIn(2))
	}
	return []string{"upstream " + id}
}

// restart waits for every gateway's answer, so that no order arrives during a later call.
func (w *walk) restart() []string {
	w.command("", "upstreams", "restart", w.someUpstream())
	return nil
}

// namesOf are the dials that a tool may have had, under its own name and its alias.
func namesOf(row gjson.Result) []string {
	upstream, name, _ := strings.Cut(row.Get("key").Str, "/")
	return []string{"dial " + row.Get("id").Str, "dial " + upstream + "_" + name, "row " + upstream + " " + name}
}

func (w *walk) setDial() []string {
	row, dial, on := w.someTool(), w.pick("enabled", "enabled", "hot", "hidden"), w.oneIn(2)
	if dial == "enabled" && w.oneIn(2) {
		w.command("", "tools", map[bool]string{true: "enable", false: "disable"}[on], row.Get("id").Str)
		return namesOf(row)
	}
	named := w.rehearsed(namesOf(row), "Tools.SetDials", M{dial: on}, []string{row.Get("id").Str})
	rows, _ := w.ask("Tools.Rows", []string{row.Get("key").Str})
	if named != nil && !w.failed && rows.Get("0."+dial).Bool() != on {
		w.fail("%s is not %v: %s", dial, on, rows.Raw)
	}
	return named
}

func (w *walk) setAlias() []string {
	row, alias := w.someTool(), w.pick("", "as_"+w.fresh())
	upstream, name, _ := strings.Cut(row.Get("key").Str, "/")
	w.click("Tools.SetAlias", upstream, name, alias)
	return append(namesOf(row), "dial as_"+fmt.Sprint(w.serial))
}

func (w *walk) script() string {
	return fmt.Sprintf("# Version %s.\n# @arg %s string\necho ok\n", w.fresh(), w.pick("a", "b"))
}

func (w *walk) saveTool() []string {
	id, script := w.pick("one", "two"), w.script()
	named := []string{"tool " + id, "file " + id + ".sh"}
	draft := w.draft("Tools.Draft", id)
	switch {
	case w.oneIn(3):
		w.Write(filepath.Join(w.User, id+".sh"), script)
		w.command("", "tools", "add", "--replace", filepath.Join(w.User, id+".sh"))
	case draft == nil:
		made, _ := w.ask("Tools.FromScript", id+".sh", script)
		w.click("Tools.Save", made.Value())
	default:
		draft["script"] = script
		w.click("Tools.Save", draft)
	}
	detail, _ := w.ask("Tools.Detail", id)
	if got := harness.Join(gjson.Get(detail.Get("schema").Str, "required")); !strings.Contains(script, "@arg "+got+" ") {
		w.fail("%s requires %q, and its script is %q", id, got, script)
	}
	backups, _ := filepath.Glob(w.Path("tools/scripts/" + id + ".sh*.bak"))
	for _, backup := range backups { // they would pile up
		w.must(os.Remove(backup))
	}
	return named
}

func (w *walk) removeTool() []string {
	id := w.pick("one", "two")
	return w.rehearsed([]string{"tool " + id, "dial " + id, "profile "}, "Tools.Remove", id)
}

func (w *walk) saveRule() []string {
	id := "pre-tool-use/" + w.pick("no-echo", "no-one")
	w.command("", "hooks", "add", id, "--matcher", map[bool]string{true: "one", false: "*_echo"}[strings.HasSuffix(id, "one")],
		"--deny", "--reason", "No.")
	return []string{"hook " + id, "switch " + id}
}

func (w *walk) changeRule() []string {
	id := "pre-tool-use/" + w.pick("no-echo", "no-one")
	if w.oneIn(3) {
		w.command("", "hooks", "remove", id)
	} else {
		w.click("Hooks.Enable", id, w.oneIn(2))
	}
	return []string{"hook " + id, "switch " + id}
}

func (w *walk) changeProfile() []string {
	name := w.pick("work", "play")
	switch w.pick("save", "command", "remove", "rename") {
	case "save":
		return w.rehearsed([]string{"profile " + name}, "Clients.SaveProfile",
			M{"name": name, "limited": true, "upstreams": []string{w.someUpstream()}})
	case "command":
		w.command("", "profiles", "set", name, "--upstreams", w.someUpstream())
		return []string{"profile " + name}
	case "remove":
		return w.rehearsed([]string{"profile " + name}, "Clients.RemoveProfile", name)
	}
	return w.rehearsed([]string{"profile ", "token "}, "Clients.RenameProfile", name, w.pick("work", "play"))
}

func (w *walk) changeSecret() []string {
	name := w.pick("mine", "yours")
	switch w.pick("window", "command", "remove") {
	case "window":
		w.click("Settings.SetSecret", name, "value-"+w.fresh(), w.oneIn(2))
	case "command":
		w.command("value-"+w.fresh(), "secrets", "set", name)
	default:
		return w.rehearsed([]string{"secret " + name}, "Settings.RemoveSecret", name)
	}
	return []string{"secret " + name}
}

func (w *walk) changeToken() []string {
	name := w.pick("ann", "bob")
	if w.oneIn(2) {
		return w.rehearsed([]string{"token " + name}, "Auth.RemoveToken", name)
	}
	if token := w.click("Auth.AddToken", name, "", false); !w.failed {
		_, err := w.ask("Auth.CheckToken", token.Str)
		w.must(err)
	}
	return []string{"token " + name}
}

func (w *walk) changeSetting() []string {
	name := w.pick("maxResultChars", "historyDays")
	change := M{name: 50_000 + w.random.IntN(3)}
	if w.oneIn(3) {
		change = M{"defaults": []string{name}}
	}
	return w.rehearsed([]string{"setting " + name}, "Settings.Set", change)
}

// pauseOrWrap mostly ends one, so that most of the walk has neither.
func (w *walk) pauseOrWrap() []string {
	switch snapshot := w.core.home.Snapshot(); {
	case snapshot.Settings.Paused:
		w.command("", "resume")
	case snapshot.State.Wrapped != "":
		w.click("Upstreams.Unwrap")
	case w.oneIn(4):
		w.click("App.SetPaused", true)
	case w.oneIn(3):
		w.click("Upstreams.Wrap", w.someUpstream(), "")
	}
	return []string{"setting paused", "dial passthrough", "setting wrapName"}
}

// editOutside saves a file as an editor would, with no lock.
func (w *walk) editOutside() []string {
	w.trail = append(w.trail, "an edit from outside")
	if script := "tools/scripts/" + w.pick("one", "two") + ".sh"; w.Exists(script) && w.oneIn(2) {
		w.Write(script, w.script())
		return []string{"file " + filepath.Base(script)}
	}
	text := strings.TrimPrefix(strings.TrimPrefix(w.Read(home.ServersFile), "\uFEFF"), "// mine\r\n")
	w.Write(home.ServersFile, w.pick("", "\uFEFF")+"// mine\r\n"+strings.Replace(text, `"enabled": false`, `"enabled": true`, 1))
	return []string{"upstream "}
}

// breakAndMend tries a change while a file is broken, which must leave the file alone.
func (w *walk) breakAndMend() []string {
	whole := w.Read(home.ServersFile)
	w.Write(home.ServersFile, whole+"{")
	w.click("Upstreams.Remove", w.pick("red", "green", "slow", "kit"), false)
	if w.Read(home.ServersFile) != whole+"{" {
		w.fail("a broken file was written")
	}
	w.Write(home.ServersFile, whole)
	return nil
}

func (w *walk) saveStaleDraft() []string {
	id := w.someUpstream()
	draft := w.draft("Upstreams.Draft", id)
	if draft == nil {
		return nil
	}
	w.command("", "upstreams", "set", id, "--no-test", "--description", w.fresh())
	if _, err := w.ask("Upstreams.Save", draft, true, false); err == nil {
		w.fail("a stale draft of %s was saved", id)
	}
	return []string{"upstream " + id}
}

// installBundle drops a new version on the window. Some ruin their data and do not start.
func (w *walk) installBundle() []string {
	version, launcher := w.fresh(), "#!/bin/sh\nexec "+strings.Join(w.serverLine("kit"), " ")+"\n"
	if w.core.home.Snapshot().Servers.Index("kit") >= 0 && w.oneIn(3) {
		launcher = "#!/bin/sh\necho ruined >notes.db\n"
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range map[string]string{"run": launcher, "manifest.json": harness.JSON(M{
		"name": "kit", "version": version, "server": M{"type": "binary", "mcp_config": M{"command": "run"}},
	})} {
		entry, err := writer.Create(name)
		w.must(err)
		fmt.Fprint(entry, content)
	}
	w.must(writer.Close())
	file := filepath.Join(w.User, "kit.mcpb")
	w.Write(file, archive.String())
	offer, err := w.ask("Registry.Open", "open", M{"file": file})
	w.must(err)
	w.click("Registry.Install", "install", M{
		"handle": offer.Get("handle").Int(), "way": "bundle", "id": offer.Get("id").Str,
		"confined": false, // the fixture lies outside the bundle
	})
	return []string{"upstream kit"}
}

func (w *walk) writeNotes() []string {
	if w.core.home.Snapshot().Servers.Index("kit") >= 0 {
		w.Write(w.notesFile(), w.fresh())
	}
	return []string{"notes"}
}
