package home

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/sandbox"
)

// Sandbox is what a confined server may reach beside the system, its own code and a home folder of its own.
type Sandbox struct {
	Read    []string        `json:"read,omitempty"`
	Write   []string        `json:"write,omitempty"` // it may read these too
	Network sandbox.Network `json:"network,omitempty"`

	fault error // why the entry on disk cannot be read
}

// UnmarshalJSON also takes true, and one path for a list. Any other mistake is kept for Validate, since an edit
// drops a field that cannot be read, and the server would then run unconfined.
func (s *Sandbox) UnmarshalJSON(data []byte) error {
	switch rawjson.Value(data).Kind() {
	case 't':
		return nil
	case 'f':
		return errors.New("not an object")
	case '{':
	default:
		s.fault = errors.New(`it must be an object, such as {"read": ["~/notes"]}`)
	}
	for _, member := range rawjson.Members(data) {
		target, isKnown := map[string]any{"read": &s.Read, "write": &s.Write, "network": &s.Network}[member.Name]
		if member.Value.Kind() == '"' {
			member.Value = rawjson.Array(member.Value)
		}
		if !isKnown {
			s.fault = fmt.Errorf(`it has no field %q, only "read", "write" and "network"`, member.Name)
		} else if rawjson.Unmarshal(member.Value, target) != nil {
			s.fault = fmt.Errorf("its %q must be a list of texts", member.Name)
		}
	}
	return nil
}

// Clone returns a copy that can be changed. That of nil grants nothing but the internet.
func (s *Sandbox) Clone() *Sandbox {
	if s == nil {
		return new(Sandbox)
	}
	return &Sandbox{Read: slices.Clone(s.Read), Write: slices.Clone(s.Write), Network: slices.Clone(s.Network)}
}

// Paths are all that it grants. It may be nil.
func (s *Sandbox) Paths() []string {
	if s == nil {
		return nil
	}
	return slices.Concat(s.Read, s.Write)
}

// Validate says what is wrong with how the sandbox is written. It looks at no file, and s may be nil.
func (s *Sandbox) Validate() error {
	if s == nil {
		return nil
	}
	if err := errors.Join(s.fault, s.Network.Check()); err != nil {
		return problem.InField("sandbox", "its sandbox is faulty: %w", err)
	}
	for _, path := range s.Paths() {
		start, _, _ := strings.Cut(filepath.ToSlash(path), "/")
		if !filepath.IsAbs(path) && !slices.Contains([]string{"~", ProjectDir, OwnDir}, start) {
			return problem.InField("sandbox", "its sandbox grants %q, which is not a whole path", path).
				WithCure("start it with /, ~ or %s", ProjectDir)
		}
	}
	return nil
}
