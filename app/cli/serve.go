package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/app/guard"
	"toolfunnel/app/httphost"
	"toolfunnel/app/link"
	"toolfunnel/gateway"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/quirks"
	"toolfunnel/mcp/demo"
	"toolfunnel/mcp/server"
)

// addServing gives the root command its flags and its own work.
func (e *env) addServing(root *cobra.Command) {
	var stdio, http, ui, hidden bool
	var options gateway.Options
	var listener httphost.Options
	flags := root.Flags()
	flags.BoolVar(&stdio, "stdio", false, "serve one client on stdin and stdout (the default if stdin is not a terminal)")
	flags.StringVar(&options.Profile, "profile", "", "serve only the tools of the profile `NAME`")
	flags.StringVar(&options.Surface, "surface", "", surfaceHelp+" (default: the profile's, or else lean)")
	flags.StringVar(&options.Wrap, "wrap", "", "serve only the upstream `ID`, or wrap the command after -- under that id")
	flags.StringVar(&options.ClientID, "client", "", "say which client starts this, by its `NAME` in \"clients list\"")
	flags.BoolVar(&http, "http", false, "serve clients over Streamable HTTP")
	flags.StringVar(&listener.Host, "host", httphost.DefaultHost,
		"with --http, listen on `ADDRESS`; other computers then need a token or a sign-in")
	flags.IntVar(&listener.Port, "port", 0,
		"with --http, listen on `PORT`, or with 0 on any free one (default: the setting httpPort, or else 9998)")
	flags.BoolVar(&ui, "ui", false, "open the desktop app")
	if isApp {
		flags.BoolVar(&hidden, "hidden", false, "start in the tray, without showing the window")
	}
	root.Args = acceptServerCommand
	root.RunE = func(cmd *cobra.Command, command []string) error {
		err := cmp.Or(e.refuseWith("ui", "stdio", "http", "profile", "surface", "wrap", "client"),
			e.refuseWith("http", "stdio"), e.refuseWithout("http", "host", "port"), quirks.CheckSurface(options.Surface))
		if err != nil {
			return err
		}
		if ui || isApp && !stdio && !http && options.Profile+options.Surface+options.Wrap+options.ClientID == "" {
			return e.openApp(cmd.Context(), hidden)
		}
		if !stdio && !http && isTerminal(e.in) {
			return cmd.Help()
		}
		if _, err := e.open(); err != nil {
			return err
		}
		root.ResetCommands() // they are a quarter of what every garbage collection would go through
		if len(command) > 0 {
			return e.serveInPlace(cmd.Context(), options, command)
		}
		if err := e.prepareToServe(cmd.Context(), options); err != nil {
			return err
		}
		if http {
			listener.Clients = options
			return e.serveHTTP(cmd.Context(), listener)
		}
		return e.serveStdio(cmd.Context(), options)
	}
}

const surfaceHelp = "choose the funnel's `SURFACE`: lean lists the meta-tools, direct the tools, auto both"

