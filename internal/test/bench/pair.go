package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"toolfunnel/gateway/familiar"
	"toolfunnel/internal/test/clients"
)

// pair is one client in two homes: with the servers attached, and with them behind the gateway.
type pair struct {
	trial             *trial
	client            *clients.Client
	attached, through clients.Run
	fixed             float64           // the tokens of a turn with no server at all
	uses              map[string][]byte // the gateway's files of familiar tools, which are set aside
}

var greeting = task{prompt: "Hello.", script: func(clients.Actor, string) []clients.Turn { return nil }}

func (t *trial) newPair(c *clients.Client, servers []clients.Server) (*pair, error) {
	p := &pair{trial: t, client: c, uses: map[string][]byte{}}
	bare, err := t.newRun("a")
	if err != nil {
		return nil, err
	}
	idle := p.measure(bare, greeting, true)
	p.fixed = idle.input
	p.attached = bare
	if err := errors.Join(idle.err, c.Attach(bare, servers)); err != nil {
		return nil, err
	}
	p.through, err = t.newRun("b")
	if err != nil {
		return nil, err
	}
	return p, p.connect(servers)
}

// newRun gives both sides folders of the same length, since clients tell their models of them.
func (t *trial) newRun(side string) (clients.Run, error) {
	programs, err := filepath.Abs(filepath.Join(t.cache, "clients", "node_modules", ".bin"))
	user := filepath.Join(t.folder, side)
	run := clients.Run{Programs: programs, User: user, Project: filepath.Join(user, "project"), Web: web()}
	return run, errors.Join(err, os.RemoveAll(user), os.MkdirAll(run.Project, 0o700))
}

// listingTime is how long the first conversation lasts, so that the gateway has listed every server.
const listingTime = 15 * time.Second

// connect sets the gateway up with a user's commands, and lets the client use it once.
func (p *pair) connect(servers []clients.Server) error {
	commands := [][]string{{"clients", "connect", p.client.ID}}
	for _, s := range servers {
		words := []string{"upstreams", "add", s.ID, "--cwd", p.through.Project}
		for name, value := range s.Env {
			words = append(words, "--env", name+"="+value)
		}
		commands = append(commands, slices.Concat(words, []string{"--"}, s.Command))
	}
	for _, words := range commands {
		if err := p.command(words...); err != nil {
			return err
		}
	}
	run := p.through
	run.Prompt = "Hello."
	run.Script = []clients.Turn{
		clients.Actor{Client: p.client}.Find(clients.Tool{Query: "anything"})[0],
		func(clients.Request) ([]clients.Call, error) {
			time.Sleep(listingTime)
			return nil, nil
		},
	}
	_, err := p.client.Converse(p.trial.ctx, run)
	return err
}

func (p *pair) command(words ...string) error {
	cmd := clients.Isolated(p.trial.ctx, p.through, slices.Concat(p.trial.commands[ours], words)...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%q: %w\n%s", words, err, output)
	}
	return nil
}

// measureInNewProject does a task through the gateway, and then sets aside what that has learnt of the project.
func (p *pair) measureInNewProject(task task) cost {
	c := p.measure(p.through, task, false)
	files, err := filepath.Glob(filepath.Join(p.through.User, ".config", "toolfunnel", familiar.Dir, "*"))
	c.err = errors.Join(c.err, err)
	for _, path := range files {
		uses, err := os.ReadFile(path)
		p.uses[path] = append(p.uses[path], uses...)
		c.err = errors.Join(c.err, err, os.Remove(path))
	}
	return c
}

// restoreUses makes the project one in which all those tasks have been done.
func (p *pair) restoreUses() (err error) {
	for path, uses := range p.uses {
		err = errors.Join(err, os.WriteFile(path, uses, 0o600))
	}
	return err
}

func (p *pair) measure(run clients.Run, task task, attached bool) cost {
	if err := os.RemoveAll(p.trial.memoryFile()); err != nil {
		return cost{err: err}
	}
	run.Prompt = task.prompt
	run.Script = task.script(clients.Actor{Client: p.client, Attached: attached}, run.Project)
	requests, err := p.client.Converse(p.trial.ctx, run)
	if err != nil {
		return cost{err: fmt.Errorf("%s: %w", task.title, err)}
	}
	counts, err := clients.Tokens(p.trial.ctx, run.Programs, requests)
	c := cost{turns: len(requests), err: err}
	for _, count := range counts {
		c.input += float64(count)
		c.own += float64(count) - p.fixed
	}
	return c
}
