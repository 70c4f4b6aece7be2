package desktop

import (
	"fmt"
	"strings"

	"toolfunnel/gateway/gate"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// Approval is a call that waits for a person, with every hidden character spelled out.
type Approval struct {
	ID        string          `json:"id"`
	Client    string          `json:"client"`
	Tool      string          `json:"tool"`
	Upstream  string          `json:"upstream"`
	Questions []gate.Question `json:"questions"`
	Arguments string          `json:"arguments"`
	// Passages are the arguments that have several lines, such as code, as they would be read.
	Passages     []Passage `json:"passages"`
	OffersAlways bool      `json:"offersAlways"`
	Deadline     int64     `json:"deadline"` // Unix milliseconds
}

// Passage is one string among a call's arguments.
type Passage struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Approvals returns the calls that wait, oldest first.
func (a App) Approvals() []Approval {
	approvals := []Approval{}
	for _, p := range a.hub.Pending() {
		approval := Approval{
			ID: p.ID, Client: clientName(p.Client), Tool: visible.Text(p.Tool), Upstream: visible.Text(p.Upstream),
			Arguments: p.ReadableArguments(), Passages: appendPassages([]Passage{}, "", p.Arguments, 0),
			OffersAlways: p.OffersAlways, Deadline: p.Deadline.UnixMilli(),
		}
		for _, q := range p.Questions {
			approval.Questions = append(approval.Questions, gate.Question{
				Hook: visible.Text(q.Hook), Reason: visible.Text(q.Reason),
			})
		}
		approvals = append(approvals, approval)
	}
	return approvals
}

func appendPassages(passages []Passage, path string, value rawjson.Value, depth int) []Passage {
	const maxDepth = 4 // what lies deeper is still among the whole arguments
	if text := rawjson.Text(value); strings.Contains(strings.TrimSpace(text), "\n") {
		return append(passages, Passage{
			visible.Text(strings.TrimPrefix(path, ".")), visible.Text(strings.ReplaceAll(text, "\r\n", "\n")),
		})
	}
	if depth == maxDepth {
		return passages
	}
	for _, member := range rawjson.Members(value) {
		passages = appendPassages(passages, path+"."+member.Name, member.Value, depth+1)
	}
	for i, item := range rawjson.Items(value) {
		passages = appendPassages(passages, fmt.Sprintf("%s[%d]", path, i), item, depth+1)
	}
	return passages
}

// Answer is "once", "always", or anything else to deny.
func (a App) Answer(id, answer string) error { return a.hub.Answer(id, gate.Answer(answer)) }
