package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// A command says its result twice, with printJSON and with printf or table. Only the form that was asked for is shown.

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// write puts text on stdout as it is.
func (e *env) write(text string) {
	e.progress.end()
	_, err := io.WriteString(e.out, text)
	e.outErr = cmp.Or(e.outErr, err)
}

// printJSON writes for a program.
func (e *env) printJSON(value any) {
	if e.asJSON {
		e.write(rawjson.Indent(rawjson.Marshal(value)) + "\n")
	}
}

// printf writes a line for a person. What upstreams and models wrote cannot steer the terminal.
func (e *env) printf(format string, args ...any) {
	if !e.asJSON {
		e.write(visible.Text(fmt.Sprintf(format, args...)) + "\n")
	}
}

// notef writes a line to stderr, beside the result.
func (e *env) notef(format string, args ...any) {
	e.progress.end()
	fmt.Fprintln(e.err, visible.Text(fmt.Sprintf(format, args...)))
}

// done ends a command with err, or else with its result as a value and as a sentence.
func (e *env) done(err error, value any, format string, args ...any) error {
	if err == nil {
		e.printJSON(value)
		e.printf(format, args...)
	}
	return err
}

// list ends a command whose result is items.
func list[T any](e *env, items []T, empty, header string, row func(T) []string) error {
	e.printJSON(items)
	table(e, items, empty, header, row)
	return e.outErr
}

// table writes items as columns for a person. Empty is the hint for having none.
func table[T any](e *env, items []T, empty, header string, row func(T) []string) {
	if e.asJSON {
		return
	}
	if len(items) == 0 {
		e.notef("%s", empty)
		return
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.ReplaceAll(header, " ", "\t"))
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = visible.Line(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // a Builder never fails
	e.write(text.String())
}

// when is text if the condition holds, and otherwise empty.
func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// commas lists the words that are not empty.
func commas(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ",")
}

// listOr lists names, or says none if there are none.
func listOr(names []string, none string) string { return cmp.Or(strings.Join(names, ", "), none) }

func onOff(on bool) string { return cmp.Or(when(on, "on"), "off") }

const progressDelay = 400 * time.Millisecond

// progress shows on stderr that something slow is going on. Any output or question ends it.
type progress struct {
	mu           sync.Mutex
	what         string // "" while nothing is going on
	began        time.Time
	timer        *time.Timer
	frame, width int
}

func (p *progress) show(what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.what == "" {
		p.began = time.Now()
		p.frame = 0
		p.timer = time.AfterFunc(progressDelay, p.draw)
	}
	p.what = what
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.what == "":
		return
	case isTerminal(os.Stderr):
		line := fmt.Sprintf("%c %s (%ds)", `|/-\`[p.frame%4], p.what, int(time.Since(p.began).Seconds()))
		p.width = max(p.width, len(line))
		fmt.Fprintf(os.Stderr, "\r%-*s", p.width, line)
	case p.frame == 10:
		fmt.Fprintf(os.Stderr, "%s…\n", p.what)
	}
	p.frame++
	p.timer.Reset(120 * time.Millisecond)
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width > 0 {
		fmt.Fprintf(os.Stderr, "\r%*s\r", p.width, "")
	}
	p.what = ""
	p.width = 0
}

// confirm asks a question on the terminal. Anything but yes is no.
func (e *env) confirm(ctx context.Context, question string) bool {
	answer, _ := e.askLine(ctx, question+" [y/N] ") // an interruption gives no answer
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(answer))
}

func (e *env) askLine(ctx context.Context, prompt string) (string, error) {
	return e.ask(ctx, prompt, func() (string, error) {
		line, _ := bufio.NewReader(e.in).ReadString('\n') // the end of the input ends the line too
		return strings.TrimSpace(line), nil
	})
}

// ask shows a prompt, and waits for read or for an interruption.
func (e *env) ask(ctx context.Context, prompt string, read func() (string, error)) (string, error) {
	e.progress.end()
	fmt.Fprint(e.err, prompt)
	var answer string
	typed := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		typed <- err
	}()
	select {
	case err := <-typed:
		return answer, err
	case <-ctx.Done():
		fmt.Fprintln(e.err)
		return "", interrupted
	}
}

// readInput reads a file, or standard input for "-".
func (e *env) readInput(name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(e.in)
	}
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no such file as %s: check its path", name)
	}
	return data, err
}
