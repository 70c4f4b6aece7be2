package code

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"toolfunnel/internal/rawjson"
)

func (r *run) call(ctx context.Context, id, tool string, args rawjson.Value) error {
	if r.calls.Add(1) > MaxCalls {
		return fmt.Errorf("the program passed its limit of %d calls", MaxCalls)
	}
	if r.inFlight == MaxInFlight {
		return fmt.Errorf("the program has more than %d calls open", MaxInFlight)
	}
	r.inFlight++
	index := r.report.addCall(tool, args)
	done := make(chan struct{})
	previous := r.enqueue(tool, done)
	go func() {
		defer close(done)
		call := finishedCall{id: id, index: index, err: r.awaitTurn(ctx, previous)}
		if call.err == nil {
			call.answer, call.err = r.Call(ctx, tool, args)
		}
		r.finished <- call
	}()
	return nil
}

// enqueue returns the channel of the call before this one in its queue, or nil.
func (r *run) enqueue(tool string, done chan struct{}) (previous chan struct{}) {
	if r.Queue == nil {
		return nil
	}
	if queue := r.Queue(tool); queue != "" {
		last, _ := r.queues.Swap(queue, done)
		previous, _ = last.(chan struct{})
	}
	return previous
}

func (r *run) awaitTurn(ctx context.Context, previous <-chan struct{}) error {
	if previous == nil {
		return nil
	}
	select {
	case <-previous:
	case <-ctx.Done():
	}
	if r.ended.Load() || ctx.Err() != nil {
		return Refused(errors.New("the program ended before this call's turn"))
	}
	return nil
}

// wait replies to a worker that has nothing to do.
func (r *run) wait(ctx context.Context, timerMillis string) error {
	var timer <-chan time.Time
	if millis, err := strconv.ParseFloat(timerMillis, 64); err == nil {
		delay := time.Duration(min(millis, float64(24*time.Hour/time.Millisecond))) * time.Millisecond
		if r.inFlight == 0 {
			r.slept += delay
		}
		timer = time.After(delay)
	}
	if r.slept > MaxSleep {
		return fmt.Errorf("the program's timers would wait longer than the limit of %v", MaxSleep)
	}
	if r.timeLeft <= 0 || timer == nil && r.inFlight == 0 {
		return r.outOfTime()
	}
	select {
	case call := <-r.finished:
		r.note(call, ctx.Err() != nil)
		r.send(reply(call.id, call.answer, call.err))
	case <-timer:
		r.send(message{replyTimer})
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (r *run) note(call finishedCall, cancelled bool) {
	r.inFlight--
	r.report.endCall(call.index, call.err, cancelled)
}

func reply(id string, answer Answer, err error) message {
	if err != nil {
		return message{replyError, id, err.Error()}
	}
	if answer.JSON != "" && answer.JSON == answer.Text {
		answer.JSON = sameAsText
	}
	return message{replyAnswer, id, answer.Text, answer.JSON, string(answer.Structured), string(answer.Content)}
}
