package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (e *env) printJSON(value any) error {
	_, err := fmt.Fprintln(e.out, rawjson.Indent(rawjson.Marshal(value)))
	return err
}

// printf writes for a person. What upstreams and models wrote cannot steer the terminal.
func (e *env) printf(format string, args ...any) {
	fmt.Fprint(e.out, visible.Text(fmt.Sprintf(format, args...)))
}

// notef writes a line that is beside the output proper.
func (e *env) notef(format string, args ...any) {
	fmt.Fprintln(e.err, visible.Text(fmt.Sprintf(format, args...)))
}

// done reports a change, if err says that it was made: as a sentence, or with --json as value.
func (e *env) done(err error, value any, format string, args ...any) error {
	if err != nil {
		return err
	}
	if e.asJSON {
		return e.printJSON(value)
	}
	e.printf(format+"\n", args...)
	return nil
}

// table prints items as columns, or with --json as they are. Empty is the hint for having none.
func table[T any](e *env, items []T, empty, header string, row func(T) []string) error {
	if e.asJSON {
		return e.printJSON(items)
	}
	if len(items) == 0 {
		e.notef("%s", empty)
		return nil
	}
	buffer := bufio.NewWriter(e.out)
	columns := tabwriter.NewWriter(buffer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.ReplaceAll(header, " ", "\t"))
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = visible.Text(strings.Join(strings.Fields(cell), " "))
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	return buffer.Flush()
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

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

const progressDelay = 400 * time.Millisecond

// progress shows on stderr that something slow is going on, until stop is called.
func (e *env) progress(what string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		began := time.Now()
		animated := isTerminal(e.err)
		wait := progressDelay
		for frame := 0; ; frame++ {
			select {
			case <-ctx.Done():
				if animated && frame > 0 {
					fmt.Fprint(e.err, "\r", strings.Repeat(" ", len(what)+12), "\r")
				}
				return
			case <-time.After(wait):
				wait = 120 * time.Millisecond
			}
			if animated {
				fmt.Fprintf(e.err, "\r%c %s (%ds)", `|/-\`[frame%4], what, int(time.Since(began).Seconds()))
			} else if frame == 10 {
				fmt.Fprintf(e.err, "%s…\n", what)
			}
		}
	}()
	return func() {
		cancel()
		<-finished
	}
}

// confirm asks a question on the terminal. Anything but yes is no.
func (e *env) confirm(ctx context.Context, question string) bool {
	answer, _ := e.readLine(ctx, question+" [y/N] ") // an interruption gives no answer
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(answer))
}

func (e *env) readLine(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(e.err, prompt)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(e.in).ReadString('\n')
		typed <- strings.TrimSpace(line)
	}()
	select {
	case line := <-typed:
		return line, nil
	case <-ctx.Done():
		fmt.Fprintln(e.err)
		return "", exitCode(130)
	}
}

// readInput reads a file, or standard input for "-".
func (e *env) readInput(name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(e.in)
	}
	return os.ReadFile(name)
}
