package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/home"
)

// acceptsServerCommand lets a server's own command line follow "--". Any other word is a mistyped command.
func acceptsServerCommand(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case cmd.ArgsLenAtDash() != 0:
		return unknownCommand(cmd, args[0])
	case !cmd.Flags().Changed("wrap") || cmd.Flags().Changed("http"):
		return errors.New("a command after -- needs --stdio and --wrap NAME: `toolfunnel clients wrap` writes such entries")
	}
	return nil
}

// wrappedServer is the server that a client would have started in our place.
func wrappedServer(name string, command []string) *home.Upstream {
	dir, _ := os.Getwd() // without one, the server is left in ours
	return &home.Upstream{ID: name, Command: command[0], Args: command[1:], Cwd: dir}
}
