package main

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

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

// taskGoal is what one client must reach in one kind of session. A zero field asks nothing.
type taskGoal struct {
	text string
	// each judges one task that uses a tool. The others must cost less, if the gateway can save anything.
	each func(attached, ours cost) bool
	// How many times less input over the tasks, as geometric means.
	timesLess, timesLessOwn float64
	toolTasksOnly           bool // in those means
}

func noExtraTurn(attached, ours cost) bool { return ours.turns <= attached.turns }

func costsLess(attached, ours cost) bool {
	return noExtraTurn(attached, ours) && ours.input < attached.input
}

func taskRows() (all []row) {
	works := func(_, _ cost) bool { return true }
	loadsSchemas := taskGoal{text: "no extra turn", each: noExtraTurn, timesLess: 4.5}
	// For a project's first session, and for a later one. Codex is listed the tools, so its sessions are alike.
	goals := map[*clients.Client][]taskGoal{
		clients.ClaudeCode: {
			{text: "no extra turn, less input", each: costsLess, timesLess: 1.13, timesLessOwn: 2.7},
			{text: "a turn fewer", timesLess: 1.4, toolTasksOnly: true,
				each: func(attached, ours cost) bool { return ours.turns < attached.turns }},
		},
		clients.Codex: {{text: "no extra turn, within 2%", each: func(attached, ours cost) bool {
			return noExtraTurn(attached, ours) && ours.input <= 1.02*attached.input
		}}},
		clients.Gemini:   {{text: "works", each: works, timesLess: 3.98, timesLessOwn: 20}, loadsSchemas},
		clients.OpenCode: {{text: "works", each: works, timesLess: 5.04, timesLessOwn: 20}, loadsSchemas},
	}
	for _, c := range clients.All {
		all = append(all, clientRow("tasks-", "Tasks", c, func(t *trial) ([]line, error) {
			return t.compareTasks(c, goals[c])
		}))
	}
	for _, c := range clients.All {
		all = append(all, clientRow("empty-", "An empty gateway", c, func(t *trial) ([]line, error) {
			return t.emptyGateway(c)
		}))
	}
	return all
}

func clientRow(prefix, title string, c *clients.Client, run func(*trial) ([]line, error)) row {
	title += " in " + c.ID
	return row{prefix + c.ID, title, func(t *trial) ([]line, error) {
		if runtime.GOOS != "linux" {
			return []line{{title: title + ": not run, since it needs Linux"}}, nil
		}
		return run(t)
	}}
}

func (t *trial) compareTasks(c *clients.Client, goals []taskGoal) ([]line, error) {
	servers, err := t.taskServers()
	if err != nil {
		return nil, err
	}
	pair, err := t.newPair(c, servers)
	if err != nil {
		return nil, err
	}
	var attached, first, later []cost
	for _, task := range tasks() {
		attached = append(attached, pair.measure(pair.attached, task, true))
		first = append(first, pair.measureInNewProject(task))
	}
	lines := sessionLines(c, "", attached, first, goals[0])
	if len(goals) > 1 {
		if err := pair.restoreUses(); err != nil {
			return nil, err
		}
		for _, task := range tasks() {
			later = append(later, pair.measure(pair.through, task, false))
		}
		lines = append(lines, sessionLines(c, ", in a later session", attached, later, goals[1])...)
	}
	pair, err = t.newPair(c, onlyMemory(servers))
	if err != nil {
		return nil, err
	}
	alone, ours := pair.measure(pair.attached, storeAndRecall, true), pair.measureInNewProject(storeAndRecall)
	title := storeAndRecall.title + ", with one small server"
	return append(lines, taskLine(c, title, alone, ours, "no extra turn", noExtraTurn)), nil
}

func onlyMemory(servers []clients.Server) []clients.Server {
	return slices.DeleteFunc(servers, func(s clients.Server) bool { return s.ID != "memory" })
}

// sessionLines has a line for each of tasks(), and one for their mean.
func sessionLines(c *clients.Client, suffix string, attached, ours []cost, goal taskGoal) (lines []line) {
	var logAll, logOwn, compared float64
	for i, task := range tasks() {
		text, met := goal.text, goal.each
		if task.title == noToolTitle && c != clients.Codex {
			text = "less input"
			met = costsLess
		}
		lines = append(lines, taskLine(c, task.title+suffix, attached[i], ours[i], text, met))
		if attached[i].err == nil && ours[i].err == nil && (task.title != noToolTitle || !goal.toolTasksOnly) {
			logAll += math.Log(attached[i].input / ours[i].input)
			logOwn += math.Log(attached[i].own / ours[i].own)
			compared++
		}
	}
	if goal.toolTasksOnly {
		suffix = " of the tasks with a tool" + suffix
	}
	return append(lines, meanLine(c, "Geometric mean"+suffix, math.Exp(logAll/compared), math.Exp(logOwn/compared), goal))
}

// emptyGateway measures what our own entry adds to a turn while it holds nothing of the user's.
// It stands beside one of the client's own servers, as it does after `setup`.
func (t *trial) emptyGateway(c *clients.Client) ([]line, error) {
	servers, err := t.taskServers()
	if err != nil {
		return nil, err
	}
	run, err := t.newRun("a")
	if err != nil {
		return nil, err
	}
	p := &pair{trial: t, client: c, through: run}
	if err := c.Attach(run, onlyMemory(servers)); err != nil {
		return nil, err
	}
	without := p.measure(run, greeting, true)
	if err := errors.Join(without.err, p.command("clients", "connect", c.ID)); err != nil {
		return nil, err
	}
	with := p.measure(run, greeting, true)
	limit := 400.0
	if c == clients.ClaudeCode || c == clients.Codex {
		limit = math.Floor(without.input / 100)
	}
	added := with.input - without.input
	return []line{{cells: []string{
		c.ID, "A turn beside an empty gateway", fmt.Sprint(without.input), fmt.Sprint(with.input),
		fmt.Sprintf("%+g tokens", added), fmt.Sprintf("at most %+g", limit), judge(added <= limit),
	}}}, with.err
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

func meanLine(c *clients.Client, title string, all, own float64, goal taskGoal) line {
	text, verdict := "", ""
	if goal.timesLess > 0 {
		text = fmt.Sprintf("%gx", goal.timesLess)
		verdict = judge(all >= goal.timesLess && own >= goal.timesLessOwn)
	}
	if goal.timesLessOwn > 0 {
		text += fmt.Sprintf(" (%gx)", goal.timesLessOwn)
	}
	return line{cells: []string{c.ID, title, "", "", fmt.Sprintf("%.2fx (%.1fx)", all, own), text, verdict}}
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
