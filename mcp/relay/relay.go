// Package relay joins one client to one local server, so that each gets the other's own words. The server need not
// run yet: the client's opening and its lists are answered as the server last did, and the opening is repeated to
// the server when it starts.
package relay

import (
	"context"
	"slices"
	"strings"
	"sync"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Owner is who decides when the server runs.
type Owner interface {
	// Start has Relay.Connect called, unless the server runs, and waits for that.
	Start(ctx context.Context) error
	// MayWait reports whether the server may be left unstarted while remembered answers serve.
	MayWait() bool
	// Recall returns what Remember was last given for a question, or nil.
	Recall(question string) []byte
	// Remember keeps a line of the server's. Nil forgets it.
	Remember(question string, line []byte)
	// Send gives the client a message that answers none of its requests.
	Send(*mcp.Message)
	// Exit says that the server has ended by itself, or cannot start, while its client relies on it.
	Exit(code int, cause error)
}

// Relay is one client's line to its server, over all the server's runs.
type Relay struct {
	owner Owner

	mu       sync.Mutex // guards the fields below
	opening  []*step
	changed  chan struct{} // closed, and replaced, when the opening has grown or ended
	isOpen   bool          // the client is past its handshake
	client   mcp.Client
	eraMeta  rawjson.Object // what a modern client's every request says of it
	run      *Run           // the latest; nil before the first
	lastSent <-chan struct{}
	recalled map[string]recalledList // by question
	roots    []string
}

// recalledList is a page that the client got from memory, and that the live server may yet contradict.
type recalledList struct {
	capability string
	digest     [32]byte
}

// New returns a relay that has started nothing.
func New(owner Owner) *Relay {
	return &Relay{owner: owner, changed: make(chan struct{}), recalled: map[string]recalledList{}}
}

func (r *Relay) notifyLocked() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// liveLocked returns the run that has not ended, or nil.
func (r *Relay) liveLocked() *Run {
	if r.run != nil && r.run.ctx.Err() == nil {
		return r.run
	}
	return nil
}

func (r *Relay) live() *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.liveLocked()
}

// noteClientLocked follows who the client says it is. One that probes in one era may settle on the other.
func (r *Relay) noteClientLocked(request *mcp.Message, client mcp.Client) {
	meta := request.Params.Object("_meta")
	if request.Method != initialize && request.Method != discover && (r.isOpen || r.client.Version != "") {
		return
	}
	r.client = mcp.Client{Version: client.Version, Info: client.Info.Clone(), Capabilities: client.Capabilities.Clone()}
	r.eraMeta = nil
	if request.Method != initialize && meta.Has(spec.MetaKeyProtocolVersion) {
		era := meta.Only(spec.MetaKeyProtocolVersion, spec.MetaKeyClientInfo, spec.MetaKeyClientCapabilities)
		r.eraMeta = rawjson.Members(era.Value())
	}
}

// Pass takes a notification of the client's, or its answer to a question of the server's.
func (r *Relay) Pass(m *mcp.Message) {
	run := r.live()
	switch {
	case m.Method == "":
		if run != nil {
			run.answer(m)
		}
	case !strings.HasPrefix(m.Method, "notifications/"): // a tools/call without an id must not slip past the gate
	case m.Method == initialized:
		r.mu.Lock()
		defer r.mu.Unlock()
		r.addStepLocked(&step{request: m})
		r.isOpen = true
	case run.isGreeted():
		run.post(m)
	case m.Method != "notifications/roots/list_changed": // a server asks for the roots when it starts
		go func() {
			if r.owner.Start(context.Background()) == nil {
				r.Pass(m)
			}
		}()
	}
}

// Announce tells the client, in its own era, that a capability's list has changed.
func (r *Relay) Announce(capability string) {
	at := slices.IndexFunc(mcp.ListChanges, func(c mcp.ListChange) bool { return c.Capability == capability })
	change := mcp.ListChanges[at]
	var notices []*mcp.Message
	r.mu.Lock()
	if r.isOpen && r.eraMeta == nil {
		notices = append(notices, &mcp.Message{Method: change.Method})
	}
	for _, s := range r.opening {
		if !s.isOver && s.request.Method == listen && s.request.Params.Object("notifications").IsTrue(change.Filter) {
			params := mcp.WithMeta(nil, rawjson.Of(spec.MetaKeySubscriptionID, s.request.ID))
			notices = append(notices, &mcp.Message{Method: change.Method, Params: params})
		}
	}
	r.mu.Unlock()
	for _, notice := range notices {
		r.owner.Send(notice)
	}
}

const maxRoots = 256

// Roots are all that the client has named to the server, which may still work with an earlier one.
func (r *Relay) Roots() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.roots)
}

func (r *Relay) noteRoots(answer rawjson.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, root := range rawjson.Items(answer.Get("roots")) {
		if uri := rawjson.Members(root).Text("uri"); uri != "" && !slices.Contains(r.roots, uri) {
			r.roots = append(r.roots[max(len(r.roots)+1-maxRoots, 0):], uri)
		}
	}
}
