package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/gateway"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/quirks"
	"toolfunnel/mcp/demo"
	"toolfunnel/mcp/server"
)

// addServing gives the root command its flags and its own work.
func (e *env) addServing(root *cobra.Command) {
	var stdio, ui, hidden bool
	var options gateway.Options
	flags := root.Flags()
	flags.BoolVar(&stdio, "stdio", false,
		"serve one MCP client on stdin and stdout (the default when stdin is no terminal)")
	flags.StringVar(&options.Profile, "profile", "", "serve only what this profile has")
	flags.StringVar(&options.Surface, "surface", "", "what tools/list holds: lean, auto or direct "+
		"(default: the profile's, else lean)")
	flags.StringVar(&options.Wrap, "wrap", "", "stand in for this one upstream, or for the command after --")
	flags.StringVar(&options.ClientID, "client", "", "the client that starts us, as 'toolfunnel clients list' names it")
	http := addHTTPFlags(root)
	flags.BoolVar(&ui, "ui", false, "open the desktop app")
	for _, serving := range []string{"stdio", "http", "profile", "surface", "wrap", "client"} {
		root.MarkFlagsMutuallyExclusive("ui", serving)
	}
	if isApp {
		flags.BoolVar(&hidden, "hidden", false, "start in the tray, without showing the window")
	}
	root.Args = acceptsServerCommand
	root.RunE = func(cmd *cobra.Command, command []string) error {
		if err := cmp.Or(http.check(), quirks.CheckSurface(options.Surface)); err != nil {
			return err
		}
		if ui || isApp && !stdio && !http.on && options.Profile+options.Surface+options.Wrap+options.ClientID == "" {
			return e.openApp(cmd.Context(), hidden)
		}
		if !stdio && !http.on && isTerminal(e.in) {
			return cmd.Help()
		}
		e.servesClient = !http.on
		if err := e.open(); err != nil {
			return err
		}
		if len(command) > 0 {
			root.ResetCommands()
			options.Transport = "stdio"
			options.InPlace = e.wrappedServer(options, command)
			return e.serveInPlace(cmd.Context(), options)
		}
		finish, err := e.prepareToServe(cmd.Context(), options)
		if err != nil {
			return err
		}
		defer finish()
		root.ResetCommands() // they are a quarter of what every garbage collection would go through
		if http.on {
			return e.serveHTTP(cmd.Context(), http, options)
		}
		return e.serveStdio(cmd.Context(), options)
	}
}

// prepareToServe refuses flags that name nothing, and reports on the home. The
// requirements are checked in the background, and finish waits for that.
func (e *env) prepareToServe(ctx context.Context, options gateway.Options) (finish func(), err error) {
	snapshot := e.home.Snapshot()
	e.notef("toolfunnel: config home %s", e.home.Dir)
	for _, broken := range snapshot.Broken {
		e.notef("toolfunnel: %v", broken)
	}
	e.noteIgnoredSettings(snapshot)
	if len(snapshot.Broken) == 0 { // else the calls say what is wrong, and recover when it is mended
		_, err = snapshot.Settings.Profile(options.Profile)
		if err == nil && options.Wrap != "" {
			_, err = snapshot.Servers.Find(options.Wrap)
		}
		if err != nil {
			return nil, err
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
	return checks.Wait, nil
}

func (e *env) serveStdio(ctx context.Context, options gateway.Options) error {
	options.Transport = "stdio"
	if options.ClientID != "" {
		options.HasOwn = clients.ForGateway(e.home.Dir).HasOwn(options.ClientID, gateway.ProjectDir())
	}
	return e.serveLines(ctx, e.stdioGateway().Handler(options))
}

// stdioGateway is the gateway of one client, which runs several such all day.
func (e *env) stdioGateway() *gateway.Gateway {
	g := e.newGateway()
	keepSmall(g)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // halves the least heap, which is most of an idle gateway's own memory
	}
	return g
}

func (e *env) serveLines(ctx context.Context, newHandler func(*server.Session) server.Handler) error {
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
		Use: "demo-upstream", Short: "Be a tiny MCP server (ping, add, echo) to try things on", Args: cobra.NoArgs,
		Example: "  toolfunnel upstreams add demo -- toolfunnel demo-upstream",
		RunE:    func(cmd *cobra.Command, _ []string) error { return e.serveLines(cmd.Context(), demo.New) },
	}
}
