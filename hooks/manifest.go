// Package hooks is the policy engine: command hooks in Claude Code's protocol,
// and rules that run in-process.
package hooks

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"toolfunnel/internal/lazy"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/secrets"
)

// The events on which a hook can fire.
const (
	PreToolUse         = "PreToolUse"
	PostToolUse        = "PostToolUse"
	PostToolUseFailure = "PostToolUseFailure"
	SessionStart       = "SessionStart"
	SessionEnd         = "SessionEnd"
	UserPromptSubmit   = "UserPromptSubmit"
	Stop               = "Stop"
	PreCompact         = "PreCompact"
)

// Events lists every event. The first three concern a tool.
var Events = []string{
	PreToolUse, PostToolUse, PostToolUseFailure, SessionStart, SessionEnd, UserPromptSubmit, Stop, PreCompact,
}

// ClaudeCode is the value of Spec.Names for a hook written for Claude Code.
const ClaudeCode = "claude-code"

// ProtectHome is the id of the rule that guards the config home. No answer lifts it for more than one call.
const ProtectHome = "pre-tool-use/protect-home"

// Original is the value of Spec.Names for a matcher on mcp__UPSTREAM__TOOL in which the tool keeps
// its own name. Claude Code's spelling cannot tell apart names that are not in ASCII.
const Original = "original"

// Spec is one entry of the manifest.
type Spec struct {
	ID      string `json:"id,omitzero"`
	Event   string `json:"event"`
	Matcher string `json:"matcher,omitzero"`
	Names   string `json:"names,omitzero"` // "", ClaudeCode or Original
	If      string `json:"if,omitzero"`    // a Claude Code permission rule that narrows Matcher
	Type    string `json:"type,omitzero"`  // "command", the default, or "rule"

	Client  string `json:"client,omitzero"`  // if set, the hook is only for this client, such as claude-code
	Project string `json:"project,omitzero"` // if set, it is only for clients that work in this folder or below
	// ClientTools makes the hook concern a client's own shell, editor and fetches too, where they are guarded.
	ClientTools bool `json:"clientTools,omitzero"`

	Command   string   `json:"command,omitzero"`
	Args      []string `json:"args,omitzero"`      // if present, Command is a program and no shell is used
	Cwd       string   `json:"cwd,omitzero"`       // the home, if empty
	Script    string   `json:"script,omitzero"`    // the file to edit, relative to the hooks folder
	Timeout   float64  `json:"timeout,omitzero"`   // seconds; 60 by default
	OnFailure string   `json:"onFailure,omitzero"` // "allow" or "block"

	Env map[string]string `json:"env,omitempty"` // further variables for the command

	When     string `json:"when,omitzero"`
	Decision string `json:"decision,omitzero"` // "deny" or "ask"; after a call, Redact
	Reason   string `json:"reason,omitzero"`

	Except      []string `json:"except,omitzero"`
	Enabled     bool     `json:"enabled"`
	Description string   `json:"description,omitzero"`
}

// IsRule reports whether the hook runs in-process.
func (s Spec) IsRule() bool { return s.Type == "rule" }

// UsesClaudeNames reports whether the hook sees and matches tools as Claude Code names them.
func (s Spec) UsesClaudeNames() bool {
	return s.Names == ClaudeCode || strings.Contains(s.Matcher, "mcp__")
}

// IsLifecycle reports whether event is a known one that concerns no tool.
func IsLifecycle(event string) bool { return slices.Contains(Events[3:], event) }

