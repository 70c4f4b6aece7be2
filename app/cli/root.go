// Package cli is the command line: the ways of serving, and a thin face on the operations.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/app/install"
	"toolfunnel/app/link"
	"toolfunnel/gateway"
	"toolfunnel/gateway/code"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/share"
	"toolfunnel/internal/sandbox"
	"toolfunnel/internal/version"
)

// env is what every command works with. Its home is open by the time one runs.
type env struct {
	configDir string
	asJSON    bool
	isGiven   func(flag string) bool
	home      *home.Home
	ops       ops.Ops
	atExit    []func() // run last to first

	in       *os.File
	out, err io.Writer
	outErr   error // the first failure to write to out
	progress progress
}

// exitCode ends the program with a code and no further message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

const interrupted exitCode = 130

// failIf ends a command that has already said what went wrong.
func failIf(hasFailed bool) error {
	if hasFailed {
		return exitCode(1)
	}
	return nil
}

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
	e.progress.end()
	for _, finish := range slices.Backward(e.atExit) {
		finish()
	}
	if exit, quiet := errors.AsType[exitCode](err); quiet {
		return int(exit)
	}
	if err := cmp.Or(err, e.outErr); err != nil {
		e.notef("toolfunnel: %v", err)
		return 1
	}
	return 0
}

const rootHelp = `ToolFunnel is one MCP gateway for all your AI clients. To begin, run "toolfunnel setup".

A client is an AI program that calls tools. An upstream is an MCP server behind ToolFunnel. Every
call passes the gate, which checks it against your hooks. A server is either wrapped in place,
where it keeps its name in its client, or reached through the funnel, ToolFunnel's own entry
there. All your settings are in one folder, the home.`

func (e *env) rootCommand() *cobra.Command {
	cobra.MousetrapHelpText = "" // its check lists every process on Windows, at every launch
	root := &cobra.Command{
		Use:  "toolfunnel",
		Long: rootHelp,
		Example: "  toolfunnel setup\n" +
			"  toolfunnel upstreams add memory -- npx -y @modelcontextprotocol/server-memory\n" +
			"  toolfunnel tools add ./report.py\n" +
			"  toolfunnel doctor",
		Version:          version.String(),
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) { e.isGiven = cmd.Flags().Changed },

		SuggestionsMinimumDistance: 2,
	}
	root.SetVersionTemplate("toolfunnel {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	root.PersistentFlags().StringVar(&e.configDir, "config-dir", "",
		"use `DIR` as the home (default: $TOOLFUNNEL_HOME, or else this system's usual place)")
	root.PersistentFlags().BoolVar(&e.asJSON, "json", false, "print JSON, for programs")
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
		e.command("pause", "Refuse every client's calls until you resume", e.pause),
		e.command("resume", "End a pause, so that calls run again", e.resume),
		e.packCommand(),
		e.statusCommand(),
		e.doctorCommand(),
		e.demoUpstreamCommand(),
	)
	root.AddCommand(e.installerCommands()...)
	return root
}

func (e *env) open() (*home.Home, error) {
	dir, err := install.LocateHome(e.configDir)
	if err == nil {
		clients.JoinSession(dir)
		e.home, err = home.Open(dir)
	}
	e.ops = ops.Ops{Home: e.home, Via: ops.ViaCLI, Note: func(sentence string) { e.notef("%s", sentence) }}
	e.ops.Wrapped = clients.ForGateway(dir).WrappedServers
	return e.home, err
}

// client connects the command line to a gateway of its own, in a project or with "" in the working folder.
func (e *env) client(project string) *gateway.Local {
	options := gateway.Options{Transport: "cli"}
	options.ProjectDir = project
	g := gateway.New(e.home)
	detach := link.Attach(g)
	client := g.Local("toolfunnel-cli", options)
	e.atExit = append(e.atExit, detach, client.Close)
	if isTerminal(e.in) {
		client.Confirm = func(ctx context.Context, message string) bool {
			return e.confirm(ctx, message+"\n\nAllow this call?")
		}
	}
	return client
}
