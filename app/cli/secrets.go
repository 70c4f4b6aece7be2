package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"toolfunnel/internal/rawjson"
)

func (e *env) secretsCommand() *cobra.Command {
	names := func() []string {
		names, _ := e.home.Secrets().List() // completion has no way to show an error
		return names
	}
	return group("secrets", "Keep tokens in the system keychain, for ${secret:NAME}",
		e.command("set NAME", "Store a value, from a prompt or stdin", cobra.ExactArgs(1),
			func(ctx context.Context, args []string) error {
				if err := e.home.Secrets().Available(); err != nil {
					return err
				}
				value, err := e.readSecret(ctx, args[0])
				if err == nil {
					err = e.ops.SetSecret(args[0], value)
				}
				return e.done(err, rawjson.Of("name", args[0], "stored", true), "Stored. Use it as ${secret:%s}.", args[0])
			}),
		e.command("list", "List the names of the secrets", cobra.NoArgs, func(context.Context, []string) error {
			names, err := e.home.Secrets().List()
			if err != nil {
				return err
			}
			return table(e, names, "No secrets. Store one with `toolfunnel secrets set NAME`.", "NAME",
				func(name string) []string { return []string{name} })
		}),
		e.completing(names,
			e.command("remove NAME", "Delete a secret", cobra.ExactArgs(1), func(_ context.Context, args []string) error {
				return e.done(e.ops.RemoveSecret(args[0]), rawjson.Of("name", args[0], "removed", true), "Removed %s.", args[0])
			})),
	)
}

// readSecret never takes the value from the command line, where the shell's history and other users would see it.
func (e *env) readSecret(ctx context.Context, name string) (string, error) {
	if !isTerminal(e.in) {
		value, err := e.readInput("-")
		return strings.TrimRight(strings.TrimPrefix(string(value), "\uFEFF"), "\r\n"), err
	}
	fd := int(e.in.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(e.err, "Value of %s: ", name)
	defer fmt.Fprintln(e.err)
	var value []byte
	typed := make(chan error, 1)
	go func() {
		var err error
		value, err = term.ReadPassword(fd)
		typed <- err
	}()
	select {
	case err := <-typed:
		return string(value), err
	case <-ctx.Done():
		_ = term.Restore(fd, state) // or the terminal would stay without echo
		return "", exitCode(130)
	}
}
