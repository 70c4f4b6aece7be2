package cmdline

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A line that takes more than this is only split. Loops, functions and variables can multiply a short one.
const (
	maxSteps     = 200_000
	maxDepth     = 500
	bytesPerStep = 128
)

// reader follows one line. It takes every branch, and each loop once for each item.
type reader struct {
	Start
	commands     []*Command
	isExact      bool
	steps, depth int
}

func (r *reader) isSpent() bool { return r.steps > maxSteps }

// spend reports whether there is room for that many more steps.
func (r *reader) spend(steps int) bool {
	r.steps += steps
	if r.depth > maxDepth {
		r.steps += maxSteps
	}
	return !r.isSpent()
}

// scope is the state of one shell.
type scope struct {
	dir string
	// stayed are the folders in which a failed cd may have left it. Those in leaving join them when
	// the statement ends, since what follows a && runs only after a success.
	stayed, leaving []string
	variables       map[string]Word
	functions       map[string]*syntax.Stmt
	function        string // the one whose body this is
	hasNoEmpty      bool   // any variable may have been set by a script, or else stops the shell
	stopsOnError    bool
	feeders         []*Command
	isPiped         bool
}

func (r *reader) firstScope() *scope {
	return &scope{dir: filepath.ToSlash(r.Dir), variables: map[string]Word{}, functions: map[string]*syntax.Stmt{}}
}

func (r *reader) subshell(s *scope) *scope {
	r.spend(len(s.variables) + len(s.functions))
	child := *s
	child.variables = maps.Clone(s.variables)
	child.functions = maps.Clone(s.functions)
	child.stayed = slices.Clip(s.stayed)
	child.leaving = nil
	return &child
}

func (s *scope) dirs() []string { return append([]string{s.dir}, s.stayed...) }

// script follows code that a command hands to a shell.
func (r *reader) script(code string, s *scope) {
	if r.spend(1 + len(code)/bytesPerStep) {
		r.follow(Parse(code), s)
	}
}

func (r *reader) follow(script Script, s *scope) {
	r.depth++
	defer func() { r.depth-- }()
	if script.IsShell {
		r.statements(script.file.Stmts, s)
	} else {
		r.split(script.text, s)
	}
}

func (r *reader) statements(list []*syntax.Stmt, s *scope) {
	for _, statement := range list {
		r.statement(statement, s)
		if !s.stopsOnError {
			s.stayed = append(s.stayed, s.leaving...)
		}
		s.leaving = nil
	}
}

func (r *reader) statement(statement *syntax.Stmt, s *scope) {
	r.depth++
	defer func() { r.depth-- }()
	if !r.spend(1 + len(s.stayed)) {
		return
	}
	c := &Command{Dirs: s.dirs(), feeders: s.feeders, isPiped: s.isPiped}
	for _, redirect := range statement.Redirs {
		r.redirect(c, redirect, s)
	}
	if call, isCall := statement.Cmd.(*syntax.CallExpr); isCall {
		r.call(c, call, s)
		return
	}
	r.run(c, nil, s)
	if statement.Cmd != nil {
		r.compound(statement.Cmd, s)
	}
}

func (r *reader) compound(command syntax.Command, s *scope) {
	switch command := command.(type) {
	case *syntax.BinaryCmd:
		r.binary(command, s)
	case *syntax.Block:
		r.statements(command.Stmts, s)
	case *syntax.Subshell:
		r.statements(command.Stmts, r.subshell(s))
	case *syntax.TestClause:
		r.within(command, s)
		r.assumeSet(command, s)
	case *syntax.ForClause:
		r.loop(command, s)
	case *syntax.FuncDecl:
		if command.Name != nil {
			body := r.subshell(s)
			body.function = command.Name.Value
			r.statement(command.Body, body)
			s.functions[command.Name.Value] = command.Body
		}
	default:
		r.within(command, s)
	}
}

// within follows whatever a node holds: statements, assignments, and words with their substitutions.
func (r *reader) within(node syntax.Node, s *scope) {
	if node == nil {
		return
	}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			r.statement(node, s)
		case *syntax.Assign:
			r.assign(node, s)
		case *syntax.Word:
			r.expand(node, s)
		default:
			return r.spend(1)
		}
		return false
	})
}

func (r *reader) binary(command *syntax.BinaryCmd, s *scope) {
	if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
		first := len(r.commands)
		left, right := r.subshell(s), r.subshell(s)
		left.isPiped = true
		r.statement(command.X, left)
		right.feeders = slices.Clip(r.commands[first:])
		r.statement(command.Y, right)
		return
	}
	r.statement(command.X, s)
	if command.Op == syntax.OrStmt { // as in cd x || exit
		s.leaving = nil
	}
	r.statement(command.Y, s)
}

func (r *reader) loop(loop *syntax.ForClause, s *scope) {
	over, isList := loop.Loop.(*syntax.WordIter)
	if !isList || over.Name == nil {
		r.within(loop, s)
		return
	}
	items := r.fields(over.Items, s)
	if len(items) == 0 {
		items = []Word{{Text: Unknown}}
	}
	for _, item := range items {
		s.variables[over.Name.Value] = item
		r.statements(loop.Do, s)
	}
}

func (r *reader) redirect(c *Command, redirect *syntax.Redirect, s *scope) {
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if redirect.Hdoc != nil {
			c.input = new(r.document(redirect, s))
		}
	case syntax.WordHdoc:
		c.input = new(r.value(redirect.Word, s))
	case syntax.RdrIn:
		c.Reads = append(c.Reads, r.value(redirect.Word, s))
	case syntax.DplIn, syntax.DplOut:
		if target := r.value(redirect.Word, s); strings.Trim(target.Text, "0123456789-") != "" {
			c.Writes = append(c.Writes, target)
		}
	default:
		c.Writes = append(c.Writes, r.value(redirect.Word, s))
	}
}

func (r *reader) call(c *Command, call *syntax.CallExpr, s *scope) {
	args := r.fields(call.Args, s)
	for _, assignment := range call.Assigns {
		switch {
		case len(call.Args) == 0:
			r.assign(assignment, s)
		case assignment.Value != nil:
			c.Env = append(c.Env, r.value(assignment.Value, s))
		}
	}
	r.run(c, args, s)
	if among(c.Program(), "[ test") {
		r.assumeSet(call, s)
	}
}

func (r *reader) assign(assignment *syntax.Assign, s *scope) {
	r.within(assignment.Index, s)
	var value Word
	switch {
	case assignment.Name == nil || assignment.Naked: // as in export $(cat vars)
		r.value(assignment.Value, s)
		return
	case assignment.Array != nil:
		var items []Word
		for _, element := range assignment.Array.Elems {
			r.within(element.Index, s)
			items = append(items, r.expand(element.Value, s)...)
		}
		value = asList(items)
	case assignment.Value != nil:
		value = r.value(assignment.Value, s)
	}
	if assignment.Append {
		value.Text = s.variables[assignment.Name.Value].Text + value.Text
	}
	s.variables[assignment.Name.Value] = value
}
