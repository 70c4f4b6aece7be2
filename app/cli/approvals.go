package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolfunnel/app/link"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/visible"
)

// readingTime is the least that a call must have been on the screen for a yes to count.
// One that comes sooner was typed for the call before it.
const readingTime = 500 * time.Millisecond

// answerKeys are what a person types for each answer, and how it is offered.
var answerKeys = map[gate.Answer][2]string{
	gate.AllowOnce: {"y", "[y]es, once"}, gate.AllowRun: {"r", "this [r]un of the program"},
	gate.AllowSession: {"s", "this [s]ession"}, gate.AllowAlways: {"a", "[a]lways"},
}

func (e *env) approvalsCommand() *cobra.Command {
	cmd := e.command("approvals", "Wait in this terminal for calls that need your approval", e.waitForApprovals)
	cmd.Long += "\nUse it where the app cannot run, as over SSH. While the app runs, you are asked there instead."
	return cmd
}

func (e *env) waitForApprovals(ctx context.Context, _ []string) error {
	if !isTerminal(e.in) {
		return problem.New(problem.Invalid, "only a person can approve a call, and this input is not a terminal").
			WithCure("run it in one; with ssh, add -t")
	}
	e.asJSON = false // only a person reads this
	hub, err := link.ListenInTerminal(e.home.Dir)
	if errors.Is(err, link.ErrRunning) {
		return problem.New(problem.Exists, "another terminal already waits for this home's approvals").
			WithCure("answer there, or end it")
	}
	if err != nil {
		return err
	}
	defer hub.Close()
	p := prompter{env: e, hub: hub, news: make(chan struct{}, 1), typed: make(chan string)}
	hub.Serve(func(link.Event) { chans.Signal(p.news) })
	go func() {
		defer close(p.typed)
		for lines := bufio.NewScanner(e.in); lines.Scan(); {
			p.typed <- strings.ToLower(strings.TrimSpace(lines.Text()))
		}
	}()
	if link.AppRuns(e.home.Dir) {
		e.notef("The app is running, so calls are asked there until it quits.")
	}
	e.printf("Waiting for calls that need your approval. Ctrl-C ends this.")
	p.serve(ctx)
	return nil
}

// prompter puts a hub's approvals to the person, one at a time.
type prompter struct {
	*env
	hub   *link.Hub
	news  chan struct{}
	typed chan string

	shown   *link.Pending
	shownAt time.Time
}

func (p *prompter) serve(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.news:
			p.showNext()
		case line, isOpen := <-p.typed:
			if !isOpen {
				return
			}
			p.answer(line)
		}
	}
}

func (p *prompter) showNext() {
	waiting := p.hub.Pending()
	if p.shown != nil {
		if slices.ContainsFunc(waiting, func(other link.Pending) bool { return other.ID == p.shown.ID }) {
			return
		}
		p.printf("\nThat call no longer waits: its client has cancelled it, or its time has run out.")
		p.shown = nil
	}
	if len(waiting) > 0 {
		p.shown = &waiting[0]
		p.shownAt = time.Now()
		p.printf("\n%s\n", p.shown.Message())
		p.prompt()
	}
}

func (p *prompter) prompt() {
	var choices []string
	for _, answer := range p.shown.Allowances() {
		choices = append(choices, answerKeys[answer][1])
	}
	p.write(fmt.Sprintf("Allow %s? It waits until %s. %s, or [N]o: ", visible.Text(p.shown.Tool),
		p.shown.Deadline.Local().Format(time.TimeOnly), strings.Join(choices, "; ")))
}

func (p *prompter) answer(line string) {
	if p.shown == nil {
		return
	}
	answer, report := gate.Deny, "Denied."
	for _, offered := range p.shown.Allowances() {
		if line == answerKeys[offered][0] || line == string(offered) || line == "yes" && offered == gate.AllowOnce {
			answer = offered
			report = "Allowed."
		}
	}
	isUnclear := answer == gate.Deny && !slices.Contains([]string{"", "n", "no"}, line)
	if isUnclear || answer != gate.Deny && time.Since(p.shownAt) < readingTime {
		p.printf("That was not taken as an answer to this call.")
		p.prompt()
		return
	}
	if err := p.hub.Answer(p.shown.ID, answer); err != nil {
		report = err.Error()
	}
	p.shown = nil
	p.printf("%s", report)
}