// acceptServerCommand lets a server's own command line follow "--". Any other word is a mistyped command.
func acceptServerCommand(cmd *cobra.Command, args []string) error {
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

// prepareToServe refuses flags that name nothing, and reports on the home. Requirements are checked meanwhile.
func (e *env) prepareToServe(ctx context.Context, options gateway.Options) error {
	snapshot := e.home.Snapshot()
	e.notef("toolfunnel: config home %s", e.home.Dir)
	for _, broken := range snapshot.Broken {
		e.notef("toolfunnel: %v", broken)
	}
	e.noteIgnoredSettings(snapshot)
	if len(snapshot.Broken) == 0 { // else the calls say what is wrong, and recover when it is mended
		_, err := snapshot.Settings.Profile(options.Profile)
		if err == nil && options.Wrap != "" {
			_, err = snapshot.Servers.Find(options.Wrap)
		}
		if err != nil {
			return err
		}
	}
	var checks sync.WaitGroup
	for _, requirement := range snapshot.Settings.Requires {
		checks.Go(func() {
			if err := health.CheckRequirement(ctx, requirement); err != nil && ctx.Err() == nil {
				e.notef("toolfunnel: REQUIRES: %v", err)
			}
		})
	}
	e.atExit = append(e.atExit, checks.Wait)
	return nil
}

// servingGateway returns the gateway that this process serves, linked to the app and open to other commands.
func (e *env) servingGateway() *gateway.Gateway {
	g := gateway.New(e.home)
	e.atExit = append(e.atExit, link.Serve(g))
	releaseMemoryWhenQuiet(g)
	return g
}

func (e *env) serveHTTP(ctx context.Context, options httphost.Options) error {
	snapshot := e.home.Snapshot()
	// Whoever starts a server is there to read this, unlike the user of a client.
	if len(snapshot.Broken) > 0 {
		return errors.New("not serving until the files named above are corrected")
	}
	if !e.isGiven("port") {
		options.Port = snapshot.Settings.HTTPPort
	}
	host, err := httphost.Start(e.servingGateway(), options)
	if err != nil {
		return err
	}
	defer host.Close()
	e.notef("toolfunnel: serving %s", host.URL())
	select {
	case <-ctx.Done():
		return nil
	case err := <-host.Failed():
		return fmt.Errorf("it can no longer take connections, and must be started again: %w", err)
	}
}

func (e *env) serveStdio(ctx context.Context, options gateway.Options) error {
	options.Transport = "stdio"
	if options.ClientID != "" {
		options.HasOwn = clients.ForGateway(e.home.Dir).HasOwn(options.ClientID, gateway.ProjectDir())
	}
	return serveLines(ctx, e.servingGateway().Handler(options))
}

// serveInPlace stands in for a client's own server, and ends as that does. Its stderr is the server's alone.
func (e *env) serveInPlace(ctx context.Context, options gateway.Options, command []string) error {
	options.Transport = "stdio"
	options.InPlace = e.wrappedServer(options, command)
	if err := e.ops.AddInPlace(ctx, options.Wrap); err != nil && ctx.Err() == nil {
		e.notef("toolfunnel: %s is gated, but cannot be listed among the upstreams: %v", options.Wrap, err)
	}
	g := e.servingGateway()
	if options.InPlace.Share { // one process cannot talk to several clients in their own words
		return serveLines(ctx, g.Handler(options))
	}
	var session *gateway.InPlace
	err := serveLines(ctx, func(peer *server.Session) server.Handler {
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

func serveLines(ctx context.Context, newHandler func(*server.Session) server.Handler) error {
	keepHeapSmall()
	// A client that has closed our stdout or stderr must not kill us before our upstreams are stopped.
	signal.Notify(make(chan<- os.Signal, 1), syscall.SIGPIPE)
	in, out, restore := clientPipes()
	defer restore()
	if err := server.ServeLines(ctx, in, out, newHandler); err != nil {
		return fmt.Errorf("reading from the client: %w", err)
	}
	return nil
}

func (e *env) demoUpstreamCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo-upstream", Short: "Run a small MCP server to try things on, with the tools ping, add and echo",
		Example: "  toolfunnel upstreams add demo -- toolfunnel demo-upstream", Args: countArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return serveLines(cmd.Context(), demo.New) },
	}
}

func (e *env) guardCommand() *cobra.Command {
	var client string
	block := func(_ *cobra.Command, err error) error {
		e.notef("toolfunnel guard: %v", err)
		return exitCode(2) // which stops the call in every client; with 1 it would run
	}
	cmd := &cobra.Command{
		Use: "guard --client NAME", Short: "Check a call of a client's own shell or editor; clients run this themselves",
		Long: "A guarded client runs this before each call of its own tools. It reads the call on stdin, and\n" +
			`prints a denial, a question or nothing. To install it, run "toolfunnel clients guard NAME".`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isTerminal(e.in) {
				return cmd.Help()
			}
			g, err := guard.For(client)
			if err != nil {
				return block(cmd, err)
			}
			if answer := g.Answer(cmd.Context(), e.in, e.open); answer != nil {
				fmt.Fprintf(e.out, "%s\n", answer.Value())
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&client, "client", "", "answer the client `NAME`: claude-code, codex, gemini-cli or opencode")
	cmd.SetFlagErrorFunc(block)
	return cmd
}
