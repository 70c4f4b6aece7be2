package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

const (
	initialize   = "initialize"
	initialized  = "notifications/initialized"
	discover     = "server/discover"
	setLevel     = "logging/setLevel"
	listen       = "subscriptions/listen"
	acknowledged = "notifications/subscriptions/acknowledged"
)

// A repeated request that the server once answered is waited for this long before the next is sent.
const repeatLimit = 5 * time.Second

// step is one message of the client's opening.
type step struct {
	request  *mcp.Message
	question string            // under which its answer is remembered; may be empty
	replies  chan *mcp.Message // for the client: a listen's acknowledgement, and the response
	finished <-chan struct{}   // closed once the client has been sent the response

	// These are guarded by the relay's lock.
	isAnswered bool // so the next run's answer is not for the client
	isOver     bool // it has been cancelled, or a later one has replaced it
}

func (r *Relay) addStepLocked(s *step) {
	for _, earlier := range r.opening {
		if earlier.request.Method == setLevel && s.request.Method == setLevel && earlier.isAnswered {
			earlier.isOver = true
		}
	}
	r.opening = append(r.opening, s)
	r.notifyLocked()
}

// Open answers a request of the opening, from memory or from the server. Guard has each result before the client.
// There is no response if the server ends before it answers, as there would be none without us.
func (e *Exchange) Open(ctx context.Context, guard func(rawjson.Object) rawjson.Object) *mcp.Message {
	if e.request.Method == listen {
		present, stop := mcp.WhilePresent(ctx)
		defer stop()
		defer e.relay.endSubscription(e.step)
		ctx = present
	}
	for reply := e.awaitReply(ctx); reply != nil; reply, _ = chans.Receive(ctx, e.step.replies) {
		if reply.Method == acknowledged {
			if reply == e.recalled {
				e.relay.owner.Send(reply)
			}
			continue
		}
		e.response = reply
		if reply.Error != nil {
			return e.Reply(nil, reply.Error)
		}
		return e.Reply(guard(reply.Result), nil)
	}
	return nil
}

var errRunEnded = errors.New("the server has ended")

// awaitReply starts the server, unless the step has been answered from memory.
func (e *Exchange) awaitReply(ctx context.Context) *mcp.Message {
	if e.recalled != nil {
		return e.recalled
	}
	alive, ended := context.WithCancelCause(ctx) // for as long as the server may still reply
	defer ended(nil)
	go func() {
		err := e.relay.owner.Start(context.WithoutCancel(ctx))
		if run := e.relay.live(); err == nil && run != nil {
			_ = chans.Wait(alive, run.ctx.Done())
		}
		ended(cmp.Or(err, errRunEnded))
	}()
	reply, err := chans.Receive(alive, e.step.replies)
	if err != nil && ctx.Err() == nil && !errors.Is(err, errRunEnded) {
		e.relay.exit(err)
	}
	return reply
}

func (r *Relay) endSubscription(s *step) {
	r.mu.Lock()
	s.isOver = true
	run := r.liveLocked()
	r.mu.Unlock()
	if run != nil {
		run.cancel(s.request.ID)
	}
}

// nextStep returns the step at a place in the opening. Without one, it gives a channel that is closed at any change.
func (r *Relay) nextStep(at int) (_ *step, isOpen bool, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at < len(r.opening) {
		return r.opening[at], r.isOpen, nil
	}
	return nil, r.isOpen, r.changed
}

// follow sends the server the client's opening: what it has missed, and then each step as it comes.
func (run *Run) follow() {
	var greeting *pending
	for at := 0; ; {
		s, isOpen, changed := run.relay.nextStep(at)
		if s != nil {
			at++
			if sent := run.take(s); sent != nil && (s.request.Method == initialize || s.request.Method == discover) {
				greeting = sent
			}
			continue
		}
		if isOpen && !run.isGreeted() {
			run.finishGreeting(greeting)
		}
		if chans.Wait(run.ctx, changed) != nil {
			return
		}
	}
}

// take sends one step, and returns its request if it is one.
func (run *Run) take(s *step) *pending {
	run.relay.mu.Lock()
	isOver, isRepeat := s.isOver, s.isAnswered
	run.relay.mu.Unlock()
	switch {
	case isOver:
		return nil
	case !s.request.IsRequest():
		run.post(s.request)
		return nil
	case !isRepeat:
		run.isUsed.Store(true)
	}
	sent := &pending{request: s.request, question: s.question, step: s, finished: s.finished}
	run.send(sent)
	switch {
	case s.request.Method == initialize: // nothing may overtake it
		_ = chans.Wait(run.ctx, sent.answered)
	case isRepeat && s.request.Method != listen:
		chans.PollFor(sent.answered, repeatLimit)
	}
	return sent
}

// reply hands the client what the server says to a step, unless the client has had that already.
func (r *Relay) reply(s *step, m *mcp.Message) {
	endsSubscription := s.request.Method == listen && m.Method == ""
	r.mu.Lock()
	isDue := !s.isOver && (!s.isAnswered || endsSubscription)
	s.isAnswered = true
	s.isOver = s.isOver || endsSubscription
	r.mu.Unlock()
	if !isDue {
		return
	}
	if m.Method == acknowledged {
		r.owner.Send(m) // at once, since the subscription's notifications may be right behind it
	}
	s.replies <- m
}

// finishGreeting takes what the server says of itself from its answer to the client's greeting.
func (run *Run) finishGreeting(greeting *pending) {
	if meta := run.relay.metaOfEra(); greeting == nil && meta != nil { // a modern client need not greet
		greeting = run.ownRequest(discover, nil)
		run.send(greeting)
	}
	if greeting != nil {
		if chans.Wait(run.ctx, greeting.answered) != nil {
			return
		}
		if err := greeting.response.Error; err != nil && greeting.request.Method == initialize {
			run.end(errors.New("it refused the handshake: " + err.Message))
			return
		}
		run.server = mcp.ServerOf(greeting.request.Method, greeting.response.Result)
	}
	close(run.greeted)
}

// isOpening reports whether a method sets a session up, so that each run of the server must hear it.
func isOpening(method string) bool {
	return slices.Contains([]string{initialize, discover, setLevel, listen}, method)
}
