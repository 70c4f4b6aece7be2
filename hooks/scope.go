package hooks

import (
	"path/filepath"
	"strings"

	"toolfunnel/internal/paths"
)

// Session is the client on whose behalf hooks run.
type Session struct {
	ID         string
	Client     string // the name that it gives itself
	ClientID   string // as `toolfunnel clients list` has it, such as claude-code; empty for one that we do not know
	InPlace    bool   // the gateway stands in for one of the client's own servers
	ProjectDir string
	Profile    string
	Subject    string // whom its token names
}

// Serves reports whether the hook is meant for the session's client and project.
func (s Spec) Serves(session Session) bool {
	isForClient := s.Client == "" || strings.EqualFold(s.Client, session.ClientID) ||
		strings.EqualFold(s.Client, session.Client)
	if !isForClient || !s.hasWholeProject() { // a hook with a faulty project is broken, and so concerns all
		return isForClient
	}
	return paths.Within(paths.Real(paths.ExpandTilde(s.Project)), paths.Real(session.ProjectDir))
}

func (s Spec) hasWholeProject() bool { return filepath.IsAbs(paths.ExpandTilde(s.Project)) }
