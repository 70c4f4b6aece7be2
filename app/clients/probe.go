package clients

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
)

// parallelProbes is how many servers are started at once to see that they answer.
const parallelProbes = 8

// Stage is how far a move has come with trying a server.
type Stage string

// The stages. Each server ends in one of the last three.
const (
	StageWaiting  Stage = "waiting"
	StageRunning  Stage = "trying"
	StageAnswered Stage = "answered"
	StageFailed   Stage = "failed"
	StageSkipped  Stage = "skipped"
)

// Progress is news of one server during a move.
type Progress struct {
	Client, ClientName, Name string
	Stage                    Stage
	// Skip stops trying the server, and leaves it in its client. It may be called at any time.
	Skip func()
}

// probeAll tries the leaving servers of all clients side by side. Those of one upstream take
// turns, since many servers cannot run twice.
func (b *batch) probeAll(moves []*move) {
	var reporting sync.Mutex
	var running sync.WaitGroup
	slots := make(chan struct{}, parallelProbes)
	turns := map[string]chan struct{}{}
	for _, mv := range moves {
		environ := sync.OnceValue(mv.environment)
		for _, s := range mv.leaving() {
			ctx, skip := context.WithCancel(b.ctx)
			report := func(stage Stage) {
				reporting.Lock()
				defer reporting.Unlock()
				if b.options.Progress != nil {
					b.options.Progress(Progress{Client: mv.ID, ClientName: mv.Name, Name: s.Name, Stage: stage, Skip: skip})
				}
			}
			turn := cmp.Or(turns[s.ID], make(chan struct{}, 1))
			turns[s.ID] = turn
			report(StageWaiting)
			running.Go(func() {
				defer skip()
				defer enter(ctx, turn)()
				defer enter(ctx, slots)()
				if ctx.Err() == nil {
					report(StageRunning)
				}
				report(mv.probe(ctx, s, environ()))
			})
		}
	}
	running.Wait()
}

// enter waits for a place in a queue, or for ctx to end.
func enter(ctx context.Context, queue chan struct{}) (leave func()) {
	select {
	case queue <- struct{}{}:
		return func() { <-queue }
	case <-ctx.Done():
		return func() {}
	}
}

// environment is that in which the client will start the gateway.
func (r *registration) environment() []string {
	var ours gjson.Result
	if file, err := edit.Read(r.holder.Client, r.holder.entryFiles()[0]); err == nil { // else nothing is taken out anyway
		ours = r.draft(file).value()
	}
	inherited := only(r.Environ, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return r.Environment.Passes(name) || slices.Contains(entry.Texts(ours.Get(catalog.PassByList)), name)
	})
	return append(inherited, entry.Environ(r.Machine, r.Client, ours)...)
}

// probe has the program that clients launch start the server's upstream.
func (c client) probe(ctx context.Context, s *Server, environ []string) Stage {
	cmd := exec.CommandContext(ctx, c.stablePath(), "upstreams", "test", entry.HomeFlag, c.Home, "--", s.ID)
	cmd.Env = append([]string{}, environ...) // nil would mean ours
	var complaint strings.Builder
	cmd.Stderr = &complaint
	cmd.SysProcAttr = withoutConsole()
	err := cmd.Run()
	switch {
	case err == nil:
		return StageAnswered
	case ctx.Err() != nil:
		s.Stays = "it was skipped"
		return StageSkipped
	}
	_, why, _ := strings.Cut(complaint.String(), "toolfunnel: ")
	s.Stays = fmt.Sprintf("it did not answer through the gateway, in the environment that %s gives: %s",
		c.Name, cmp.Or(strings.TrimSpace(why), err.Error()))
	return StageFailed
}