// DerivedID is the id of a hook that has none. It lasts while the hook does the same thing.
func (s Spec) DerivedID() string {
	parts := append([]string{s.Matcher, s.If, s.Command, s.When}, s.Args...)
	if s.Client != "" || s.Project != "" {
		parts = append(parts, s.Client, s.Project)
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%s/%x", IDPrefix(s.Event), sum[:4])
}

// IDPrefix is the customary first part of a hook's id: "pre-tool-use" for PreToolUse.
func IDPrefix(event string) string {
	return strings.ToLower(innerCapital().ReplaceAllString(event, "-$0"))
}

var innerCapital = lazy.Regexp(`\B[A-Z]`)

// Hook is a Spec made ready to run. Its matcher and rule are compiled on first use.
type Hook struct {
	Spec

	unreadable  error
	lacksSwitch bool // neither the manifest nor the state says whether it is on
	matcher     func() (*matcher, error)
	rule        func() (*rule, error)
}

// New prepares spec.
func New(spec Spec) *Hook {
	if spec.ID == "" {
		spec.ID = spec.DerivedID()
	}
	return &Hook{
		Spec:    spec,
		matcher: sync.OnceValues(func() (*matcher, error) { return compileMatcher(spec) }),
		rule:    sync.OnceValues(func() (*rule, error) { return compileRule(spec.When) }),
	}
}

// Problem says why the hook cannot work as it is written, or is nil.
func (h *Hook) Problem() error {
	_, matcherErr := h.matcher()
	switch {
	case h.unreadable != nil:
		return h.unreadable
	case !slices.Contains(Events, h.Event):
		return problem.InField("event", "event %q is unknown", h.Event).WithCure("use one of %s", strings.Join(Events, ", "))
	case matcherErr != nil && (!IsLifecycle(h.Event) || h.UsesClaudeNames()):
		return matcherErr
	case h.Names != "" && h.Names != ClaudeCode && h.Names != Original:
		return problem.InField("names", "names %q is unknown", h.Names).WithCure("use %q, or leave it out", ClaudeCode)
	case h.OnFailure != "" && h.OnFailure != "allow" && h.OnFailure != "block":
		return problem.InField("onFailure", "onFailure %q is unknown", h.OnFailure).WithCure(`use "allow" or "block"`)
	case h.Project != "" && !h.hasWholeProject():
		return problem.InField("project", "project %q is not a whole path", h.Project).WithCure("start it with / or ~")
	case h.IsRule():
		return h.ruleProblem()
	case strings.TrimSpace(h.Command) == "":
		return problem.InField("command", "command is missing").WithCure(`give one, or make this "type": "rule"`)
	}
	return nil
}

func (h *Hook) ruleProblem() error {
	switch {
	case h.Event == PostToolUse && h.Decision == Redact:
	case h.Event != PreToolUse:
		return problem.InField("event", "event must be %s for a rule, unless its decision is %q", PreToolUse, Redact)
	case h.Decision != string(Deny) && h.Decision != string(Ask):
		return problem.InField("decision", "decision %q is unknown", h.Decision).WithCure(`use "deny" or "ask"`)
	}
	_, err := h.rule()
	return err
}

// Manifest is hooks.manifest.json.
type Manifest struct {
	Dir   string // hooksDir, which counts only if it is absolute
	Specs []Spec

	unreadable  map[int]error
	lacksSwitch map[int]bool
}

// ParseManifest reads plain JSON. An entry with a field of the wrong type
// becomes a broken hook, and leaves the others alone.
func ParseManifest(data []byte) (Manifest, error) {
	var file struct {
		Dir   string           `json:"hooksDir"`
		Hooks *[]rawjson.Value `json:"hooks"`
	}
	if err := rawjson.Unmarshal(data, &file); err != nil {
		return Manifest{}, err
	}
	if file.Hooks == nil {
		return Manifest{}, errors.New(`"hooks" is missing: write "hooks": [] to allow every call`)
	}
	manifest := Manifest{file.Dir, make([]Spec, len(*file.Hooks)), map[int]error{}, map[int]bool{}}
	taken := map[string]int{}
	for i, raw := range *file.Hooks {
		spec := &manifest.Specs[i]
		entry := rawjson.Members(raw)
		manifest.lacksSwitch[i] = entry.Get("enabled") == nil
		if err := readSpec(raw, spec); err != nil {
			*spec = salvageSpec(entry)
			manifest.unreadable[i] = err
		}
		spec.When = upgraded(spec.When)
		if spec.ID == "" {
			spec.ID = spec.DerivedID()
			taken[spec.ID]++
			if taken[spec.ID] > 1 {
				spec.ID += fmt.Sprint("-", taken[spec.ID])
			}
		}
	}
	return manifest, nil
}

// upgraded replaces the regular expression with which homes of version 1 were given deny-dangerous-shell.
// A condition that anybody has edited stays as it is.
func upgraded(when string) string {
	if sum := sha256.Sum256([]byte(when)); fmt.Sprintf("%x", sum[:8]) == "79ba23557512ccf5" {
		return `harm in ["delete", "device", "download"]`
	}
	return when
}

func readSpec(raw rawjson.Value, spec *Spec) error {
	if raw.Kind() != '{' {
		return &rawjson.TypeError{Path: "a hook", Want: "an object"}
	}
	return cmp.Or(rawjson.Unmarshal(raw, spec), rawjson.RefuseNull(rawjson.Members(raw), "enabled", "names", "args"))
}

// salvageSpec keeps enough of an unreadable entry to tell which calls it might guard.
func salvageSpec(entry rawjson.Object) Spec {
	spec := Spec{
		ID: entry.Text("id"), Event: entry.Text("event"), Matcher: entry.Text("matcher"), Names: entry.Text("names"),
		Client: entry.Text("client"), Project: entry.Text("project"), ClientTools: entry.IsTrue("clientTools"),
		Enabled: entry == nil || entry.Get("enabled") != nil && entry.Get("enabled").Kind() != 'f',
	}
	if names := entry.Get("names"); names != nil && names.Kind() != '"' {
		spec.Matcher = "" // there is no telling how to read it
	}
	// Without its id there is no telling what the state file says of it.
	if id := entry.Get("id"); id != nil && id.Kind() != '"' {
		spec.Enabled = true
	}
	return spec
}

// State is hooks.state.json: switches by id, which beat the manifest's.
type State map[string]rawjson.Value

// ParseState reads plain JSON, flat or wrapped in "enabled".
func ParseState(data []byte) (State, error) {
	switches := rawjson.Members(data)
	if wrapped := switches.Get("enabled"); wrapped != nil && wrapped.Kind() != '{' {
		return nil, &rawjson.TypeError{Path: "enabled", Want: "an object"}
	}
	state := State{}
	for _, m := range append(switches.Object("enabled"), switches...) {
		state[m.Name] = m.Value
	}
	return state, nil
}

// Set is the hooks of one home, in order. It is immutable.
type Set struct {
	Hooks []*Hook
	Home  string
	Dir   string // what ${HOOKS_DIR} stands for

	// outsideHome is what belongs to the home and lies elsewhere: the keys of its secrets, and perhaps its hooks.
	outsideHome []string
	plans       sync.Map // planKey to *plan
}

// NewSet lays state over the manifest. A switch that is neither true nor false breaks its hook.
func NewSet(manifest Manifest, state State, home, dir string) *Set {
	set := &Set{Home: home, Dir: dir}
	set.outsideHome = slices.DeleteFunc([]string{dir, secrets.KeyDir()}, func(folder string) bool {
		return paths.Within(home, folder)
	})
	for i, spec := range manifest.Specs {
		position, isSwitched := state[spec.ID]
		if isSwitched {
			spec.Enabled = position.Kind() != 'f'
		}
		hook := New(spec)
		hook.unreadable = manifest.unreadable[i]
		hook.lacksSwitch = !isSwitched && manifest.lacksSwitch[i]
		if spec.Enabled && isSwitched && position.Kind() != 't' {
			hook.unreadable = problem.InField("enabled", "its switch in hooks.state.json must be true or false")
		}
		set.Hooks = append(set.Hooks, hook)
	}
	return set
}

// Index returns the place in the manifest of the hook with the given id, or -1.
func (s *Set) Index(id string) int {
	return slices.IndexFunc(s.Hooks, func(h *Hook) bool { return h.ID == id })
}
