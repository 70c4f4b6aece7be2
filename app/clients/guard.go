package clients

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/shell"
)

const confirmIrreversible = "pre-tool-use/confirm-irreversible"

// guardLimit is how long a client waits for the guard, which gives up before that.
const guardLimit = gate.MaxWait + time.Minute

// A guardHook is where and how one client runs the guard.
type guardHook struct {
	file  string        // beside the client's own file, or with "" that one
	event string        // "" for a plugin
	unit  time.Duration // of the hook's "timeout"
	name  string        // where hooks have names
	// blocks says that the hook can have the client deny the call if it breaks.
	blocks bool
	note   string
}

var guardHooks = map[string]guardHook{
	"claude-code": {event: hooks.PreToolUse, unit: time.Second, blocks: true},
	"codex": {
		file: "hooks.json", event: hooks.PreToolUse, unit: time.Second, blocks: true,
		note: "Codex skips a new or changed hook until you trust it: type /hooks there.",
	},
	"gemini-cli": {
		event: "BeforeTool", unit: time.Millisecond, name: guards.GuardName,
		note: "Gemini CLI runs hooks only in the folders that you trust there.",
	},
	"opencode": {file: "plugins/" + guards.GuardName + ".js"},
}

//go:embed guardplugin.js
var guardPlugin string

const pluginLaunch = "const launch = "

// Guard has the clients named run the guard before each of their own calls. With no ids, it takes all
// that are installed and can.
func (m *Manager) Guard(ctx context.Context, ids []string, options Options) ([]Result, error) {
	return m.change(ctx, ids, options, (*job).guard, keepGuardable(ids), prepare)
}

// Unguard takes the guard out again. The rules stay as they are.
func (m *Manager) Unguard(ctx context.Context, ids []string, options Options) ([]Result, error) {
	return m.change(ctx, ids, options, (*job).dropGuard, keepGuardable(ids))
}

// keepGuardable leaves out the clients that cannot run the guard, and refuses one that has been named.
func keepGuardable(named []string) check {
	return func(b *batch) error {
		for _, j := range b.jobs {
			if !j.canGuard() && len(named) > 0 {
				return problem.New(problem.Invalid, "there is no guard for %s", j.Name).
					WithCure("name claude-code, codex, gemini-cli or opencode")
			}
		}
		b.jobs = only(b.jobs, (*job).canGuard)
		return nil
	}
}

func (c client) canGuard() bool { return guardHooks[c.ID] != guardHook{} }

func (c client) firings() home.Firings { return home.FiringsOf(c.Home, c.ID) }

// guardPath is the file that holds the guard, or would.
func (c client) guardPath() string {
	switch file := guardHooks[c.ID].file; {
	case c.ID == "claude-code": // which keeps its servers apart from the rest
		return c.claudeSettings()
	case file != "":
		return filepath.Join(filepath.Dir(c.userFile()), file)
	}
	return c.userFile()
}

// hooksForm is c as its file of hooks is read. If that has another syntax than its own, the ledger keeps it apart.
func (c client) hooksForm() client {
	if c.Layout.Syntax != serverlist.JSON {
		c.Client = &catalog.Client{ID: c.ID + "-hooks", Name: c.Name, Advice: c.Advice, Layout: catalog.Other.Layout}
	}
	return c
}

// guardLaunch reads how c starts the guard.
func (c client) guardLaunch() (l entry.Launch, isGuarded bool) {
	if !c.canGuard() {
		return l, false
	}
	var words []string
	if event := guardHooks[c.ID].event; event == "" {
		text, _ := os.ReadFile(c.guardPath()) // without it there is no guard
		_, rest, _ := strings.Cut(string(text), pluginLaunch)
		list, _, _ := strings.Cut(rest, ";\n")
		words = entry.Texts(gjson.Parse(list))
	} else if file, err := edit.Read(c.hooksForm().Client, c.guardPath()); err == nil {
		scanned, _ := shell.Scan(file.GuardLine(event)) // what it can read will do
		for _, word := range scanned {
			words = append(words, word.Text)
		}
	}
	at := slices.Index(words, "guard")
	if at < 1 {
		return l, false
	}
	return entry.Launch{Command: words[at-1], Args: words[at:]}, true
}

