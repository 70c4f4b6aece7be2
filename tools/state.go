package tools

import (
	"cmp"

	"toolfunnel/internal/rawjson"
)

// WrapKey is the one key of the state file that names no tool.
const WrapKey = "passthrough"

// Dials are the switches on one tool. Nil means the default.
type Dials struct {
	Enabled *bool `json:"enabled,omitzero"`
	Hot     *bool `json:"hot,omitzero"`    // listed to the client, and callable directly
	Hidden  *bool `json:"hidden,omitzero"` // left out of the lists that people see
	// ReadOnly corrects the tool's own readOnlyHint.
	ReadOnly *bool `json:"readOnly,omitzero"`
}

// State is tools.state.json.
type State struct {
	Dials   map[string]Dials // by a local tool's id or an upstream tool's surfaced name
	Wrapped string           // the upstream that the whole home stands in for, or ""
}

// ParseState reads plain JSON. A dial of the wrong type is an error, since a guess could switch a tool on.
func ParseState(data []byte) (State, error) {
	var file struct {
		Wrapped string           `json:"passthrough"`
		Dials   map[string]Dials `json:",embed"`
	}
	err := rawjson.Unmarshal(data, &file)
	for _, tool := range rawjson.Members(data).Without(WrapKey) {
		dials := rawjson.Members(tool.Value)
		err = cmp.Or(err, rawjson.RefuseNull(rawjson.Object{tool}, tool.Name),
			rawjson.RefuseNull(dials, "enabled", "readOnly"))
	}
	return State{Dials: file.Dials, Wrapped: file.Wrapped}, err
}

// DialsFor returns what an action such as "unhot" sets, and whether it is one.
func DialsFor(action string) (dials Dials, known bool) {
	switch action {
	case "enable", "disable":
		dials.Enabled = new(action == "enable")
	case "hot", "unhot":
		dials.Hot = new(action == "hot")
	case "hide", "unhide":
		dials.Hidden = new(action == "hide")
	}
	return dials, dials != Dials{}
}

// IsEnabled is true by default.
func (d Dials) IsEnabled() bool { return d.Enabled == nil || *d.Enabled }

// IsHot is false by default, except for a meta-tool.
func (d Dials) IsHot(byDefault bool) bool { return d.Hot == nil && byDefault || d.Hot != nil && *d.Hot }

// IsHidden is false by default.
func (d Dials) IsHidden() bool { return d.Hidden != nil && *d.Hidden }
