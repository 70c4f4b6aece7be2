package pool

import (
	"path/filepath"
	"strings"

	"toolfunnel/gateway/home"
)

// Whether two launches are the same is home.Upstream.LaunchKey. Each key here adds what one use of it also depends on.

// cacheKey is a hash of what is launched and what the client can do. It takes
// variables as written, so that it needs no keychain, and the project only
// where it is more than the working folder, so that a new project starts nothing.
func (p *Pool) cacheKey(u *home.Upstream) string {
	shape := strings.Join(capabilityNames(p.relayed), ",")
	if u.Share {
		shape = "shared"
	}
	inOneFolder := *u
	inOneFolder.Cwd = ""
	project := ""
	if inOneFolder.VariesByProject() || u.Cwd != "" && u.Cwd != home.ProjectDir && !filepath.IsAbs(u.Cwd) {
		project = p.options.ProjectDir
	}
	return home.Key(u.LaunchKey(), u.ClientEntry, u.Sandbox, project, shape)
}

// shareKey is the same for the launches that are alike. It leaves out what the
// client hands down unasked, which is never the same for two of them.
func (l *Launch) shareKey() string {
	return home.Key(l.Upstream.ID, l.Upstream.LaunchKey(), l.Upstream.SecretRevisions, l.sandbox)
}

// commandKey tells apart, for their pins, the servers that clients wrap under one name. It is "" for any other.
// A new token or another folder makes no other server, so what was accepted stays.
func commandKey(u *home.Upstream) string {
	if !u.Wrapped {
		return ""
	}
	plain := u.ReplaceCredentials(func(_, _ string) string { return "" })
	plain.Cwd = ""
	return plain.LaunchKey()
}
