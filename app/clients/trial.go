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

// parallelTrials is how many servers are started at once to see that they answer.
const parallelTrials = 8

// Stage is how far a server's trial has come.
type Stage string

// The stages of a trial. Each trial ends in one of the last three.
const (
	TrialWaiting  Stage = "waiting"
	TrialRunning  Stage = "trying"
	TrialAnswered Stage = "answered"
	TrialFailed   Stage = "failed"
	TrialSkipped  Stage = "skipped"
)

// Progress is news of one server during a move.
type Progress struct {
	Client     string `json:"client"`
	ClientName string `json:"clientName"`
	Name       string `json:"name"`
	Stage      Stage  `json:"stage"`
	// Skip ends the server's trial, and leaves it in its client. It may be called at any time.
	Skip func() `json:"-"`
}

// A trial starts a server through the gateway, in the environment that its client would give.
type trial struct {
	server  *Server
	client  *catalog.Client
	environ []string
}

// environment is that in which the client will start the gateway.
func (r *registration) environment() []string {
	var ours gjson.Result
	if file, err := edit.Read(r.holder, r.entryFiles(r.holder)[0]); err == nil {
		if d, _, err := r.draft(file.File); err == nil { // else nothing will be taken out anyway
			ours = d.value()
		}
	}
	inherited := slices.DeleteFunc(slices.Clone(r.Environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !r.client.Environment.Passes(name) && !slices.Contains(entry.Texts(ours.Get(catalog.PassByList)), name)
	})
	return append(inherited, entry.Environ(r.Machine, r.client, ours)...)
}

// tryAll runs the trials of all clients side by side. Those of one upstream take
// turns, since many servers cannot run twice.
func (mv *mover) tryAll(ctx context.Context, trials []*trial) {
	var reporting sync.Mutex
	var running sync.WaitGroup
	slots := make(chan struct{}, parallelTrials)
	turns := map[string]chan struct{}{}
	for _, t := range trials {
		ctx, skip := context.WithCancel(ctx)
		report := func(stage Stage) {
			reporting.Lock()
			defer reporting.Unlock()
			if mv.options.Progress != nil {
				mv.options.Progress(Progress{
					Client: t.client.ID, ClientName: t.client.Name, Name: t.server.Name, Stage: stage, Skip: skip,
				})
			}
		}
		if turns[t.server.ID] == nil {
			turns[t.server.ID] = make(chan struct{}, 1)
		}
		turn := turns[t.server.ID]
		report(TrialWaiting)
		running.Go(func() {
			defer skip()
			defer enter(ctx, turn)()
			defer enter(ctx, slots)()
			if ctx.Err() == nil {
				report(TrialRunning)
			}
			report(mv.run(ctx, t))
		})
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

// run has the program that clients launch start the upstream.
func (m *Manager) run(ctx context.Context, t *trial) Stage {
	cmd := exec.CommandContext(ctx, m.stablePath(), "upstreams", "test", entry.HomeFlag, m.Home, "--", t.server.ID)
	cmd.Env = append([]string{}, t.environ...) // nil would mean ours
	var complaint strings.Builder
	cmd.Stderr = &complaint
	cmd.SysProcAttr = withoutConsole()
	err := cmd.Run()
	switch {
	case err == nil:
		return TrialAnswered
	case ctx.Err() != nil:
		t.server.Stays = "it was skipped"
		return TrialSkipped
	}
	_, why, _ := strings.Cut(complaint.String(), "toolfunnel: ")
	t.server.Stays = fmt.Sprintf("it did not answer through the gateway, in the environment that %s gives: %s",
		t.client.Name, cmp.Or(strings.TrimSpace(why), err.Error()))
	return TrialFailed
}
