package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"toolfunnel/app/guard"
	"toolfunnel/gateway/home"
)

// blocks is the exit code with which a hook stops a call in every client. With 1, the call would run.
const blocks exitCode = 2

func (e *env) guardCommand() *cobra.Command {
	var client string
	block := func(_ *cobra.Command, err error) error {
		e.notef("toolfunnel guard: %v", err)
		return blocks
	}
	cmd := &cobra.Command{
		Use: "guard --client NAME", Short: "Judge a call of a client's own tool; `clients guard` has the client run this",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isTerminal(e.in) {
				return cmd.Help()
			}
			g, err := guard.For(client)
			if err != nil {
				return block(cmd, err)
			}
			e.servesClient = true
			answer := g.Answer(cmd.Context(), e.in, func() (*home.Home, error) {
				err := e.open()
				return e.home, err
			})
			if answer != nil {
				fmt.Fprintf(e.out, "%s\n", answer.Value())
			}
			return nil
		},
	}
	cmd.Long = "Judge a call of a client's own tool. It is the client's hook: it reads the call on stdin,\n" +
		"and prints a denial, a question or nothing. To install it, run `toolfunnel clients guard NAME`."
	cmd.Flags().StringVar(&client, "client", "", "the client that runs it: claude-code, codex, gemini-cli or opencode")
	cmd.SetFlagErrorFunc(block)
	return cmd
}
