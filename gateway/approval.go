package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
	"toolfunnel/mcp"
)

// ApprovalLimit is how long a person has to answer. Clients give up on a call after 60 seconds.
const ApprovalLimit = 55 * time.Second

// Approval is one call that waits for a person.
type Approval struct {
	Client    string        `json:"client"`
	Tool      string        `json:"tool"`
	Upstream  string        `json:"upstream,omitzero"`
	Arguments rawjson.Value `json:"arguments"` // whole, as the tool would get them
	Questions []Question    `json:"questions"`
	// OffersAlways is set if "always allow this tool" is one of the answers.
	OffersAlways bool      `json:"offersAlways"`
	Deadline     time.Time `json:"deadline"`
}

// Question is one reason to ask.
type Question struct {
	Hook   string `json:"hook,omitzero"` // empty if the gateway itself asks
	Reason string `json:"reason"`

	byRule bool
}

// Answer is a person's verdict on an Approval.
type Answer string

// Any other Answer is a denial.
const (
	Deny        Answer = "deny"
	AllowOnce   Answer = "once"
	AllowAlways Answer = "always"
)

// ErrNoApp is an Approver's answer when there is no app to ask.
var ErrNoApp = errors.New("the ToolFunnel app is not running")

// Approver is the seam through which the desktop app asks.
type Approver interface {
	// Approve waits for a person, or for the end of ctx. With launch set, it starts the app if need be.
	Approve(ctx context.Context, approval Approval, launch bool) (Answer, error)
}

func (s *Session) questionsFor(v view, c *call, verdict hooks.Verdict) (questions []Question) {
	if verdict.Decision == hooks.Ask {
		for _, step := range verdict.Deciding() {
			questions = append(questions, Question{step.Hook, step.Reason, step.Rule})
		}
	}
	if function := c.tool.Builtin; function != nil && function.NeedsPerson != nil {
		if reason := function.NeedsPerson(s.builtinEnv(v), rawjson.Members(c.gated.Input)); reason != "" {
			questions = append(questions, Question{Reason: reason})
		}
	}
	return questions
}

// getApproval asks a person, and then checks that what they approved is still allowed.
func (s *Session) getApproval(
	ctx context.Context, v view, c *call, verdict hooks.Verdict, questions []Question,
) (view, error) {
	approval := Approval{
		Client: c.gated.Session.Client, Tool: c.tool.Names.Name, Upstream: c.tool.Names.Upstream, Arguments: c.gated.Input,
		Questions: questions, Deadline: time.Now().Add(ApprovalLimit),
		OffersAlways: !c.gated.Management && !slices.ContainsFunc(questions, func(q Question) bool { return !q.byRule }),
	}
	answer, err := s.ask(ctx, c.caller, approval)
	if err != nil {
		return v, &denial{
			hook:   questions[0].Hook,
			reason: strings.TrimSpace(fmt.Sprintf("%s It needs a person's approval, and %v.", questions[0].Reason, err)),
		}
	}
	c.approved = true

	v, err = s.resolveAgain(ctx, c)
	if err != nil {
		return v, err
	}
	if err := heed(v, v.Hooks.Again(ctx, &c.gated, verdict)); err != nil {
		return v, err
	}
	if answer == AllowAlways && approval.OffersAlways {
		s.allowAlways(ctx, c, questions)
	}
	return v, nil
}

func (s *Session) allowAlways(ctx context.Context, c *call, questions []Question) {
	var rules []string
	for _, question := range questions {
		rules = append(rules, question.Hook)
	}
	if err := (ops.Ops{Home: s.gateway.Home, Via: ops.ViaUI}).Except(ctx, c.tool.ID, rules...); err != nil {
		slog.Warn("the call is allowed, but only this once", "tool", c.tool.ID, "cause", err)
	}
}

var (
	errDeclined    = errors.New("the user did not give it")
	errNobodyToAsk = errors.New("this client cannot ask. The user can open the ToolFunnel app and have you try again, " +
		"or do it themselves with `toolfunnel tools run` in a terminal")
)

// ask tries the running app, then the client, then an app that it starts. Without an error the call is allowed.
func (s *Session) ask(ctx context.Context, caller mcp.Caller, approval Approval) (Answer, error) {
	ctx, cancel := context.WithDeadlineCause(ctx, approval.Deadline,
		fmt.Errorf("nobody answered within %v", ApprovalLimit))
	defer cancel()
	answer, err := Deny, ErrNoApp
	app := s.gateway.Approver
	if app != nil {
		answer, err = app.Approve(ctx, approval, false)
	}
	switch {
	case !errors.Is(err, ErrNoApp):
	case showsForms(caller.Client()):
		answer, err = elicit(ctx, caller, approval)
	case app != nil:
		answer, err = app.Approve(ctx, approval, true)
	}
	switch {
	case ctx.Err() != nil:
		return Deny, context.Cause(ctx)
	case errors.Is(err, ErrNoApp):
		return Deny, errNobodyToAsk
	case err != nil:
		return Deny, fmt.Errorf("asking failed: %w", err)
	case answer != AllowOnce && answer != AllowAlways:
		return Deny, errDeclined
	}
	return answer, nil
}

func showsForms(client mcp.Client) bool {
	elicitation := rawjson.Members(client.Capabilities).Object("elicitation")
	return elicitation != nil && (elicitation.Has("form") || !elicitation.Has("url"))
}

// The form has a box to tick because some clients accept an empty form without showing it.
const approvalForm = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Allow this call"}},` +
	`"required":["approve"]}`

func elicit(ctx context.Context, caller mcp.Caller, approval Approval) (Answer, error) {
	reply, err := caller.Ask(ctx, "elicitation/create",
		rawjson.Of("message", approval.Message(), "requestedSchema", rawjson.Value(approvalForm)))
	if reply.Text("action") == "accept" && reply.Object("content").IsTrue("approve") {
		return AllowOnce, err
	}
	return Deny, err
}

// Message is the approval as plain text.
func (a Approval) Message() string {
	var text strings.Builder
	client := a.Client
	if client == "" {
		client = "A client"
	}
	fmt.Fprintf(&text, "%s wants to run %s.\n", oneLine(client), oneLine(a.Tool))
	for _, question := range a.Questions {
		fmt.Fprintf(&text, "\n%s", question.Reason)
		if question.Hook != "" {
			fmt.Fprintf(&text, " (%s)", question.Hook)
		}
	}
	fmt.Fprintf(&text, "\n\nArguments:\n%s", a.ReadableArguments())
	return visible.Text(text.String())
}

// ReadableArguments lays the arguments out for a person, with any escapes that only hide text undone.
func (a Approval) ReadableArguments() string { return visible.Text(rawjson.Indent(a.Arguments)) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
