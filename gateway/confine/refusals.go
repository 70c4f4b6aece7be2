package confine

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/sandbox"
	"toolfunnel/internal/shell"
	"toolfunnel/internal/visible"
)

const (
	maxListed    = 50
	maxExplained = 3
	maxTarget    = 300 // bytes
)

// Refusal is something that an upstream's sandbox has kept from it.
type Refusal struct {
	Time time.Time `json:"time"`
	// What is a few words, such as "reading /srv/notes".
	What string `json:"what"`
	// Offer is the grant that would allow it, or nil if it is nothing that we offer.
	Offer *Grant `json:"offer,omitzero"`
}

// Grant is one more thing for a sandbox to allow.
type Grant struct {
	Kind   sandbox.Kind `json:"kind"` // Read, Write or Connect
	Target string       `json:"target"`
}

// AddTo returns a sandbox that also has the grant.
func (g Grant) AddTo(s *home.Sandbox) *home.Sandbox {
	s = s.Clone()
	switch {
	case g.Kind == sandbox.Connect:
		s.Network = s.Network.With(g.Target)
	case g.Kind == sandbox.Read && !slices.Contains(s.Paths(), g.Target):
		s.Read = append(s.Read, g.Target)
	case g.Kind == sandbox.Write && !slices.Contains(s.Write, g.Target):
		s.Read = slices.DeleteFunc(s.Read, func(path string) bool { return path == g.Target })
		s.Write = append(s.Write, g.Target)
	}
	return s
}

// Command is the line that makes the grant.
func (g Grant) Command(u *home.Upstream) string {
	words := []string{"toolfunnel", "upstreams", "set", u.ID, "--" + string(g.Kind), g.Target}
	if g.Kind == sandbox.Connect {
		words[4] = "--network"
		words[5] = strings.Join(g.AddTo(u.Sandbox).Network, ",")
	}
	return shell.Join(words)
}

func reportOf(h *home.Home, id string) string {
	return h.Path(Dir + "/" + url.QueryEscape(id) + ".refused")
}

// Forget drops what an upstream has been refused.
func Forget(h *home.Home, id string) { _ = os.Remove(reportOf(h, id)) } // there may be nothing

var verbs = map[sandbox.Kind]string{
	sandbox.Read: "reading", sandbox.Write: "writing", sandbox.Connect: "connecting to",
	sandbox.Socket: "using the socket", sandbox.Listen: "listening at",
}

// Refusals are those of an upstream since a moment, the latest first, less what it has been granted since.
func Refusals(h *home.Home, u *home.Upstream, since time.Time) (refusals []Refusal) {
	if u.Sandbox == nil {
		return nil
	}
	for _, r := range slices.Backward(sandbox.Refusals(reportOf(h, u.ID), since)) {
		if len(refusals) < maxListed && !isGranted(h, u.Sandbox, r) {
			what := verbs[r.Kind] + " " + visible.Line(visible.Head(r.Target, maxTarget))
			refusals = append(refusals, Refusal{Time: r.Time, What: what, Offer: offerFor(h, r)})
		}
	}
	return refusals
}

func isGranted(h *home.Home, s *home.Sandbox, r sandbox.Refusal) bool {
	covers := func(grant string) bool {
		return !isInProject(grant) && paths.Within(paths.Real(granter{home: h}.fill(grant)), r.Target)
	}
	switch r.Kind {
	case sandbox.Read:
		return slices.ContainsFunc(s.Paths(), covers)
	case sandbox.Write:
		return slices.ContainsFunc(s.Write, covers)
	case sandbox.Connect:
		return slices.Contains(s.Network, r.Target) || !strings.Contains(r.Target, ":") && s.Network.Resolves(r.Target)
	case sandbox.Listen:
		return s.Network.IsOpen() && !strings.HasPrefix(r.Target, "@")
	}
	return slices.Contains(s.Write, r.Target)
}

// Explain says, for a model, what an upstream has been refused since a moment. It is "" if there is nothing.
func Explain(h *home.Home, u *home.Upstream, since time.Time) string {
	refusals := Refusals(h, u, since)
	if len(refusals) == 0 {
		return ""
	}
	var whats []string
	cure := ""
	for _, r := range refusals[:min(len(refusals), maxExplained)] {
		whats = append(whats, r.What)
		if r.Offer != nil && cure == "" {
			cure = fmt.Sprintf(" Only the user can allow that: in the ToolFunnel app, or with `%s`.", r.Offer.Command(u))
		}
	}
	if len(refusals) > maxExplained {
		whats = append(whats, "more")
	}
	return fmt.Sprintf("The sandbox kept %s from %s.%s", u.ID, strings.Join(whats, ", and from "), cure)
}

// Describe says in plain words what a sandbox lets its server reach.
func Describe(s *home.Sandbox) (sentences []string) {
	list := func(grants []string) string {
		return strings.ReplaceAll(strings.Join(grants, ", "), home.ProjectDir, "the client's project")
	}
	if len(s.Write) > 0 {
		sentences = append(sentences, "It can read and change "+list(s.Write)+".")
	}
	if len(s.Read) > 0 {
		sentences = append(sentences, "It can read "+list(s.Read)+".")
	}
	if len(sentences) == 0 {
		sentences = append(sentences, "It can reach none of your files.")
	}
	switch hosts := s.Network.Hosts(); {
	case s.Network.IsOpen() && len(hosts) > 0:
		return append(sentences, "It can reach the internet and "+list(hosts)+".")
	case s.Network.IsOpen():
		return append(sentences, "It can reach the internet, but not this computer or your local network.")
	case len(hosts) > 0:
		return append(sentences, "On the network it can reach only "+list(hosts)+".")
	}
	return append(sentences, "It has no network.")
}
