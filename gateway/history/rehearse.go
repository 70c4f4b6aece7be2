package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/quirks"
	"toolfunnel/hooks"
	"toolfunnel/hooks/argpaths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// A rule that looks back is first shown this much of what came before the calls that it is tried on.
const warmUp = 24 * time.Hour

// Why a rehearsed verdict may not be the one that the rule would have given.
const (
	UnsureOfArguments = "its arguments are stored without their secrets, or cut"
	UnsureOfDisk      = "its paths were read against today's disk"
)

// Rehearsal is what a rule would have done to past calls.
type Rehearsal struct {
	Calls  int `json:"calls"` // that the hooks judged in that time
	Denied int `json:"denied"`
	Asked  int `json:"asked"`
	// These count the verdicts, of any kind, that are unsure for either reason.
	UnsureOfArguments int `json:"unsureOfArguments"`
	UnsureOfDisk      int `json:"unsureOfDisk"`
	// Stopped are the newest of the calls that it would have denied or asked about, newest first.
	Stopped []Verdict `json:"stopped"`
}

// Verdict is what a rule makes of one past call.
type Verdict struct {
	Call     *Call          `json:"call"`
	Decision hooks.Decision `json:"decision"`
	Failure  string         `json:"failure,omitzero"` // why the rule could not be evaluated
	Unsure   []string       `json:"unsure,omitzero"`
}

// Summary says it in a sentence or two. Period is like "this week".
func (r Rehearsal) Summary(period string) string {
	text := fmt.Sprintf("Of %s %s, this would have denied %s and asked about %s.",
		visible.Count(r.Calls, "call"), period, visible.Number(r.Denied), visible.Number(r.Asked))
	if r.UnsureOfArguments > 0 {
		text += fmt.Sprintf(" It is unsure of %s whose arguments are stored without their secrets, or cut.",
			visible.Count(r.UnsureOfArguments, "call"))
	}
	if r.UnsureOfDisk > 0 {
		text += fmt.Sprintf(" The paths of %s were read against today's disk.", visible.Count(r.UnsureOfDisk, "call"))
	}
	return text
}

// Rehearse tries a rule on the calls since a moment, and keeps up to limit of those that it stops. It runs nothing.
func Rehearse(ctx context.Context, h *home.Home, spec hooks.Spec, since time.Time, limit int) (Rehearsal, error) {
	r := Rehearsal{Stopped: []Verdict{}}
	err := replay(ctx, h, spec, since, func(verdict Verdict) {
		r.add(verdict)
		if limit > 0 && len(r.Stopped) > limit {
			r.Stopped = r.Stopped[1:]
		}
	})
	slices.Reverse(r.Stopped)
	return r, err
}

func (r *Rehearsal) add(verdict Verdict) {
	r.Calls++
	switch verdict.Decision {
	case hooks.Deny:
		r.Denied++
		r.Stopped = append(r.Stopped, verdict)
	case hooks.Ask:
		r.Asked++
		r.Stopped = append(r.Stopped, verdict)
	}
	if slices.Contains(verdict.Unsure, UnsureOfArguments) {
		r.UnsureOfArguments++
	}
	if slices.Contains(verdict.Unsure, UnsureOfDisk) {
		r.UnsureOfDisk++
	}
}

// replay gives the rule's verdict on each call since a moment, oldest first.
func replay(ctx context.Context, h *home.Home, spec hooks.Spec, since time.Time, each func(Verdict)) error {
	p, err := newReplayer(h, spec)
	if err != nil {
		return err
	}
	start := since
	if p.rule.LooksBack() {
		start = since.Add(-warmUp)
	}
	return read(ctx, h, start, func(db *database, from ID) {
		for call := range db.calls(`calls WHERE id >= ? ORDER BY id`, from) {
			if !call.Judged {
				continue
			}
			if verdict := p.play(ctx, call); call.ID >= IDAt(since) {
				each(verdict)
			}
		}
	})
}

// replayer judges past calls with one rule, and keeps each session's memory as that rule would have left it.
type replayer struct {
	rule     *hooks.Hook
	set      *hooks.Set
	disk     argpaths.Disk
	sessions map[string]*session
}

type session struct {
	memory hooks.Memory
	// waiting are the calls that a person had yet to approve at the time reached, in the order of their admissions.
	waiting    []*Call
	distrustAt ID // when the first result from the open world came back, or 0
}

