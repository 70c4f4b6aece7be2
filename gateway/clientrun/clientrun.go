// Package clientrun makes one run of a client one session, though it has started a process of ours for each of
// its servers. They share a folder, which is named for the client's own process.
package clientrun

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/ancestry"
	"toolfunnel/internal/journal"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/socket"
)

// Dir is where a home keeps the runs.
const Dir = socket.Dir + "/sessions"

// The files of a run, beside its conversations' journals.
const (
	membersFile  = "members" // each of our processes holds a shared lock on it
	starterFile  = "starter" // names the entry whose process has fired SessionStart
	greetingFile = "greeting"
)

// A run on another computer looks ended from here, so a folder must also be this old before it is removed.
const sweepAge = 24 * time.Hour

// conversationKeys gives, for the clients whose one process has several conversations, where a call's _meta names it.
var conversationKeys = map[string]string{"codex": "sessionId", "vscode": "vscode.conversationId"}

// Run is one run of a client, as one of our processes sees it.
type Run struct {
	dir     string
	client  string
	members *flock.Flock

	mu       sync.Mutex // guards sessions
	sessions map[string]*Session
}

// Session is a run, or one of its conversations.
type Session struct {
	ID     string
	Memory *hooks.Memory
}

// Open finds the run of the client that has started us, past any of the named programs.
func Open(h *home.Home, client string, past ...string) (*Run, error) {
	parent, err := ancestry.Parent(past...)
	if err != nil {
		return nil, fmt.Errorf("finding the client's process: %w", err)
	}
	dir := h.Path(fmt.Sprintf("%s/%d-%s-%.8s", Dir, parent.PID, parent.Start, home.Key(client)))
	if _, err := os.Stat(dir); err != nil {
		sweep(filepath.Dir(dir))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	return &Run{
		dir: dir, client: client, members: flock.New(filepath.Join(dir, membersFile)), sessions: map[string]*Session{},
	}, nil
}

// sweep removes the runs whose clients have ended.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir) // without it there are none
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) < sweepAge {
			continue
		}
		id, rest, _ := strings.Cut(entry.Name(), "-")
		pid, _ := strconv.Atoi(id)
		if client, err := ancestry.Find(pid); err != nil || !strings.HasPrefix(rest, client.Start+"-") {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // another may have been first
		}
	}
}

// ConversationIn returns the id of the conversation that a request's parameters name, or "". The run may be nil.
func (r *Run) ConversationIn(params rawjson.Object) string {
	if r == nil || conversationKeys[r.client] == "" {
		return ""
	}
	return params.Object("_meta").Text(conversationKeys[r.client])
}

// Conversation returns the session with the client's own id. It is the whole run's for "", and for a client whose
// calls to its servers never say which conversation they belong to.
func (r *Run) Conversation(id string) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	whole := r.sessionLocked("", nil)
	if id == "" || conversationKeys[r.client] == "" {
		return whole
	}
	return r.sessionLocked(id, whole.Memory)
}

func (r *Run) sessionLocked(conversation string, within *hooks.Memory) *Session {
	if r.sessions[conversation] == nil {
		name := home.Key(filepath.Base(r.dir), conversation)[:12]
		path := filepath.Join(r.dir, name)
		r.sessions[conversation] = &Session{ID: "toolfunnel-" + name, Memory: &hooks.Memory{
			Calls: journal.At(path + ".calls"), Facts: journal.At(path + ".facts"), Within: within,
		}}
	}
	return r.sessions[conversation]
}

// Enter counts this process in. The first to come runs start, whose text is for the model. Later processes of the
// same entry get that text too, since the client has started them in the first one's place.
func (r *Run) Enter(entry string, start func() string) string {
	_ = r.members.RLock() // without it, the session only seems to end early
	starter, greeting := filepath.Join(r.dir, starterFile), filepath.Join(r.dir, greetingFile)
	claim, err := os.OpenFile(starter, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if os.IsExist(err) {
		if first, _ := os.ReadFile(starter); string(first) != entry+"\n" {
			return ""
		}
		text, _ := os.ReadFile(greeting)
		return string(text)
	}
	if err == nil {
		fmt.Fprintln(claim, entry)
		claim.Close()
	}
	text := start()
	_ = os.WriteFile(greeting, []byte(text), 0o600) // only a restart would miss it
	return text
}

// Leave counts this process out, and reports whether it is the last. What the session remembers stays, since the
// client may yet start its servers again.
func (r *Run) Leave() (isLast bool) {
	_ = r.members.Unlock()
	alone, _ := r.members.TryLock()
	defer r.members.Close()
	return alone && os.Remove(filepath.Join(r.dir, starterFile)) == nil
}
