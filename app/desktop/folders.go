package desktop

import (
	"os"
	"path/filepath"
	"sync"

	"toolfunnel/gateway"
	"toolfunnel/gateway/catalog"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// folderSessions are the window's clients in other folders than its own. The one that was used last stays open,
// so that a server keeps its state from one try to the next.
type folderSessions struct {
	mu   sync.Mutex // guards open, and the users of each
	open map[string]*folderSession
}

type folderSession struct {
	*gateway.Local
	users int
}

// sessionIn returns a client that works in a folder, or for "" the window's own. The caller must release it.
func (c *core) sessionIn(folder string) (_ *gateway.Local, release func(), err error) {
	folder = paths.ExpandTilde(folder)
	if folder == "" || filepath.Clean(folder) == projectDir() {
		return c.local, func() {}, nil
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || !filepath.IsAbs(folder) {
		return nil, nil, problem.InField("folder", "%s is not the whole path of a folder on this computer", folder).
			WithCure("choose the one that it should run in")
	}
	f := &c.folders
	f.mu.Lock()
	defer f.mu.Unlock()
	for other, session := range f.open {
		if other != folder && session.users == 0 {
			delete(f.open, other)
			go session.Close()
		}
	}
	session := f.open[folder]
	if session == nil {
		options := gateway.Options{Transport: "app", Request: catalog.Request{ProjectDir: folder}}
		session = &folderSession{Local: c.http.gateway.Local(ownClient, options)}
		f.open[folder] = session
	}
	session.users++
	return session.Local, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		session.users--
	}, nil
}

func (f *folderSessions) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, session := range f.open {
		session.Close()
	}
}
