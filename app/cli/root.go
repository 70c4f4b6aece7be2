// Package cli is the command line: the ways of serving, and a thin face on the operations.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/app/install"
	"toolfunnel/app/link"
	"toolfunnel/app/references"
	"toolfunnel/gateway"
	"toolfunnel/gateway/code"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/share"
	"toolfunnel/internal/sandbox"
	"toolfunnel/internal/version"
	"toolfunnel/internal/visible"
)

// env is what every command works with. Its home is open by the time one runs.
type env struct {
	servesClient bool // a client has started us
	configDir    string
	asJSON       bool
	home         *home.Home
	ops          ops.Ops
	detach       func() // from the link, if there is a gateway

	in       *os.File
	out, err io.Writer
}

// exitCode ends the program with a code and no further message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// Main runs the command line and returns its exit code.
func Main(args []string) int {
	if len(args) == 1 && args[0] == code.WorkerCommand {
		return code.Work()
	}
	if code, isSandboxCommand := sandbox.Main(args); isSandboxCommand {
		return code
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal is not caught
	if len(args) > 0 && args[0] == share.HostCommand {
		return hostShared(ctx, args[1:])
	}
	e := &env{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	slog.SetDefault(slog.New(slog.NewTextHandler(e.err, nil)))
	root := e.rootCommand()
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	if e.detach != nil {
		e.detach()
	}
	if exit, quiet := errors.AsType[exitCode](err); quiet {
		return int(exit)
	}
	if err != nil {
		fmt.Fprintln(e.err, "toolfunnel:", visible.Text(err.Error()))
		return 1
	}
	return 0
}

func (e *env) rootCommand() *cobra.Command {
	cobra.MousetrapHelpText = "" // its check lists every process on Windows, at every launch
	root := &cobra.Command{
		Use:   "toolfunnel",
		Short: "One gateway for your tools and MCP servers, behind your own policy",
		Example: "  toolfunnel setup\n" +
			"  toolfunnel upstreams add memory -- npx -y @modelcontextprotocol/server-memory\n" +
			"  toolfunnel tools add ./report.py\n" +
			"  toolfunnel doctor",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,

		SuggestionsMinimumDistance: 2,
	}
	root.SetVersionTemplate("toolfunnel {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVar(&e.configDir, "config-dir", "",
		"the config home (default: $TOOLFUNNEL_HOME, else see 'toolfunnel config path')")
	root.PersistentFlags().BoolVar(&e.asJSON, "json", false, "print JSON for programs")
	_ = root.MarkPersistentFlagDirname("config-dir") // fails only for a flag that does not exist
	e.addServing(root)
	root.AddCommand(
		e.setupCommand(),
		e.clientsCommand(),
		e.toolsCommand(),
		e.upstreamsCommand(),
		e.hooksCommand(),
		e.approvalsCommand(),
		e.guardCommand(),
		e.profilesCommand(),
		e.secretsCommand(),
		e.tokensCommand(),
		e.logsCommand(),
		e.historyCommand(),
		e.configCommand(),
		e.wrapCommand(),
		e.pauseCommand("pause", "Make every gateway on this home refuse calls", true),
		e.pauseCommand("resume", "End a pause", false),
		e.packCommand(),
		e.statusCommand(),
		e.doctorCommand(),
		e.demoUpstreamCommand(),
	)
	root.AddCommand(e.installerCommands()...)
	return root
}

func (e *env) open() error {
	dir, err := install.LocateHome(context.Background(), e.configDir, !e.servesClient)
	if err == nil {
		clients.JoinSession(dir)
		e.home, err = home.Open(dir)
	}
	e.ops = ops.Ops{Home: e.home, Via: ops.ViaCLI, Note: func(sentence string) { e.notef("%s", sentence) }}
	e.ops.Wrapped = references.Wrapped(dir)
	return err
}

// command makes a command that works on the home. Use is its name and arguments.
func (e *env) command(
	use, short string, args cobra.PositionalArgs, run func(ctx context.Context, args []string) error,
) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, given []string) error {
			if err := args(cmd, given); err != nil {
				return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := e.open(); err != nil {
				return err
			}
			return run(cmd.Context(), args)
		},
	}
}

// group makes a command that only holds others. A word that names none of them is an error.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, SuggestionsMinimumDistance: 2}
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return unknownCommand(cmd, args[0])
	}
	parent.AddCommand(commands...)
	return parent
}

func unknownCommand(parent *cobra.Command, word string) error {
	if near := parent.SuggestionsFor(word); len(near) > 0 {
		return fmt.Errorf("unknown command %q: did you mean `%s %s`?", word, parent.CommandPath(), near[0])
	}
	return fmt.Errorf("unknown command %q: see `%s --help`", word, parent.CommandPath())
}

// completing lets the shell complete a command's arguments from the home.
func (e *env) completing(names func() []string, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		if e.open() != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return names(), cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

// newGateway returns the gateway that this process serves, linked to the app and open to the command line.
func (e *env) newGateway() *gateway.Gateway {
	g := gateway.New(e.home)
	e.detach = link.Serve(g)
	return g
}

// client connects the command line to its own gateway. The caller must Close it.
func (e *env) client() *gateway.Local { return e.clientIn("") }

// clientIn is client for another project than the working folder.
func (e *env) clientIn(project string) *gateway.Local {
	g := gateway.New(e.home)
	e.detach = link.Attach(g)
	options := gateway.Options{Transport: "cli"}
	options.ProjectDir = project
	client := g.Local("toolfunnel-cli", options)
	if isTerminal(e.in) {
		client.Confirm = func(ctx context.Context, message string) bool {
			return e.confirm(ctx, message+"\n\nAllow this call?")
		}
	}
	return client
}
