// Package tools is the user's own tools: the register that lists them, the
// dials on every tool, and the running of scripts.
package tools

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// ScriptsDir is where tool scripts live, within the home.
const ScriptsDir = "tools/scripts"

// The modes of an Entry.
const (
	Gateway   = "gateway"   // we run it
	Reference = "reference" // we only hand the model its instructions
)

// Code is the Invoke.Type of a JavaScript program that calls other tools. The gateway runs it itself.
const Code = "code"

// Entry is one tool in tools.register.json.
type Entry struct {
	ID           string         `json:"id"`
	Name         string         `json:"name"`
	Summary      string         `json:"summary,omitzero"`
	Category     string         `json:"category,omitzero"`
	Instructions string         `json:"instructions,omitzero"`
	InputSchema  rawjson.Value  `json:"inputSchema,omitzero"`
	Annotations  rawjson.Object `json:"annotations,omitzero"` // as in MCP; rules read them
	Mode         string         `json:"mode,omitzero"`
	Invoke       Invoke         `json:"invoke,omitzero"`
	Timeout      float64        `json:"timeout,omitzero"` // seconds; 120 by default

	// Problem is why an entry found on disk cannot run.
	Problem error `json:"-"`
}

// Invoke says how a tool runs.
type Invoke struct {
	Type    string `json:"type"`             // "script", "code", "shell" or "builtin"
	Path    string `json:"path,omitzero"`    // of a script; only its last element counts
	Command string `json:"command,omitzero"` // for the shell
	Name    string `json:"name,omitzero"`    // of a built-in
}

// Management lists the built-ins that configure the gateway.
var Management = []string{
	"tf_tool_add", "tf_tool_set", "tf_mcp_add", "tf_mcp_set", "tf_wrap", "tf_hook_add", "tf_hook_set", "tf_list",
	"tf_log", "tf_pack",
}

// Builtin names the Go function that runs the tool, or is "". The Node version
// shipped its own tools as scripts, and their entries resolve to ours.
func (e *Entry) Builtin() string {
	switch e.Invoke.Type {
	case "builtin":
		return e.Invoke.Name
	case "script":
		stem, isJS := strings.CutSuffix(e.ScriptName(), ".js")
		if name := strings.ReplaceAll(stem, "-", "_"); isJS && strings.HasPrefix(stem, "tf-") &&
			slices.Contains(Management, name) {
			return name
		}
		if demo := FindDemo(stem); isJS && demo != nil && e.ID == demo.ID && e.Name == demo.Name {
			return stem
		}
	}
	return ""
}

// HasFile reports whether the tool is kept in a file in ScriptsDir.
func (e *Entry) HasFile() bool { return e.Invoke.Type == "script" || e.Invoke.Type == Code }

// TimeLimit is the entry's timeout, or else the usual one for its kind.
func (e *Entry) TimeLimit(usual time.Duration) time.Duration {
	if e.Timeout <= 0 {
		return usual
	}
	return time.Duration(min(e.Timeout, 1e6) * float64(time.Second))
}

// ScriptName is the name of the tool's file in ScriptsDir.
func (e *Entry) ScriptName() string { return path.Base(strings.ReplaceAll(e.Invoke.Path, `\`, "/")) }

// ScriptPath is the tool's file in the given home.
func (e *Entry) ScriptPath(home string) string {
	return filepath.Join(home, ScriptsDir, e.ScriptName())
}

// Validate says what is wrong with the entry, or returns nil.
func (e *Entry) Validate() error {
	switch {
	case strings.TrimSpace(e.ID) == "":
		return problem.InField("id", "id is missing")
	case strings.TrimSpace(e.Name) == "":
		return problem.InField("name", "name is missing")
	case !rawjson.IsNull(e.InputSchema) && e.InputSchema.Kind() != '{':
		return problem.InField("inputSchema", "inputSchema must be an object")
	case e.Mode == Reference:
		return nil
	case e.Mode != "" && e.Mode != Gateway:
		return problem.InField("mode", "mode %q is unknown: use %q or %q", e.Mode, Gateway, Reference)
	}
	switch e.Invoke.Type {
	case "script", Code:
		if name := e.ScriptName(); !filepath.IsLocal(name) || name == "." {
			return problem.InField("invoke.path", `invoke.path must name a file, like "scripts/report.py"`)
		}
	case "shell":
		if strings.TrimSpace(e.Invoke.Command) == "" {
			return problem.InField("invoke.command", "invoke.command is missing")
		}
	case "builtin":
		if FindDemo(e.Invoke.Name) == nil && !slices.Contains(Management, e.Invoke.Name) {
			return problem.InField("invoke.name", "invoke.name %q is not a built-in", e.Invoke.Name)
		}
	default:
		return problem.InField("invoke.type", `invoke.type must be "script", "code" or "shell", unless mode is "reference"`)
	}
	return nil
}

// Register is the entries of tools.register.json, in order.
type Register []*Entry

// ParseRegister reads plain JSON. A faulty entry gets a Problem, and leaves the others alone.
func ParseRegister(data []byte) (Register, error) {
	var file struct {
		Tools []rawjson.Value `json:"tools"`
	}
	if err := rawjson.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	register := make(Register, len(file.Tools))
	first := map[string]*Entry{}
	for i, raw := range file.Tools {
		entry := new(Entry)
		entry.Problem = cmp.Or(rawjson.UnmarshalFields(raw, entry), entry.Validate())
		if other := first[entry.ID]; other != nil && entry.ID != "" {
			entry.Problem = fmt.Errorf("two entries have the id %q: rename or remove one", entry.ID)
			other.Problem = entry.Problem
		}
		register[i] = entry
		first[entry.ID] = entry
	}
	return register, nil
}

// Index returns the place of the entry with the given id, or -1.
func (r Register) Index(id string) int {
	return slices.IndexFunc(r, func(e *Entry) bool { return e.ID == id })
}
