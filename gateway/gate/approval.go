package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// Approval is one call that waits for a person.
type Approval struct {
	Client    string        `json:"client"`
	Subject   string        `json:"subject,omitzero"` // whom the client's token names
	Tool      string        `json:"tool"`
	Upstream  string        `json:"upstream,omitzero"`
	Arguments rawjson.Value `json:"arguments"` // whole, as the tool would get them
	Questions []Question    `json:"questions"`
	Program   string        `json:"program,omitzero"` // the source of the one that makes the call
	Deadline  time.Time     `json:"deadline"`

	// These say which answers there are, beside Deny and AllowOnce.
	OffersRun     bool `json:"offersRun,omitzero"`
	OffersSession bool `json:"offersSession,omitzero"`
	OffersAlways  bool `json:"offersAlways"`
}

// Question is one reason to ask.
type Question struct {
	Hook   string `json:"hook,omitzero"` // empty if the gateway itself asks
	Reason string `json:"reason"`

	liftable bool // an answer to it may cover later calls too
}

func (q Question) String() string {
	if q.Hook == "" {
		return q.Reason
	}
	return q.Reason + " (" + q.Hook + ")"
}

func hooksOf(questions []Question) (ids []string) {
	for _, question := range questions {
		ids = append(ids, question.Hook)
	}
	return ids
}

// Answer is a person's verdict on an Approval.
type Answer string

// Any other Answer is a denial.
const (
	Deny         Answer = "deny"
	AllowOnce    Answer = "once"
	AllowRun     Answer = "run"     // this tool, until the program that calls it ends
	AllowSession Answer = "session" // this tool, until the client leaves
	AllowAlways  Answer = "always"
)

// Allowances are the answers that let the call run, narrowest first.
func (a Approval) Allowances() []Answer {
	answers := []Answer{AllowOnce}
	if a.OffersRun {
		answers = append(answers, AllowRun)
	}
	if a.OffersSession {
		answers = append(answers, AllowSession)
	}
	if a.OffersAlways {
		answers = append(answers, AllowAlways)
	}
	return answers
}

// ErrNoApp is an Approver's answer when there is no app to ask.
var ErrNoApp = errors.New("the ToolFunnel app is not running")

// Approver is the seam through which the desktop app asks.
type Approver interface {
	// Approve waits for a person, or for the end of ctx. With launch set, it starts the app if need be.
	Approve(ctx context.Context, approval Approval, launch bool) (Answer, error)
}

// Claude Code shows only the first three lines of a form's message, each cut at the terminal's width.
const lineWidth = 76

// Message is the approval as plain text. Its first three lines hold the tool and its arguments in brief.
func (a Approval) Message() string {
	client := visible.Brief(cmp.Or(visible.Line(a.Client), "A client"), 24)
	brief, _ := a.brief()
	lines := append([]string{fmt.Sprintf("%s wants to run %s.", client, visible.Line(a.Tool))}, brief...)
	for _, question := range a.Questions {
		lines = append(lines, question.String())
	}
	if a.Subject != "" {
		lines = append(lines, "It comes with the token of "+visible.Line(a.Subject)+".")
	}
	lines = append(lines, "", "Arguments:", a.ReadableArguments())
	if a.Program != "" {
		lines = append(lines, "", "The call comes from this program:", a.Program)
	}
	return visible.Text(strings.Join(lines, "\n"))
}

// brief is the arguments in at most two lines, short ones first. If they do not fit, the second says so.
func (a Approval) brief() (lines []string, whole bool) {
	var parts []string
	for _, member := range rawjson.Members(a.Arguments) {
		parts = append(parts, member.Name+"="+oneLineOf(member.Value))
	}
	if a.Arguments.Kind() != '{' {
		parts = []string{oneLineOf(a.Arguments)}
	}
	if len(parts) == 0 {
		return []string{"It has no arguments."}, true
	}
	slices.SortStableFunc(parts, func(a, b string) int { return len(a) - len(b) })
	text := []rune(strings.ReplaceAll(visible.Text(strings.Join(parts, " ")), "\n", `\n`))
	switch {
	case len(text) <= lineWidth:
		return []string{string(text)}, true
	case len(text) <= 2*lineWidth:
		return []string{string(text[:lineWidth]), string(text[lineWidth:])}, true
	}
	warning := fmt.Sprintf("Too long to show here: %d more characters follow.", len(text)-lineWidth+1)
	return []string{visible.Brief(string(text), lineWidth-1), warning}, false
}

// oneLineOf undoes the escapes that only hide text.
func oneLineOf(value rawjson.Value) string {
	if value.Kind() == '"' {
		return string(rawjson.Quote(rawjson.Text(value)))
	}
	var line strings.Builder
	for part := range strings.Lines(rawjson.Indent(value)) {
		line.WriteString(strings.TrimSpace(part))
	}
	return line.String()
}

// ReadableArguments lays the arguments out for a person, with any escapes that only hide text undone.
func (a Approval) ReadableArguments() string { return visible.Text(rawjson.Indent(a.Arguments)) }
