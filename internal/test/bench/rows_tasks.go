package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"toolfunnel/internal/test/clients"
)

const taskHeader = "| Client | Task | Attached: turns, input (less the fixed prompt) | Through ToolFunnel | " +
	"Attached ÷ ours | Goal | Met |\n|---|---|--:|--:|--:|---|---|"

// cost is what a model was sent over one task.
type cost struct {
	turns      int
	input, own float64 // tokens; own leaves out what the client sends with no server at all
	err        error
}

func (c cost) String() string {
	if c.err != nil {
		return "fails"
	}
	return fmt.Sprintf("%d, %.1fk (%.1fk)", c.turns, c.input/1000, c.own/1000)
}

// taskGoal is what one client must reach. A zero field asks nothing.
type taskGoal struct {
	text string
	// each judges one task.
	each func(attached, ours cost) bool
	// How many times less input over all tasks, as geometric means.
	timesLess, timesLessOwn float64
}

func noExtraTurn(attached, ours cost) bool { return ours.turns <= attached.turns }

func taskRows() (all []row) {
	loadsSchemas := taskGoal{"works", func(_, _ cost) bool { return true }, 3, 20}
	goals := map[*clients.Client]taskGoal{
		clients.ClaudeCode: {text: "no extra turn, less input", timesLessOwn: 3,
			each: func(attached, ours cost) bool { return noExtraTurn(attached, ours) && ours.input < attached.input }},
		clients.Codex: {text: "no extra turn, within 2%",
			each: func(attached, ours cost) bool {
				return noExtraTurn(attached, ours) && ours.input <= 1.02*attached.input
			}},
		clients.Gemini:   loadsSchemas,
		clients.OpenCode: loadsSchemas,
	}
	for _, c := range clients.All {
		all = append(all, row{"tasks-" + c.ID, "Tasks in " + c.ID, func(t *trial) ([]line, error) {
			return t.compareTasks(c, goals[c])
		}})
	}
	return all
}

func (t *trial) compareTasks(c *clients.Client, goal taskGoal) (lines []line, err error) {
	if runtime.GOOS != "linux" {
		return []line{{title: "Tasks in " + c.ID + ": not run, since they need Linux"}}, nil
	}
	servers, err := t.taskServers()
	if err != nil {
		return nil, err
	}
	pair, err := t.newPair(c, servers)
	if err != nil {
		return nil, err
	}
	var logAll, logOwn, compared float64
	for _, task := range tasks() {
		attached, ours := pair.do(task)
		lines = append(lines, taskLine(c, task.title, attached, ours, goal.text, goal.each))
		if attached.err == nil && ours.err == nil {
			logAll += math.Log(attached.input / ours.input)
			logOwn += math.Log(attached.own / ours.own)
			compared++
		}
	}
	lines = append(lines, meanLine(c, math.Exp(logAll/compared), math.Exp(logOwn/compared), goal))
	pair, err = t.newPair(c, slices.DeleteFunc(servers, func(s clients.Server) bool { return s.ID != "memory" }))
	if err != nil {
		return nil, err
	}
	attached, ours := pair.do(storeAndRecall)
	title := storeAndRecall.title + ", with one small server"
	return append(lines, taskLine(c, title, attached, ours, "no extra turn", noExtraTurn)), nil
}

func taskLine(c *clients.Client, title string, attached, us cost, goal string, met func(_, _ cost) bool) line {
	ratio := ""
	if attached.err == nil && us.err == nil {
		ratio = fmt.Sprintf("%.2fx (%.1fx)", attached.input/us.input, attached.own/us.own)
	}
	verdict := judge(us.err == nil && (attached.err != nil || met(attached, us)))
	l := line{cells: []string{c.ID, title, attached.String(), us.String(), ratio, goal, verdict}}
	l.results[ours].err = us.err
	if attached.err != nil && !errors.Is(attached.err, errNoWay) {
		l.results[ours].err = errors.Join(us.err, fmt.Errorf("with the servers attached directly: %w", attached.err))
	}
	return l
}

func meanLine(c *clients.Client, all, own float64, goal taskGoal) line {
	text, verdict := "", ""
	if goal.timesLess > 0 {
		text = fmt.Sprintf("%gx ", goal.timesLess)
	}
	if goal.timesLessOwn > 0 {
		text += fmt.Sprintf("(%gx)", goal.timesLessOwn)
		verdict = judge(all >= goal.timesLess && own >= goal.timesLessOwn)
	}
	return line{cells: []string{c.ID, "Geometric mean", "", "", fmt.Sprintf("%.2fx (%.1fx)", all, own), text, verdict}}
}

// taskServers are the nine npm servers, set up to reach only the benchmark's own web.
func (t *trial) taskServers() (servers []clients.Server, err error) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("the page task needs a browser: %w", err)
	}
	upstreams, err := t.installServers()
	for _, u := range upstreams {
		switch u.id {
		case "github":
			u.command = append([]string{"node", "--import", toWeb}, u.command...)
		case "playwright":
			u.command = append(u.command, "--headless", "--isolated", "--no-sandbox", "--executable-path", browser)
		case "memory":
			u.env["MEMORY_FILE_PATH"] = t.memoryFile()
		}
		servers = append(servers, clients.Server{ID: u.id, Command: u.command, Env: u.env})
	}
	return servers, err
}

func (t *trial) memoryFile() string { return filepath.Join(t.folder, "memory.jsonl") }

// pair is one client in two homes: with the servers attached, and with them behind the gateway.
type pair struct {
	trial             *trial
	client            *clients.Client
	attached, through clients.Run
	fixed             float64 // the tokens of a turn with no server at all
}

func (t *trial) newPair(c *clients.Client, servers []clients.Server) (*pair, error) {
	p := &pair{trial: t, client: c}
	bare, err := t.newRun("a")
	if err != nil {
		return nil, err
	}
	greeting := task{prompt: "Hello.", script: func(clients.Actor, string) []clients.Turn { return nil }}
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
		cmd := clients.Isolated(p.trial.ctx, p.through, slices.Concat(p.trial.commands[ours], words)...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%q: %w\n%s", words, err, output)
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

func (p *pair) do(task task) (attached, ours cost) {
	return p.measure(p.attached, task, true), p.measure(p.through, task, false)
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