func (j *job) guard() {
	if err := j.snapshot().PolicyUnknown(); err != nil { // the client could then do nothing at all
		j.fail(err)
		return
	}
	_, wasGuarded := j.guardLaunch()
	args := []string{"guard", entry.ClientFlag, j.ID, entry.HomeFlag, j.Home}
	j.putGuard(j.client, entry.Launch{Command: j.stablePath(), Args: args})
	if j.hasFailed() || wasGuarded {
		return
	}
	if !isOn(j.snapshot(), confirmIrreversible) {
		j.fail(j.ops.EnableHook(j.ctx, confirmIrreversible, true))
		j.note("The rule confirm-irreversible comes on with the guard. It asks before a command that cannot be undone.")
	}
	if !isOn(j.snapshot(), hooks.ProtectHome) {
		j.note("Its tools can still change your policy unasked. To stop that: `toolfunnel hooks enable protect-home`.")
	}
	j.nameClient(j.client) // so that our entry is one session with the guard
}

// putGuard has c start the guard with l.
func (j *job) putGuard(c client, l entry.Launch) {
	hook, before := guardHooks[c.ID], len(j.result.Changes)
	if hook.event == "" {
		j.putPlugin(c, strings.Replace(guardPlugin, pluginLaunch+"[]", pluginLaunch+string(rawjson.Marshal(l.Words())), 1))
	} else if handler, err := c.guardHandler(hook, l); err != nil {
		j.fail(err)
	} else {
		j.rewrite(c.hooksForm(), c.guardPath(), func(file *edit.File) error { return file.PutGuard(hook.event, handler) })
	}
	isChanged := len(j.result.Changes) > before
	if isChanged && hook.note != "" {
		j.note("%s", hook.note)
	}
	if !j.options.DryRun && !j.hasFailed() && (isChanged || !c.firings().AreKept()) {
		j.fail(c.firings().Start())
	}
}

// guardHandler lets calls run once our program is gone, since nothing could then take the hook out.
func (c client) guardHandler(hook guardHook, l entry.Launch) (handler rawjson.Object, err error) {
	line := "test ! -x " + c.quote(l.Command) + " || exec " + shell.Join(l.Words())
	if c.OS == "windows" { // where the shell may be any of three, which agree only on plain words
		l, err = c.withShortPaths(l)
		line = strings.ReplaceAll(strings.Join(l.Words(), " "), `\`, "/")
	}
	handler = rawjson.Of("type", "command", "command", line)
	if hook.name != "" {
		handler = handler.With("name", rawjson.Quote(hook.name))
	}
	handler = handler.With("timeout", rawjson.Marshal(int64(guardLimit/hook.unit)))
	if hook.blocks && c.OS != "windows" {
		handler = handler.With("onFailure", rawjson.Quote("block"))
	}
	return handler, err
}

// dropGuard takes the guard out of every file of the client that has it.
func (j *job) dropGuard() {
	if !j.canGuard() {
		return
	}
	if event := guardHooks[j.ID].event; event == "" {
		j.putPlugin(j.client, "")
	} else {
		records := j.hooksForm().records()
		for _, path := range appendNew(records.Paths(), j.guardPath()) {
			// A file that has never had the guard may be broken, and is none of our business.
			if text, _ := os.ReadFile(path); hooks.IsGuard(string(text)) || records[path].HasGuard() {
				j.rewrite(j.hooksForm(), path, func(file *edit.File) error { return file.DropGuard(event) })
			}
		}
	}
	if !j.options.DryRun && !j.hasFailed() {
		j.fail(j.firings().End())
	}
}

func (j *job) putPlugin(c client, text string) {
	outcome, err := edit.PutOwnFile(c.guardPath(), text, j.options.DryRun)
	j.report(c, outcome, err)
}
