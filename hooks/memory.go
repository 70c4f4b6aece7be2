package hooks

import (
	"path"
	"slices"
	"sync"
	"time"

	"toolfunnel/internal/journal"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// Of each tool, this many of the latest calls are remembered.
const maxRemembered = 10_000

// Memory is what rules can look back on in one session, and what a person has allowed for all of it.
// The zero value is that of a new one, in a single process.
type Memory struct {
	// Calls and Facts, if set, share it with the session's other processes. The calls are many, so they
	// are apart, and are read only for a rule that counts them.
	Calls, Facts *journal.Journal
	// Within, if set, is a wider session. What makes that one untrusted does so here too.
	Within *Memory

	admitting sync.Mutex // held from a call's last judgement to its admission

	mu        sync.Mutex       // guards the fields below
	admitted  map[Tool][]int64 // Unix microseconds, in order
	granted   map[grant]bool
	untrusted bool
}

type grant struct {
	rule string
	tool Tool
}

// event is one line of a journal: a call with its time, a rule that is lifted for a tool, or distrust.
type event struct {
	Tool      Tool   `json:"tool,omitzero"`
	At        int64  `json:"at,omitzero"`
	Lifted    string `json:"lifted,omitzero"`
	Untrusted bool   `json:"untrusted,omitzero"`
}

// note leaves an event in its journal, to be read back with the others' events. If it cannot, it counts here alone.
func (m *Memory) note(shared *journal.Journal, e event) {
	if shared != nil && shared.Append(rawjson.Marshal(e)) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.applyLocked(e)
}

func (m *Memory) followLocked(shared *journal.Journal) {
	for _, line := range shared.News() {
		var e event
		if rawjson.Unmarshal(line, &e) == nil {
			m.applyLocked(e)
		}
	}
}

func (m *Memory) applyLocked(e event) {
	if m.admitted == nil {
		m.admitted = map[Tool][]int64{}
		m.granted = map[grant]bool{}
	}
	switch {
	case e.Untrusted:
		m.untrusted = true
	case e.Lifted != "":
		m.granted[grant{e.Lifted, e.Tool}] = true
	default:
		times := m.admitted[e.Tool]
		times = times[max(len(times)+1-maxRemembered, 0):]
		at, _ := slices.BinarySearch(times, e.At+1)
		m.admitted[e.Tool] = slices.Insert(times, at, e.At)
	}
}

// Add notes that a call of the tool has been admitted.
func (m *Memory) Add(tool Tool, at time.Time) { m.note(m.Calls, event{Tool: tool, At: at.UnixMicro()}) }

// Distrust notes that the session has read a result from the open world.
func (m *Memory) Distrust() {
	if !m.Untrusted() {
		m.note(m.Facts, event{Untrusted: true})
	}
}

// Untrusted reports whether Distrust has been called.
func (m *Memory) Untrusted() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.untrusted {
		m.followLocked(m.Facts)
	}
	return m.untrusted || m.Within != nil && m.Within.Untrusted()
}

// Lift notes that a person has allowed the tool despite a rule.
func (m *Memory) Lift(rule string, tool Tool) { m.note(m.Facts, event{Tool: tool, Lifted: rule}) }

// IsLifted reports whether Lift has been called.
func (m *Memory) IsLifted(rule string, tool Tool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.followLocked(m.Facts)
	return m.granted[grant{rule, tool}]
}

// count is how many calls of the tools that fit glob were admitted after since.
func (m *Memory) count(glob string, since time.Time) (count int, err error) {
	if _, err := path.Match(glob, ""); err != nil {
		return 0, problem.InField("when", "%q is not a glob", glob).WithCure("write one like github_*")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.followLocked(m.Calls)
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
	memory, rules := call.Memory, s.planFor(call).lookingBack
	memory.admitting.Lock()
	defer memory.admitting.Unlock()
	if len(rules) > 0 {
		defer memory.Calls.Lock()()
	}
	late = s.judge(call, nil, nil, rules)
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
