package relay

import (
	"context"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// deliver takes a message from the server.
func (run *Run) deliver(m *mcp.Message) {
	if run.ctx.Err() != nil {
		return
	}
	m = m.Verbatim()
	switch {
	case m.Method == "" && !rawjson.IsNull(m.ID):
		run.settle(m)
		return
	case m.Method == acknowledged:
		if p := run.find(m.Meta().Get(spec.MetaKeySubscriptionID)); p != nil && p.step != nil {
			run.record(p, m)
			return
		}
	case m.IsRequest():
		run.noteQuestion(m)
	case mcp.IsListChange(m.Method):
		run.isUsed.Store(true) // the client will list again, and must not get the old list
		run.relay.forgetRecalled(m.Method)
		run.listChanged()
	}
	run.mu.Lock()
	earlier := run.lastAnswered
	run.lastAnswered = nil
	run.mu.Unlock()
	if earlier != nil {
		chans.PollFor(earlier, orderLimit)
	}
	run.relay.owner.Send(m)
}

func (run *Run) find(id rawjson.Value) *pending {
	run.mu.Lock()
	defer run.mu.Unlock()
	return run.pending[idKey(id)]
}

// settle ends the request that a response is for. One for no request is dropped, since no hook would have seen it.
func (run *Run) settle(response *mcp.Message) {
	run.mu.Lock()
	p := run.pending[idKey(response.ID)]
	delete(run.pending, idKey(response.ID))
	if p != nil && p.finished != nil {
		run.lastAnswered = p.finished
	}
	run.mu.Unlock()
	if p == nil {
		return
	}
	p.response = response
	run.record(p, response)
	close(p.answered)
}

func (run *Run) record(p *pending, answer *mcp.Message) {
	endsSubscription := p.request.Method == listen && answer.Result != nil
	if p.question != "" && !run.isCalled.Load() && !endsSubscription {
		run.relay.remember(p, answer)
	}
	if p.step != nil {
		run.relay.reply(p.step, answer)
	}
}

func (run *Run) noteQuestion(question *mcp.Message) {
	answered := func(*mcp.Message) {}
	run.mu.Lock()
	defer run.mu.Unlock()
	if question.Method == "roots/list" {
		applied, finish := context.WithTimeout(run.ctx, upstream.RootsLimit)
		run.rootsApplied = applied.Done()
		answered = func(answer *mcp.Message) {
			run.relay.noteRoots(answer.Result)
			time.AfterFunc(upstream.RootsDelay, finish)
		}
	}
	run.asked[idKey(question.ID)] = answered
}

// answer passes on the client's answer, unless it is to a question of an earlier run.
func (run *Run) answer(m *mcp.Message) {
	run.mu.Lock()
	answered := run.asked[idKey(m.ID)]
	delete(run.asked, idKey(m.ID))
	run.mu.Unlock()
	if answered != nil {
		answered(m)
		run.post(m)
	}
}

// awaitRoots gives a server that has only just started the time to apply its roots, before its first call.
func (run *Run) awaitRoots() {
	run.mu.Lock()
	applied := run.rootsApplied
	run.mu.Unlock()
	if applied != nil && !run.isCalled.Load() {
		<-applied
	}
}

// lost ends the relay too, unless the server failed where its client had no need of it yet.
func (run *Run) lost(cause error) {
	wasStopped := run.ctx.Err() != nil
	run.end(cause)
	if !wasStopped && run.isUsed.Load() && run.isGreeted() {
		run.relay.exit(cause)
	}
}
