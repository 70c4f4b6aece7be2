package gate

import (
	"context"
	"slices"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// No person reads a form and declines it this quickly. A client without a screen takes under 20 ms.
const quickestPerson = 400 * time.Millisecond

var answerTitles = map[Answer]string{
	AllowOnce: "Once", AllowRun: "This run of the program", AllowSession: "This session", AllowAlways: "Always",
}

func showsForms(client mcp.Client) bool {
	elicitation := rawjson.Members(client.Capabilities).Object("elicitation")
	return elicitation != nil && (elicitation.Has("form") || !elicitation.Has("url"))
}

// form has a box that must be ticked, because some clients accept a form without fields and never show it.
func form(approval Approval) rawjson.Object {
	fields := rawjson.Of("approve", rawjson.Of("type", "boolean", "title", "Allow this call"))
	if answers := approval.Allowances(); len(answers) > 1 {
		var titles []string
		for _, answer := range answers {
			titles = append(titles, answerTitles[answer])
		}
		scope := rawjson.Of("type", "string", "title", "Allow this tool", "enum", answers, "enumNames", titles,
			"default", AllowOnce)
		fields = fields.With("scope", scope.Value())
	}
	return rawjson.Of("type", "object", "properties", fields, "required", []string{"approve"})
}

// elicit puts the approval to the person in a form of the client's.
func elicit(ctx context.Context, caller mcp.Caller, approval Approval) (Answer, error) {
	began := time.Now()
	reply, err := caller.Ask(ctx, "elicitation/create",
		rawjson.Of("message", approval.Message(), "requestedSchema", form(approval)))
	content := reply.Object("content")
	switch accepted := reply.Text("action") == "accept"; {
	case err != nil:
		return Deny, err
	case !accepted && time.Since(began) < quickestPerson:
		return Deny, errNotShown
	case reply.Text("action") == "cancel":
		return Deny, errDismissed
	case !accepted || !content.IsTrue("approve"):
		return Deny, nil
	case slices.Contains(approval.Allowances(), Answer(content.Text("scope"))):
		return Answer(content.Text("scope")), nil
	}
	return AllowOnce, nil
}
