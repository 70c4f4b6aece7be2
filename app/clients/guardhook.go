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
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/shell"
)

// This file has the guard's entry in each client's settings.

// guardLimit is how long a client waits for the guard, which gives up before that.
const guardLimit = gate.MaxWait + time.Minute

// A guardHook is where and how one client runs the guard.
type guardHook struct {
	file  string // beside the client's own file, or with "" that one
	event string // "" for a plugin
	// handler has the fields beside the command. With blocks, it can have the client deny if the hook breaks.
	handler rawjson.Object
	blocks  bool
	note    string
}

func guardHookOf(c *catalog.Client) (hook guardHook, exists bool) {
	inSeconds := rawjson.Of("timeout", guardLimit.Seconds())
	switch c.ID {
	case "claude-code":
		return guardHook{file: "settings.json", event: hooks.PreToolUse, handler: inSeconds, blocks: true}, true
	case "codex":
		return guardHook{
			file: "hooks.json", event: hooks.PreToolUse, handler: inSeconds, blocks: true,
			note: "Codex skips a new or changed hook until you trust it: type /hooks there.",
		}, true
	case "gemini-cli":
		return guardHook{
			event: "BeforeTool", handler: rawjson.Of("name", guards.GuardName, "timeout", guardLimit.Milliseconds()),
			note: "Gemini CLI runs hooks only in the folders that you trust there.",
		}, true
	case "opencode":
		return guardHook{file: "plugins/" + guards.GuardName + ".js"}, true
	}
	return guardHook{}, false
}

// guardPath is the file that holds the guard of c, or would.
func (m *Manager) guardPath(c *catalog.Client, hook guardHook) string {
	if c.ID == "claude-code" { // which keeps its servers apart from the rest
		return m.claudeSettings()
	}
	files, _ := m.UserFiles(c)
	if hook.file == "" {
		return files[0]
	}
	return filepath.Join(filepath.Dir(files[0]), hook.file)
}

// hooksForm is c as its file of hooks is read. If that has another syntax than its own, the ledger keeps it apart.
func hooksForm(c *catalog.Client) *catalog.Client {
	if c.Layout.Syntax == serverlist.JSON {
		return c
	}
	return &catalog.Client{ID: c.ID + "-hooks", Name: c.Name, Advice: c.Advice, Layout: catalog.Other.Layout}
}

//go:embed guardplugin.js
var guardPlugin string

const pluginLaunch = "const launch = "

// guardLaunch reads how c starts the guard.
func (m *Manager) guardLaunch(c *catalog.Client) (l entry.Launch, isGuarded bool) {
	hook, exists := guardHookOf(c)
	if !exists {
		return l, false
	}
	var words []string
	if path := m.guardPath(c, hook); hook.event == "" {
		text, _ := os.ReadFile(path) // without it there is no guard
		_, rest, _ := strings.Cut(string(text), pluginLaunch)
		list, _, _ := strings.Cut(rest, ";\n")
		words = entry.Texts(gjson.Parse(list))
	} else if file, err := edit.Read(hooksForm(c), path); err == nil {
		scanned, _ := shell.Scan(file.GuardLine(hook.event)) // what it can read will do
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

// putGuard has c start the guard with l.
func (m *Manager) putGuard(ctx context.Context, c *catalog.Client, l entry.Launch, dryRun bool, result *Result) {
	hook, _ := guardHookOf(c)
	path, before := m.guardPath(c, hook), len(result.Changes)
	if hook.event == "" {
		words := rawjson.Marshal(append([]string{l.Command}, l.Args...))
		m.putPlugin(c, path, strings.Replace(guardPlugin, pluginLaunch+"[]", pluginLaunch+string(words), 1), dryRun, result)
	} else {
		m.rewrite(ctx, hooksForm(c), path, dryRun, result, func(file *edit.File) error {
			handler, err := m.guardHandler(c, hook, l)
			if err != nil {
				return err
			}
			return file.PutGuard(hook.event, handler)
		})
	}
	isChanged := len(result.Changes) > before
	if isChanged && hook.note != "" {
		result.note("%s", hook.note)
	}
	if !dryRun && result.Error == "" && (isChanged || !m.firings(c).AreKept()) {
		result.fail(m.firings(c).Start())
	}
}

// guardHandler lets calls run once our program is gone, since nothing could then take the hook out.
func (m *Manager) guardHandler(c *catalog.Client, hook guardHook, l entry.Launch) (rawjson.Object, error) {
	withLine := func(line string) rawjson.Object {
		return append(rawjson.Of("type", "command", "command", line), hook.handler...)
	}
	if m.OS == "windows" { // where the shell may be any of three, which agree only on plain words
		l, err := withShortPaths(c, l)
		return withLine(strings.ReplaceAll(l.Command+" "+strings.Join(l.Args, " "), `\`, "/")), err
	}
	program := m.quote(l.Command)
	handler := withLine("test ! -x " + program + " || exec " + program + " " + shell.Join(l.Args))
	if hook.blocks {
		handler = handler.With("onFailure", rawjson.Quote("block"))
	}
	return handler, nil
}

// dropGuard takes the guard out of every file of c that has it.
func (m *Manager) dropGuard(ctx context.Context, c *catalog.Client, dryRun bool, result *Result) {
	hook, exists := guardHookOf(c)
	if !exists {
		return
	}
	if path := m.guardPath(c, hook); hook.event == "" {
		m.putPlugin(c, path, "", dryRun, result)
	} else {
		book, _ := m.Ledger() // an edit would name its fault
		for _, path := range entry.Union([]string{path}, book.FilesOf(hooksForm(c))) {
			// A file that has never had the guard may be broken, and is none of our business.
			if text, _ := os.ReadFile(path); hooks.IsGuard(string(text)) || book[path].HasGuard() {
				m.rewrite(ctx, hooksForm(c), path, dryRun, result, func(file *edit.File) error {
					defer file.RemoveIfEmpty()
					return file.DropGuard(hook.event)
				})
			}
		}
	}
	if !dryRun && result.Error == "" {
		result.fail(m.firings(c).End())
	}
}

func (m *Manager) putPlugin(c *catalog.Client, path, text string, dryRun bool, result *Result) {
	change, err := edit.PutOwnFile(path, text, dryRun)
	result.fail(err)
	result.add(c, change)
}
