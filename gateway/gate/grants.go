package gate

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"toolfunnel/hooks"
)

// grants are the answers that cover later calls: each lifts one rule for one tool.
type grants struct{ lifted sync.Map }

type grant struct {
	rule string
	tool hooks.Tool
}

func (g *grants) add(tool hooks.Tool, questions []Question) {
	for _, question := range questions {
		g.lifted.Store(grant{question.Hook, tool}, true)
	}
}

// open returns those of questions that no grant answers.
func (g *grants) open(tool hooks.Tool, questions []Question) []Question {
	return slices.DeleteFunc(slices.Clone(questions), func(question Question) bool {
		_, lifted := g.lifted.Load(grant{question.Hook, tool})
		return lifted && question.liftable
	})
}

// Program is one run of a program that calls tools.
type Program struct {
	ID     string
	Source string

	began  time.Time
	asking chan struct{} // holds a token while one of its calls waits for a person
	grants grants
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
