package link

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/socket"
)

// keptCalls is how many of the latest calls a Hub remembers.
const keptCalls = 5000

// ErrRunning means that the home has an app already.
var ErrRunning = errors.New("the app is already running")

// Event says what a Hub has news of.
type Event string

// The events of a Hub.
const (
	ClientsChanged   Event = "clients"
	CallsChanged     Event = "calls"
	ApprovalsChanged Event = "approvals"
	ShowRequested    Event = "show"
)

// Pending is an approval that waits for an answer.
type Pending struct {
	ID string
	gate.Approval

	answer chan gate.Answer
}

// Hub is the app's end of the link.
type Hub struct {
	lock     *flock.Flock
	listener net.Listener
	notify   func(Event)

	mu      sync.Mutex // guards the fields below
	clients map[net.Conn][]gateway.ClientStatus
	calls   []gate.Record
	pending []Pending
}

// Listen makes this process the one app of a home. The caller must Serve, and then Close.
func Listen(home string) (*Hub, error) { return listen(home, socket.App) }

// ListenInTerminal is Listen for a stand-in, which gets only approvals, and only while no app runs.
func ListenInTerminal(home string) (*Hub, error) { return listen(home, terminal) }

// terminal is the name of the stand-in's address.
const terminal = "terminal"

func listen(home, name string) (*Hub, error) {
	if err := os.MkdirAll(filepath.Join(home, socket.Dir), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(home, socket.Dir, name+".lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	} else if !locked {
		return nil, ErrRunning
	}
	listener, err := socket.Listen(socket.Address(home, name))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot listen for this home's gateways: %w", err), lock.Unlock())
	}
	return &Hub{lock: lock, listener: listener, clients: map[net.Conn][]gateway.ClientStatus{}}, nil
}

// Serve accepts gateways in the background. notify must not block.
func (h *Hub) Serve(notify func(Event)) {
	h.notify = notify
	go func() {
		for {
			conn, err := h.listener.Accept()
			switch {
			case err == nil:
				go h.serve(conn)
			case errors.Is(err, net.ErrClosed):
				return
			default: // such as too many open files, which passes
				time.Sleep(dialInterval)
			}
		}
	}()
}

// Close lets another app start. Connections end with the process.
func (h *Hub) Close() error { return errors.Join(h.listener.Close(), h.lock.Unlock()) }

func (h *Hub) serve(conn net.Conn) {
	defer conn.Close()
	lines := bufio.NewReader(conn)
	var g greeting
	switch err := receive(lines, &g); {
	case err != nil:
	case g.Approval != nil:
		h.ask(conn, lines, *g.Approval)
	case g.Reports:
		h.follow(conn, lines)
	case g.Show:
		h.notify(ShowRequested)
	}
}

func (h *Hub) update(event Event, change func()) {
	h.mu.Lock()
	change()
	h.mu.Unlock()
	h.notify(event)
}

func (h *Hub) follow(conn net.Conn, lines *bufio.Reader) {
	defer h.update(ClientsChanged, func() { delete(h.clients, conn) })
	for r := (report{}); !r.Last; {
		r = report{}
		if receive(lines, &r) != nil {
			return
		}
		if r.Clients != nil {
			h.update(ClientsChanged, func() { h.clients[conn] = r.Clients })
		}
		if len(r.Calls) > 0 {
			h.update(CallsChanged, func() {
				h.calls = append(h.calls, r.Calls...)
				h.calls = h.calls[max(0, len(h.calls)-keptCalls):]
			})
		}
	}
}

func (h *Hub) ask(conn net.Conn, lines *bufio.Reader, approval gate.Approval) {
	p := Pending{ID: rand.Text(), Approval: approval, answer: make(chan gate.Answer, 1)}
	h.update(ApprovalsChanged, func() { h.pending = append(h.pending, p) })
	defer h.take(p.ID)
	select {
	case answer := <-p.answer:
		_ = send(conn, verdict{answer}) // a gateway that misses it denies
	case <-hungUp(lines):
	case <-time.After(min(time.Until(approval.Deadline), gate.MaxWait) + time.Second):
	}
}

func (h *Hub) take(id string) (p Pending, found bool) {
	h.update(ApprovalsChanged, func() {
		if at := slices.IndexFunc(h.pending, func(p Pending) bool { return p.ID == id }); at >= 0 {
			p = h.pending[at]
			found = true
			h.pending = slices.Delete(h.pending, at, at+1)
		}
	})
	return p, found
}

// Answer gives a person's verdict on one of Pending.
func (h *Hub) Answer(id string, answer gate.Answer) error {
	p, found := h.take(id)
	if !found {
		return problem.New(problem.NotFound, "that call is no longer waiting: it was cancelled, or its time ran out")
	}
	p.answer <- answer
	if answer != gate.AllowAlways || !p.OffersAlways {
		return nil
	}
	for _, other := range h.Pending() {
		if p.covers(other) {
			_ = h.Answer(other.ID, gate.AllowOnce) // it may just have been withdrawn
		}
	}
	return nil
}

// covers reports whether other would not have been asked, had p been allowed for good before.
func (p Pending) covers(other Pending) bool {
	isNew := func(asked gate.Question) bool {
		return !slices.ContainsFunc(p.Questions, func(lifted gate.Question) bool { return lifted.Hook == asked.Hook })
	}
	return other.OffersAlways && other.Tool == p.Tool && other.Upstream == p.Upstream &&
		!slices.ContainsFunc(other.Questions, isNew)
}

// Pending returns the approvals that wait, oldest first.
func (h *Hub) Pending() []Pending {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.pending)
}

// Calls returns the latest calls of all gateways, in the order of their reports. The result must not be modified.
func (h *Hub) Calls() []gate.Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.calls)
}

// ForgetCalls empties Calls.
func (h *Hub) ForgetCalls() { h.update(CallsChanged, func() { h.calls = nil }) }

// Clients returns the clients of all gateways, oldest first.
func (h *Hub) Clients() (all []gateway.ClientStatus) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, clients := range h.clients {
		all = append(all, clients...)
	}
	return oldestFirst(all)
}