func newReplayer(h *home.Home, spec hooks.Spec) (*replayer, error) {
	if !spec.IsRule() || spec.Event != hooks.PreToolUse {
		return nil, problem.InField("type", "only a rule before the call can be rehearsed").
			WithCure("a command hook would have to run, and results are not kept; try one call with `toolfunnel hooks test`")
	}
	spec.Enabled = true
	live := h.Snapshot().Hooks
	set := hooks.NewSet(hooks.Manifest{Specs: []hooks.Spec{spec}}, nil, live.Home, live.Dir)
	return &replayer{rule: set.Hooks[0], set: set, sessions: map[string]*session{}}, set.Hooks[0].Problem()
}

func (p *replayer) play(ctx context.Context, call *Call) Verdict {
	if !p.rule.LooksBack() {
		return p.judge(ctx, call, nil)
	}
	if p.sessions[call.Session] == nil {
		p.sessions[call.Session] = new(session)
	}
	s := p.sessions[call.Session]
	s.advanceTo(call.ID)
	verdict := p.judge(ctx, call, &s.memory)
	if p.wouldHaveRun(verdict) {
		s.admit(call)
	}
	return verdict
}

func (p *replayer) judge(ctx context.Context, call *Call, memory *hooks.Memory) Verdict {
	facts := call.Facts
	facts.Paths.Roots = func() []string { return facts.Roots }
	judged := &hooks.Call{
		Tool: facts.Names, Input: call.Arguments, Management: facts.Management, OpenWorld: facts.OpenWorld,
		Session: hooks.Session{
			Client: call.Client, ClientID: cmp.Or(call.ClientID, quirks.ByName(call.Client).ID), ProjectDir: call.Project,
			Profile: call.Profile, Subject: call.Subject, InPlace: call.InPlace,
		},
		Annotate:  func(rawjson.Value) rawjson.Object { return call.Annotations },
		HadSecret: call.HadSecret, Paths: facts.Paths, Disk: &p.disk, Memory: memory, At: call.Time,
	}
	result := p.set.Before(ctx, judged)
	verdict := Verdict{Call: call, Decision: result.Decision}
	if len(result.Steps) == 0 {
		return verdict
	}
	if step := result.Steps[0]; step.Failed {
		verdict.Failure = strings.TrimSpace(step.Reason + ": " + step.Stderr)
	}
	if (call.Hidden || call.Cut) && p.rule.ReadsArguments() {
		verdict.Unsure = append(verdict.Unsure, UnsureOfArguments)
	}
	if result.UsedDisk {
		verdict.Unsure = append(verdict.Unsure, UnsureOfDisk)
	}
	return verdict
}

// wouldHaveRun takes a person to say what they said then, or yes if they were not asked.
func (p *replayer) wouldHaveRun(verdict Verdict) bool {
	call := verdict.Call
	if verdict.Decision == hooks.Deny || call.Admitted != 0 {
		return verdict.Decision != hooks.Deny
	}
	// It did not run then. It would have if this very rule, as it then was, stood alone in its way.
	stopping := slices.DeleteFunc(slices.Clone(call.Verdicts), func(step hooks.Step) bool {
		return step.Decision == hooks.Allow
	})
	return len(stopping) == 1 && stopping[0].Hook == p.rule.ID && stopping[0].Decision != verdict.Decision
}

func (s *session) admit(call *Call) {
	at, _ := slices.BinarySearchFunc(s.waiting, call, func(a, b *Call) int { return int(admission(a) - admission(b)) })
	s.waiting = slices.Insert(s.waiting, at, call)
	ended := max(call.Ended, call.ID)
	if call.Facts.OpenWorld && call.Outcome != "withheld" && (s.distrustAt == 0 || ended < s.distrustAt) {
		s.distrustAt = ended
	}
}

func admission(call *Call) ID { return max(call.Admitted, call.ID) }

func (s *session) advanceTo(now ID) {
	for len(s.waiting) > 0 && admission(s.waiting[0]) <= now {
		s.memory.Add(s.waiting[0].Facts.Names, admission(s.waiting[0]).Time())
		s.waiting = s.waiting[1:]
	}
	if s.distrustAt != 0 && s.distrustAt <= now {
		s.memory.Distrust()
	}
}
