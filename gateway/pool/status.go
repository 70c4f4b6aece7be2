package pool

import (
	"toolfunnel/gateway/share"
	"toolfunnel/internal/problem"
	"toolfunnel/mcp/upstream"
)

// The states of an upstream.
const (
	Stopped  = "stopped"
	Starting = "starting"
	Running  = "running"
	Failed   = "failed"
	SignIn   = "sign-in" // it waits for `toolfunnel upstreams login`
)

// Crashed is the problem of an upstream that had started, and then ended by itself.
const Crashed problem.Code = "crashed"

// Status is the live state of one member. It holds no secret.
type Status struct {
	ID    string `json:"id"`
	State string `json:"state"`
	// Problem is why it has failed or, while it is starting, why its last start did.
	Problem *problem.Error `json:"problem,omitzero"`
	// Cached is set if Problem is not of this gateway's own attempt.
	Cached bool   `json:"cached,omitzero"`
	Listed bool   `json:"listed"` // its tools are known
	Tools  int    `json:"tools"`
	PID    int    `json:"pid,omitzero"`
	Stderr string `json:"stderr,omitzero"`
	// Host is the pid of the host that runs it, if it is shared.
	Host int `json:"host,omitzero"`
	// Unshared is why it runs for this client alone, though it is to be shared.
	Unshared *problem.Error `json:"unshared,omitzero"`
}

// Status reports on the member without starting it.
func (m *Member) Status() Status {
	status, running := m.ownStatus()
	if running == nil {
		return status
	}
	switch conn := running.conn.(type) {
	case *share.Conn:
		shared := conn.Status()
		status.Host = shared.Host
		status.PID = shared.PID
		status.Stderr = shared.Stderr
	case interface{ Child() *upstream.Child }:
		if child := conn.Child(); child != nil {
			status.PID = child.PID()
			status.Stderr = child.Stderr()
		}
	}
	status.Stderr = running.launch.conceal(&problem.Error{Stderr: status.Stderr}).Stderr
	status.Unshared = running.unshared
	return status
}

// ownStatus is the part of Status that needs the lock, which must not be held while a host is asked.
func (m *Member) ownStatus() (_ Status, running *process) {
	known := m.store.Known()
	status := Status{ID: m.id, State: Stopped, Listed: known.Listing != nil, Problem: known.Failure}
	if status.Listed {
		status.Tools = len(known.Listing.Tools)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	status.Cached = known.Failure != nil && m.state.failure == nil
	if m.state.failure != nil {
		status.Problem = problem.Of(m.state.failure)
	}
	switch p := m.state.process; {
	case p.isRunning():
		status.State = Running
		status.Problem = nil
		running = p
	case p != nil:
		status.State = Starting
	case NeedsSignIn(m.state.failure):
		status.State = SignIn
	case status.Problem != nil:
		status.State = Failed
	}
	return status, running
}

// Adopt makes a member that is not running show what other gateways have seen of it since.
func (m *Member) Adopt() {
	if m.Running() || !m.store.Adopt(m.Config().IsInPlace()) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.failure = nil // the store has it too, unless a newer listing has disproved it
}
