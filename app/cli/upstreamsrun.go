package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolfunnel/app/link"
	"toolfunnel/gateway"
	"toolfunnel/gateway/confine"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// probe starts an upstream once.
func (e *env) probe(ctx context.Context, id string) (*listings.Listing, error) {
	u, err := e.findUpstream(id)
	if err != nil {
		return nil, err
	}
	e.progress.show("Starting " + id)
	return pool.Probe(ctx, e.home, u, e.home.Snapshot().Settings.ClientInfo(), gateway.ProjectDir())
}

func (e *env) testUpstream(ctx context.Context, args []string) error {
	listing, err := e.probe(ctx, args[0])
	if err != nil {
		return err
	}
	return e.done(nil, listing, "%s", describeListing(args[0], listing))
}

// trySaved reports on an entry that has been written, which with try is how it starts.
func (e *env) trySaved(ctx context.Context, u *home.Upstream, verb string, try bool) error {
	if !try || u.IsInPlace() {
		return e.done(nil, u.Masked(), "%s %s.", verb, u.ID)
	}
	listing, err := e.probe(ctx, u.ID)
	if err != nil {
		return fmt.Errorf("%s is saved, but %w\nCorrect it with `toolfunnel upstreams set %[1]s`, "+
			"or try again with `toolfunnel upstreams test %[1]s`", u.ID, err)
	}
	return e.done(nil, rawjson.Of("upstream", u.Masked(), "tools", listing.Tools), "%s. %s", verb,
		describeListing(u.ID, listing))
}

func describeListing(id string, listing *listings.Listing) string {
	var names []string
	for _, tool := range listing.Tools {
		names = append(names, tool.Text("name"))
	}
	return fmt.Sprintf("%s answers in protocol %s, with %s: %s", id, listing.Server.Version,
		visible.Count(len(names), "tool"), strings.Join(names, ", "))
}

// restartUpstream reports how each start ends. Where no client runs it, it is tried once.
func (e *env) restartUpstream(ctx context.Context, args []string) error {
	u, err := e.findUpstream(args[0])
	switch {
	case err != nil:
		return err
	case !u.IsEnabled():
		return fmt.Errorf("%s is switched off: run `toolfunnel upstreams enable %[1]s`", u.ID)
	case e.home.Snapshot().Settings.Paused:
		return errors.New("nothing starts while ToolFunnel is paused: run `toolfunnel resume`")
	}
	instances := health.Instances(u.ID, e.answering(link.Restart(e.home.Dir, u.ID)))
	if len(instances) == 0 {
		e.notef("No client is running %s, so it is only tried.", u.ID)
		return e.testUpstream(ctx, args)
	}
	e.progress.show("Starting " + u.ID)
	isStarting := func(i health.Instance) bool { return i.State == pool.Starting }
	for ctx.Err() == nil && slices.ContainsFunc(instances, isStarting) {
		time.Sleep(100 * time.Millisecond)
		running, _ := link.Running(e.home.Dir)
		instances = health.Instances(u.ID, running)
	}
	e.printInstances(instances, false)
	return failIf(slices.ContainsFunc(instances, func(i health.Instance) bool { return i.State != pool.Running }))
}

func (e *env) upstreamLogs(_ context.Context, args []string) error {
	u, err := e.findUpstream(args[0])
	if err != nil {
		return err
	}
	checker := e.checker()
	state := checker.Upstreams(checker.Catalog())[u.ID]
	instances := state.Instances
	if len(instances) == 0 && state.Problem != nil {
		last := health.Instance{Status: pool.Status{ID: u.ID, State: state.State, Problem: state.Problem}}
		last.Client.Name = "its last start"
		instances = append(instances, last)
	}
	if len(instances) == 0 {
		e.notef("No client is running %s, and it has not failed. Its stderr is kept only while it runs.", u.ID)
	}
	e.printInstances(instances, true)
	say := e.printf
	if e.asJSON { // which has no place for refusals
		say = e.notef
	}
	for _, r := range confine.Refusals(e.home, u, time.Time{}) {
		say("%s: its sandbox kept it from %s.", r.Time.Local().Format(time.DateTime), r.What)
		if r.Offer != nil {
			say("  To allow that: %s", r.Offer.Command(u))
		}
	}
	return nil
}

type instanceRow struct {
	Client     string      `json:"client"`
	ProjectDir string      `json:"projectDir"`
	Status     pool.Status `json:",embed"`
}

func (e *env) printInstances(instances []health.Instance, withStderr bool) {
	var rows []instanceRow
	for _, i := range instances {
		rows = append(rows, instanceRow{i.Client.Name, i.Client.ProjectDir, i.Status})
		detail := when(withStderr, i.Stderr)
		if i.Problem != nil {
			detail = i.Problem.Error()
		}
		e.printf("%s", strings.TrimSpace(fmt.Sprintf("%s for %s: %s\n%s", i.ID, instanceName(i), i.State, detail)))
	}
	e.printJSON(rows)
}
