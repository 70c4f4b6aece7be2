package desktop

import (
	"fmt"
	"strings"

	"toolfunnel/gateway/gate"
	"toolfunnel/internal/rawjson"
)

// Approval is a call that waits for a person.
type Approval struct {
	ID        string          `json:"id"`
	Client    string          `json:"client"`
	Subject   string          `json:"subject"` // whom its token names
	Tool      string          `json:"tool"`
	Upstream  string          `json:"upstream"`
	Questions []gate.Question `json:"questions"`
	Arguments string          `json:"arguments"`
	// Passages are the arguments that have several lines, such as code, as they would be read.
	Passages []Passage `json:"passages"`
	// Brief are the short arguments of a call that also has long ones, among which they would be lost.
	Brief         []Passage `json:"brief"`
	Program       string    `json:"program"` // the source of the one that makes the call
	OffersRun     bool      `json:"offersRun"`
	OffersSession bool      `json:"offersSession"`
	OffersAlways  bool      `json:"offersAlways"`
	Deadline      int64     `json:"deadline"` // Unix milliseconds
}

// Passage is one string among a call's arguments.
type Passage struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Approvals returns the calls that wait, oldest first.
func (a App) Approvals() []Approval {
	var approvals []Approval
	for _, p := range a.hub.Pending() {
		approval := Approval{
			ID: p.ID, Client: clientName(p.Client), Tool: p.Tool, Upstream: p.Upstream,
			Arguments: p.ReadableArguments(), Questions: p.Questions, Passages: appendPassages(nil, "", p.Arguments, 0),
			Subject: p.Subject, Brief: briefOf(p.Arguments), Program: p.Program,
			OffersRun: p.OffersRun, OffersSession: p.OffersSession, OffersAlways: p.OffersAlways,
			Deadline: p.Deadline.UnixMilli(),
		}
		approvals = append(approvals, approval)
	}
	return approvals
}

func briefOf(arguments rawjson.Value) []Passage {
	const shortBytes = 200
	all := rawjson.Members(arguments)
	var brief []Passage
	for _, argument := range all {
		if len(argument.Value) <= shortBytes && !strings.Contains(rawjson.Text(argument.Value), "\n") {
			brief = append(brief, Passage{argument.Name, string(argument.Value)})
		}
	}
	if len(brief) == len(all) {
		return nil
	}
	return brief
}

func appendPassages(passages []Passage, path string, value rawjson.Value, depth int) []Passage {
	const maxDepth = 4 // what lies deeper is still among the whole arguments
	if text := rawjson.Text(value); strings.Contains(strings.TrimSpace(text), "\n") {
		return append(passages, Passage{
			strings.TrimPrefix(path, "."), text,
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

// Answer is one of package gate's. One that the approval does not offer denies.
func (a App) Answer(id, answer string) error { return a.hub.Answer(id, gate.Answer(answer)) }
