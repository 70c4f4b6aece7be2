package pack

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/shell"
	"toolfunnel/tools"
)

// put writes one of the home's JSON files. Its comments, where old tokens linger, are gone by now.
func (p *packer) put(name string, value any) {
	p.files[name] = jsonFile(value)
}

func jsonFile(value any) file {
	return file{data: []byte(rawjson.Indent(rawjson.Marshal(value)) + "\n")}
}

func (p *packer) packSettings() {
	// HTTP goes off because the auth that guards it stays behind.
	settings := p.config[home.SettingsFile].Without("paused", "httpEnabled")
	p.put(home.SettingsFile,
		settings.With("serverName", rawjson.Quote(p.Name)).With("serverVersion", rawjson.Quote(p.Version)))
	if p.snapshot.Settings.Paused {
		p.warn("this home is paused, and the pack is not")
	}
}

func (p *packer) packTools() {
	register := p.config[home.RegisterFile]
	state := p.config[home.ToolStateFile]
	entries := rawjson.Items(register.Get("tools"))
	for i, entry := range p.snapshot.Register[:min(len(entries), len(p.snapshot.Register))] {
		if entry.Mode == tools.Reference || entry.Builtin() != "" {
			continue
		}
		needs := []string{entry.ScriptPath(p.home.Dir)}
		if entry.Invoke.Type == "shell" {
			needs = shellWords(entry.Invoke.Command)
			fields := rawjson.Members(entries[i])
			line := replaceFolder(portableProgram(entry.Invoke.Command), p.home.Dir, ".") // it runs in the home
			entries[i] = fields.With("invoke", fields.Object("invoke").With("command", rawjson.Quote(line)).Value()).Value()
		}
		if stays := p.firstThatStays(needs); stays != "" && p.snapshot.State.Dials[entry.ID].IsEnabled() {
			p.warn("the tool %s needs %s, which does not travel: copy it into %s", entry.ID, stays, tools.ScriptsDir)
		}
	}
	p.put(home.RegisterFile, register.With("tools", rawjson.Array(entries...)))
	p.put(home.ToolStateFile, state)
}

func (p *packer) packHooks() {
	set := p.snapshot.Hooks
	manifest := p.config[home.ManifestFile]
	state := p.config[p.snapshot.HookStateFile()]
	entries := rawjson.Items(manifest.Get("hooks"))
	portable := func(text string) string {
		return replaceFolder(replaceFolder(text, set.Dir, hooks.DirToken), p.home.Dir, hooks.DirToken+"/..")
	}
	for i, hook := range set.Hooks[:min(len(entries), len(set.Hooks))] {
		// A derived id would change with the command, and lose its switch.
		fields := rawjson.Members(entries[i]).With("id", rawjson.Quote(hook.ID))
		if filepath.IsAbs(hook.Cwd) { // the project of an imported hook is the recipient's own
			fields = fields.With("cwd", rawjson.Quote("${CLAUDE_PROJECT_DIR}"))
		}
		needs := shellWords(hook.Command)
		if hook.Args != nil {
			needs = append([]string{hook.Command}, hook.Args...)
			args := make([]string, len(hook.Args))
			for at, arg := range hook.Args {
				args[at] = portable(arg)
			}
			fields = fields.With("args", rawjson.Marshal(args)).With("command", rawjson.Quote(portable(bareName(hook.Command))))
		} else if hook.Command != "" {
			fields = fields.With("command", rawjson.Quote(portable(portableProgram(hook.Command))))
		}
		entries[i] = fields.Value()
		if !hook.Enabled {
			continue
		}
		if err := hook.Problem(); err != nil {
			p.refuse("the hook %s is faulty: %v", hook.ID, err)
		} else if stays := p.firstThatStays(needs); stays != "" {
			p.refuse("the hook %s needs %s, which does not travel: copy it into hooks/scripts and name it by %s, "+
				"or switch the hook off", hook.ID, stays, hooks.DirToken)
		} else if !hook.IsRule() {
			p.checkHookFiles(hook, needs)
		}
	}
	p.put(home.ManifestFile, manifest.Without("hooksDir").With("hooks", rawjson.Array(entries...)))
	p.put(hookStateFile, state)
}

// checkHookFiles looks in a hook's own scripts for files that will not be there.
// A guard that misses its block list may well allow everything.
func (p *packer) checkHookFiles(hook *hooks.Hook, words []string) {
	for _, word := range words {
		script := p.resolve(word)
		if !p.sources[script] {
			continue
		}
		text, err := os.ReadFile(script)
		if err != nil {
			continue // a folder
		}
		if bytes.Contains(text, []byte(p.home.Dir)) || bytes.Contains(text, []byte(p.snapshot.Hooks.Dir)) {
			p.refuse("the script of the hook %s names this home's own path: have it read HOOKS_DIR or TOOLFUNNEL_HOME", hook.ID)
		}
		for _, line := range p.leftOut {
			name, why, _ := strings.Cut(line, " (")
			mentioned := regexp.MustCompile(`["'/\\\s]` + regexp.QuoteMeta(path.Base(name)) + `(?:["'/\\\s)]|$)`)
			if strings.HasPrefix(name, "hooks/") && why != "a log)" && why != "a cache)" && mentioned.Match(text) {
				p.refuse("the script of the hook %s uses %s, which does not travel: make it a plain file, rename it, "+
					"or switch the hook off", hook.ID, line)
			}
		}
	}
}

// firstThatStays returns the first of a command's words that names a file here which the recipient will lack.
func (p *packer) firstThatStays(words []string) string {
	for i, word := range words {
		if _, value, isFlag := strings.Cut(word, "="); isFlag && !filepath.IsAbs(word) {
			word = value
		}
		source := p.resolve(word)
		info, err := os.Stat(source)
		switch {
		case err != nil || p.sources[source] || isSystemPath(source) || i == 0 && bareName(word) != word:
		case info.IsDir() && !strings.ContainsAny(word, `/\`): // a plain word that happens to name a folder of the home
		case whyPrivate(filepath.ToSlash(source), info.IsDir()) != "a log":
			return word
		}
	}
	return ""
}

// resolve gives the real path that a word would name, in a command that runs in the home.
func (p *packer) resolve(word string) string {
	userHome, err := os.UserHomeDir()
	places := map[string]string{
		"HOOKS_DIR": p.snapshot.Hooks.Dir, "TOOLFUNNEL_HOME": p.home.Dir, "CLAUDE_PROJECT_DIR": p.home.Dir,
	}
	if err == nil {
		places["HOME"] = userHome
		places["USERPROFILE"] = userHome
	}
	for name, place := range places {
		word = strings.NewReplacer("${"+name+"}", place, "$"+name, place, "%"+name+"%", place).Replace(word)
	}
	return paths.Real(p.home.Path(paths.ExpandTilde(word)))
}

// shellWords gives the words of a line that may name a file which it reads.
func shellWords(line string) (texts []string) {
	words, _ := shell.ScanTyped(line) // the shell will complain of an open quote
	for i, word := range words {
		isWritten := i > 0 && words[i-1].Operator && words[i-1].Text[0] == '>'
		if inner, found := strings.CutPrefix(word.Text, "$("); found {
			texts = append(texts, shellWords(inner)...)
		} else if !word.Operator && !isWritten && word.Text != "" {
			texts = append(texts, word.Text)
		}
	}
	return texts
}
