package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/gateway"
	"toolfunnel/gateway/home"
	"toolfunnel/mcp/server"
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
func (e *env) wrappedServer(options gateway.Options, command []string) *home.Upstream {
	dir, _ := os.Getwd() // without one, the server is left in ours
	u := &home.Upstream{ID: options.Wrap, Command: command[0], Args: command[1:], Cwd: dir}
	settings, unknown := e.home.Snapshot().Servers.Find(u.ID)
	if unknown == nil {
		u.Sandbox = settings.Sandbox
	}
	// Only the client's file tells the entry's own variables from those that any child of the client has.
	entry, variables, found := clients.ForGateway(e.home.Dir).WrappedEntry(options.ClientID, u.ID, gateway.ProjectDir())
	if !found {
		return u
	}
	u.ClientEntry = home.Key(string(entry))
	u.Env = home.Values{}
	for _, name := range variables {
		if value, isSet := os.LookupEnv(name); isSet {
			u.Env[name] = value
		}
	}
	u.Share = unknown == nil && settings.Share
	return u
}

// serveInPlace stands in for a client's own server, and ends as that does. Its stderr is the server's alone.
func (e *env) serveInPlace(ctx context.Context, options gateway.Options) error {
	if err := e.ops.AddInPlace(ctx, options.Wrap); err != nil && ctx.Err() == nil {
		e.notef("toolfunnel: %s is gated, but cannot be listed among the upstreams: %v", options.Wrap, err)
	}
	g := e.stdioGateway()
	if options.InPlace.Share { // one process cannot talk to several clients in their own words
		return e.serveLines(ctx, g.Handler(options))
	}
	var session *gateway.InPlace
	err := e.serveLines(ctx, func(peer *server.Session) server.Handler {
		session = g.ServeInPlace(options, peer)
		return session
	})
	code, cause := session.Ending()
	if cause != nil {
		e.notef("toolfunnel: %v", cause)
	}
	if code != 0 {
		return exitCode(code)
	}
	return err
}
