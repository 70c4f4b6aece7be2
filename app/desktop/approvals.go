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
	// Multiline are the arguments that have several lines, such as code, as they would be read.
	Multiline []Argument `json:"multiline"`
	// Brief are the short arguments of a call that also has long ones, among which they would be lost.
	Brief         []Argument `json:"brief"`
	Program       string     `json:"program"` // the source of the one that makes the call
	OffersRun     bool       `json:"offersRun"`
	OffersSession bool       `json:"offersSession"`
	OffersAlways  bool       `json:"offersAlways"`
	Deadline      int64      `json:"deadline"` // Unix milliseconds
}

// Argument is one value among a call's arguments.
type Argument struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Approvals returns the calls that wait, oldest first.
func (a App) Approvals() []Approval {
	var approvals []Approval
	for _, p := range a.hub.Pending() {
		approvals = append(approvals, Approval{
			ID: p.ID, Client: clientName(p.Client), Tool: p.Tool, Upstream: p.Upstream,
			Arguments: p.ReadableArguments(), Questions: p.Questions, Multiline: appendMultiline(nil, "", p.Arguments, 0),
			Subject: p.Subject, Brief: briefOf(p.Arguments), Program: p.Program,
			OffersRun: p.OffersRun, OffersSession: p.OffersSession, OffersAlways: p.OffersAlways,
			Deadline: p.Deadline.UnixMilli(),
		})
	}
	return approvals
}

func briefOf(arguments rawjson.Value) []Argument {
	const shortBytes = 200
	all := rawjson.Members(arguments)
	var brief []Argument
	for _, argument := range all {
		if len(argument.Value) <= shortBytes && !strings.Contains(rawjson.Text(argument.Value), "\n") {
			brief = append(brief, Argument{argument.Name, string(argument.Value)})
		}
	}
	if len(brief) == len(all) {
		return nil
	}
	return brief
}

func appendMultiline(found []Argument, path string, value rawjson.Value, depth int) []Argument {
	const maxDepth = 4 // what lies deeper is still among the whole arguments
	if text := rawjson.Text(value); strings.Contains(strings.TrimSpace(text), "\n") {
		return append(found, Argument{strings.TrimPrefix(path, "."), text})
	}
	if depth == maxDepth {
		return found
	}
	for _, member := range rawjson.Members(value) {
		found = appendMultiline(found, path+"."+member.Name, member.Value, depth+1)
	}
	for i, item := range rawjson.Items(value) {
		found = appendMultiline(found, fmt.Sprintf("%s[%d]", path, i), item, depth+1)
	}
	return found
}

// Answer takes a gate.Answer. One that the approval does not offer denies the call.
func (a App) Answer(id, answer string) error { return a.hub.Answer(id, gate.Answer(answer)) }
