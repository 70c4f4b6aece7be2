package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"toolfunnel/hooks"
)

// lift lets an answer cover the tool's later calls, for as long as grants lasts and the user does not take it back.
func (p *pending) lift(grants *hooks.Memory, questions []Question) {
	for _, question := range questions {
		grants.Lift(question.Hook+p.gate.Home.AnswersMark(), p.tool.Names)
	}
}

// unlifted returns those of questions that no earlier answer covers.
func (p *pending) unlifted(grants *hooks.Memory, questions []Question) []Question {
	return slices.DeleteFunc(slices.Clone(questions), func(question Question) bool {
		return question.liftable && grants.IsLifted(question.Hook+p.gate.Home.AnswersMark(), p.tool.Names)
	})
}

// sessionOf returns the session that a call belongs to, and its memory.
func (g *Gate) sessionOf(call Call) (hooks.Session, *hooks.Memory) {
	if g.ClientRun == nil {
		return g.Session, &g.memory
	}
	shared := g.ClientRun.Conversation(g.conversationOf(call))
	session := g.Session
	session.ID = shared.ID
	return session, shared.Memory
}

func (g *Gate) conversationOf(call Call) string {
	return cmp.Or(call.Conversation, g.ClientRun.ConversationIn(call.Params))
}

// Program is one run of a program that calls tools.
type Program struct {
	ID     string
	Source string

	began   time.Time
	session hooks.Session
	asking  chan struct{} // holds a token while one of its calls waits for a person
	grants  hooks.Memory

	hasReadMark atomic.Bool
}

// NewProgram starts a run.
func NewProgram(source string) *Program {
	id := strings.ToLower(rand.Text()[:10])
	return &Program{ID: id, Source: source, began: time.Now(), asking: make(chan struct{}, 1)}
}

// takeTurn lets the program's calls ask one by one, since an answer may cover those that wait.
func (p *Program) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case p.asking <- struct{}{}:
		return func() { <-p.asking }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
