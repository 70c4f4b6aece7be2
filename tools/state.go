package tools

import "toolfunnel/internal/rawjson"

// WrapKey is the one key of the state file that names no tool.
const WrapKey = "passthrough"

// Dials are the switches on one tool. Nil means the default.
type Dials struct {
	Enabled *bool `json:"enabled,omitzero"`
	Hot     *bool `json:"hot,omitzero"`    // listed to the client, and callable directly
	Hidden  *bool `json:"hidden,omitzero"` // left out of the lists that people see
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
	return State{Dials: file.Dials, Wrapped: file.Wrapped}, err
}
