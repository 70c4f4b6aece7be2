package gate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/code"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/results"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/tools"
)

// Program is one run of a program that calls tools.
type Program struct {
	ID     string
	Source string

	began   time.Time
	session hooks.Session
	asking  chan struct{} // holds a token while one of its calls waits for a person
	grants  hooks.Memory

	hasReadMark atomic.Bool
}

func newProgram(source string) *Program {
	id := strings.ToLower(rand.Text()[:10])
	return &Program{ID: id, Source: source, began: time.Now(), asking: make(chan struct{}, 1)}
}

// takeTurn lets the program's calls ask one by one, since an answer may cover those that wait.
func (p *Program) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case p.asking <- struct{}{}:
		return func() { <-p.asking }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// ProgramOutcome is what came of a program.
type ProgramOutcome struct {
	*code.Report
	Notes []string        // of its calls' hooks, each once
	Tools []*catalog.Tool // that it reached, each once
}

// RunProgram runs JavaScript for the caller of outer, with outer's Args as its args. Each of its
// calls passes the whole gate. A limit of 0 is the default one.
func (g *Gate) RunProgram(ctx context.Context, outer Call, source string, limit time.Duration) ProgramOutcome {
	program := newProgram(source)
	program.session, _ = g.sessionOf(outer)
	outcome := g.runProgram(ctx, outer, program, limit)
	g.keepProgram(program, outcome.Err)
	return outcome
}

func (g *Gate) runProgram(ctx context.Context, outer Call, program *Program, limit time.Duration) ProgramOutcome {
	r := &programRun{gate: g, template: Call{
		Params: outer.Params.Only("_meta"), Caller: outer.Caller, Confirm: outer.Confirm, Lean: true, Program: program,
		ReadOnly: outer.ReadOnly,
	}}
	report := code.Run(ctx, code.Program{
		Source: program.Source, Args: outer.Args, Time: limit, Call: r.call, Queue: r.queue, Held: r.held,
	})
	return ProgramOutcome{report, r.notes, r.tools}
}

type programRun struct {
	gate     *Gate
	template Call

	mu    sync.Mutex
	notes []string
	tools []*catalog.Tool
}

func (r *programRun) call(ctx context.Context, name string, args rawjson.Value) (code.Answer, error) {
	// A program can forge the text of its arguments, which have then not been through a client's parser.
	if rawjson.Check(args) != nil || args.Kind() != '{' {
		return code.Answer{}, code.Refused(errors.New("the arguments must be one object"))
	}
	c := r.gate.Tools.Catalog()
	call := r.template
	call.Name = spelledOut(c, name)
	call.Args = args
	outcome := r.gate.Run(ctx, c, call)
	r.note(outcome)
	if outcome.Status == Ran {
		return answerOf(results.DataOf(outcome.Result, outcome.Envelope)), nil
	}
	err := errors.New(mcp.ResultText(outcome.Result))
	if !outcome.Status.Reached() {
		err = code.Refused(err)
	}
	return code.Answer{}, err
}

// queue has the writes to a local server take turns. Many keep their data in a file that each call reads and rewrites.
func (r *programRun) queue(name string) string {
	c := r.gate.Tools.Catalog()
	owners := c.Candidates(name, c.Members)
	if tool, err := c.Find(spelledOut(c, name)); err == nil {
		if tool.Member == nil || tool.IsReadOnly() {
			return ""
		}
		owners = []*pool.Member{tool.Member}
	}
	if len(owners) == 0 || owners[0].Config().Kind() != home.Stdio {
		return ""
	}
	return owners[0].Config().ID
}

// spelledOut lets a program write _ for the characters of a tool's name that an identifier cannot hold.
func spelledOut(c *catalog.Catalog, name string) string {
	if _, err := c.Find(name); !errors.Is(err, catalog.ErrUnknown) {
		return name
	}
	asIdentifier := strings.NewReplacer("-", "_", ".", "_")
	var matches []string
	for _, t := range c.Tools {
		if asIdentifier.Replace(t.ID) == name {
			matches = append(matches, t.ID)
		}
	}
	if len(matches) == 1 {
		return matches[0]
	}
	return name
}

// maxProgramNotes keeps a hook that words each note differently from flooding the model.
const maxProgramNotes = 20

func (r *programRun) note(outcome Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if outcome.Status.Reached() && !slices.Contains(r.tools, outcome.Tool) {
		r.tools = append(r.tools, outcome.Tool)
	}
	for _, note := range outcome.Notes {
		if len(r.notes) < maxProgramNotes && !slices.Contains(r.notes, note) {
			r.notes = append(r.notes, note)
		}
	}
}

func (r *programRun) held(handle string) (code.Answer, error) {
	data, err := r.gate.Held.Data(handle)
	r.template.Program.noteRead(rawjson.Of("text", data.Text, "structured", data.Structured).Value())
	return answerOf(data), err
}

func answerOf(data results.Data) code.Answer {
	return code.Answer{Text: data.Text, JSON: data.JSON(), Structured: data.Structured, Content: data.Content}
}

// runSavedProgram gives a program's outcome the form of a script's: what it returns is its stdout.
func (p *pending) runSavedProgram(ctx context.Context) *response {
	entry := p.tool.Entry
	source, err := os.ReadFile(entry.ScriptPath(p.catalog.Dir))
	if err != nil {
		return p.failure(fmt.Errorf("%s has no program to run: %w", p.tool.Name, err))
	}
	outer := p.Call
	outer.Args = p.judged.Input
	program := newProgram(string(source))
	p.ranProgram = program.ID
	outcome := p.gate.runProgram(ctx, outer, program, entry.TimeLimit(code.DefaultTime))
	p.verdict.Context = append(p.verdict.Context, outcome.Notes...)

	main, aside := outcome.Output()
	output := tools.Output{Stdout: []byte(main)}
	remarks := []string{aside, outcome.Calls()}
	if outcome.Err != nil {
		output.Code = 1
		remarks = slices.Insert(remarks, 0, outcome.Err.Error())
	}
	output.Stderr = []byte(strings.Join(slices.DeleteFunc(remarks, func(s string) bool { return s == "" }), "\n"))
	r := p.enveloped(output)
	if outcome.Media != nil {
		r.result = r.result.With("content", rawjson.Array(append(rawjson.Items(r.content()), outcome.Media...)...))
	}
	return r
}
