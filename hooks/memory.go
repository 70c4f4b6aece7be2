package hooks

import (
	"path"
	"slices"
	"sync"
	"time"

	"toolfunnel/internal/problem"
)

// Of each tool, this many of the latest calls are remembered.
const maxRemembered = 10_000

// Memory is what rules can look back on in one session. The zero value is that of a new one.
type Memory struct {
	admitting sync.Mutex // held from a call's last judgement to its admission

	mu        sync.Mutex       // guards the fields below
	admitted  map[Tool][]int64 // Unix microseconds, in order
	untrusted bool
}

// Add notes that a call of the tool has been admitted.
func (m *Memory) Add(tool Tool, at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.admitted == nil {
		m.admitted = map[Tool][]int64{}
	}
	times := m.admitted[tool]
	m.admitted[tool] = append(times[max(len(times)+1-maxRemembered, 0):], at.UnixMicro())
}

// Distrust notes that the session has read a result from the open world.
func (m *Memory) Distrust() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.untrusted = true
}

// Untrusted reports whether Distrust has been called.
func (m *Memory) Untrusted() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.untrusted
}

// count is how many calls of the tools that fit glob were admitted after since.
func (m *Memory) count(glob string, since time.Time) (count int, err error) {
	if _, err := path.Match(glob, ""); err != nil {
		return 0, problem.InField("when", "%q is not a glob", glob).WithCure("write one like github_*")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for tool, times := range m.admitted {
		if tool.Fits(glob) {
			first, _ := slices.BinarySearch(times, since.UnixMicro()+1)
			count += len(times) - first
		}
	}
	return count, nil
}

// Admit is the last word on a call that has been judged, and approved if it had
// to be. Other calls may have been admitted meanwhile, so the rules that look
// back judge it again, alone. If they deny or ask anything that is not among
// answered, it returns their verdict. If not, the call counts from now on.
func (s *Set) Admit(call *Call, answered []string) (late Verdict) {
	memory := call.Memory
	memory.admitting.Lock()
	defer memory.admitting.Unlock()
	late = s.judge(call, nil, nil, s.planFor(call).lookingBack)
	isOpen := func(step Step) bool {
		return step.Decision == Deny || step.Decision == Ask && !slices.Contains(answered, step.Hook)
	}
	if !slices.ContainsFunc(late.Steps, isOpen) {
		call.Admitted = time.Now()
		memory.Add(call.Tool, call.Admitted)
		late.Decision = Allow
	}
	return late
}
