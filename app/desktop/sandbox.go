package desktop

import (
	"strings"
	"time"

	"toolfunnel/gateway/confine"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/sandbox"
)

// Confinement is how an upstream's sandbox stands.
type Confinement struct {
	On       bool              `json:"on"`
	Reach    []string          `json:"reach"` // in plain words
	Home     string            `json:"home"`
	Refusals []confine.Refusal `json:"refusals"`
	// Unavailable is why this computer can have none.
	Unavailable *problem.Error `json:"unavailable,omitempty"`
}

// Confinement reports on an upstream's sandbox.
func (u *Upstreams) Confinement(id string) Confinement {
	shown := Confinement{Unavailable: problem.Of(sandbox.Check())}
	entry, err := u.home.Snapshot().Servers.Find(id)
	if err != nil || entry.Sandbox == nil {
		return shown
	}
	shown.On = true
	shown.Reach = confine.Describe(entry.Sandbox)
	shown.Home = confine.HomeOf(u.home, entry)
	shown.Refusals = confine.Refusals(u.home, entry, time.Time{})
	return shown
}

// SandboxDraft is a sandbox in its editor. Each field has one grant on a line.
type SandboxDraft struct {
	Read     string `json:"read"`
	Write    string `json:"write"`
	Hosts    string `json:"hosts"`
	Internet bool   `json:"internet"`
}

// DraftSandbox opens an upstream's sandbox for editing, or else proposes one.
func (u *Upstreams) DraftSandbox(id string) (SandboxDraft, error) {
	entry, err := u.ops.Upstream(u.ctx, id)
	if err != nil {
		return SandboxDraft{}, err
	}
	s := entry.Sandbox
	if s == nil {
		s = u.ops.ProposeSandbox(u.ctx, &entry)
	}
	return SandboxDraft{
		Read: strings.Join(s.Read, "\n"), Write: strings.Join(s.Write, "\n"),
		Hosts: strings.Join(s.Network.Hosts(), "\n"), Internet: s.Network.IsOpen(),
	}, nil
}

func (d SandboxDraft) sandbox() *home.Sandbox {
	lines := func(text string) (grants []string) {
		for line := range strings.Lines(text) {
			if grant := strings.TrimSpace(line); grant != "" {
				grants = append(grants, grant)
			}
		}
		return grants
	}
	s := &home.Sandbox{Read: lines(d.Read), Write: lines(d.Write), Network: lines(d.Hosts)}
	switch {
	case d.Internet && len(s.Network) > 0:
		s.Network = append(sandbox.Network{sandbox.Internet}, s.Network...)
	case !d.Internet && len(s.Network) == 0:
		s.Network = sandbox.Network{sandbox.Off}
	}
	return s
}

// SaveSandbox gives an upstream the draft's sandbox, and returns what follows from that.
func (u *Upstreams) SaveSandbox(id string, draft SandboxDraft) ([]string, error) {
	return u.write(false, func(o ops.Ops) error { return o.SetSandbox(u.ctx, id, draft.sandbox()) })
}

// Unconfine takes an upstream's sandbox away.
func (u *Upstreams) Unconfine(id string) error { return u.changed(u.ops.SetSandbox(u.ctx, id, nil)) }

// Allow makes the grant that one of an upstream's refusals offers.
func (u *Upstreams) Allow(id string, grant confine.Grant) error {
	return u.changed(u.ops.Allow(u.ctx, id, grant))
}
