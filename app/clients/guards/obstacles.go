package guards

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
	"toolfunnel/hooks"
)

// GuardName is what our own guard is called where a client's hooks have names.
const GuardName = "toolfunnel-guard"

// An Obstacle is a setting that keeps a client from running our own guard.
type Obstacle struct{ Cause, Cure string }

// GuardObstacles looks for them in the client's own file, in the one with the hook, and in project
// and the others that the client remembers.
func (r *Reader) GuardObstacles(path, hookPath, project string) (all []Obstacle) {
	reader := r.on(Server{Path: path})
	switchedOff := func(key string, off gjson.Type) func(string, gjson.Result) {
		return func(source string, settings gjson.Result) {
			if settings.Get(key).Type == off {
				all = append(all, Obstacle{fmt.Sprintf("%s in %s switches hooks off", key, source), "take that setting out"})
			}
		}
	}
	var check func(string, gjson.Result)
	projectFile := r.Client.ProjectFiles[0]
	switch r.Client.ID {
	case "claude-code":
		check = switchedOff("disableAllHooks", gjson.True)
		projectFile = ".claude/settings*.json"
		reader.each("", hookPath, check)
		reader.claudePolicies(check)
		reader.claudePolicies(switchedOff("allowManagedHooksOnly", gjson.True))
	case "codex":
		check = switchedOff("features.hooks", gjson.False)
		if !reader.codexTrustsGuard(hookPath) {
			all = append(all, Obstacle{"Codex has not been told to trust it", "type /hooks there, and trust it"})
		}
	case "gemini-cli":
		check = switchedOff("hooksConfig.enabled", gjson.False)
		if slices.Contains(entry.Texts(reader.config.Get("hooksConfig.disabled")), GuardName) {
			all = append(all, Obstacle{"it is switched off in Gemini CLI", "type /hooks enable " + GuardName + " there"})
		}
	default:
		return nil
	}
	check(path, reader.config)
	for _, folder := range r.Projects(path, project) {
		reader.each(folder, projectFile, check)
	}
	return all
}

// codexTrustsGuard goes by the hook's place. Only Codex can tell whether what it trusted there has changed since.
func (r *serverReader) codexTrustsGuard(hookPath string) (trusts bool) {
	r.each("", hookPath, func(_ string, file gjson.Result) {
		for g, group := range file.Get("hooks." + hooks.PreToolUse).Array() {
			if i := slices.IndexFunc(entry.Texts(group.Get("hooks.#.command")), hooks.IsGuard); i >= 0 {
				state := r.config.Get("hooks.state." + gjson.Escape(fmt.Sprintf("%s:pre_tool_use:%d:%d", hookPath, g, i)))
				trusts = state.Get("trusted_hash").Exists() && state.Get("enabled").Type != gjson.False
			}
		}
	})
	return trusts
}
