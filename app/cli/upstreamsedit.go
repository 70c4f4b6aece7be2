package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolfunnel/app/link"
	"toolfunnel/app/references"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

func (e *env) upstreamsSetCommand() *cobra.Command {
	var given upstreamFlags
	var unsetVariables, unsetHeaders []string
	var cmd *cobra.Command
	cmd = e.onUpstream("set ID [-- COMMAND [ARG...] | URL]", "Change an upstream, and try it", cobra.MinimumNArgs(1),
		func(ctx context.Context, args []string) error {
			before, err := e.ops.Upstream(ctx, args[0])
			if err != nil {
				return err
			}
			after := before
			after.Env, err = without(before.Env, unsetVariables, "variable")
			if err != nil {
				return err
			}
			after.Headers, err = without(before.Headers, unsetHeaders, "header")
			if err != nil {
				return err
			}
			if err := given.apply(cmd, &after, args[1:]); err != nil {
				return err
			}
			if err := e.applySandbox(ctx, &given.sandbox, &after); err != nil {
				return err
			}
			if rawjson.Equal(rawjson.Marshal(before), rawjson.Marshal(after)) && e.isReadable(before.ID) {
				return e.done(nil, before.Masked(), "%s is so already. Nothing has changed.", before.ID)
			}
			if err := e.ops.UpdateUpstreamKeepingTokensOut(ctx, before, after); err != nil {
				return err
			}
			saved, err := e.findUpstream(before.ID)
			if err != nil {
				return err
			}
			e.noteSandbox(before.Sandbox, saved.Sandbox)
			return e.trySaved(ctx, saved, "Changed", !given.untested && saved.IsEnabled())
		})
	cmd.Long = cmd.Short + ". What is not named stays as it is. Running clients get the change with their next call."
	cmd.Example = "  toolfunnel upstreams set files --env LOG_LEVEL=debug --timeout-ms 300000\n" +
		"  toolfunnel upstreams set memory -- npx -y @modelcontextprotocol/server-memory@latest"
	given.declare(cmd)
	cmd.Flags().StringArrayVar(&unsetVariables, "unset-env", nil, "remove the variable `NAME`")
	cmd.Flags().StringArrayVar(&unsetHeaders, "unset-header", nil, "remove the header `NAME`")
	return cmd
}

func (e *env) isReadable(id string) bool {
	u, err := e.findUpstream(id)
	return err == nil && u.Problem == nil
}

func without(values home.Values, unwanted []string, noun string) (home.Values, error) {
	values = maps.Clone(values)
	for _, name := range unwanted {
		if _, has := values[name]; !has {
			return nil, fmt.Errorf("it has no %s %q (it has: %s)", noun, name,
				strings.Join(slices.Sorted(maps.Keys(values)), ", "))
		}
		delete(values, name)
	}
	return values, nil
}

func (e *env) upstreamsRenameCommand() *cobra.Command {
	cmd := e.onUpstream("rename ID NEW", "Give an upstream another id, and so its tools other names", cobra.ExactArgs(2),
		func(ctx context.Context, args []string) error {
			return e.done(references.RenameUpstream(ctx, e.ops, args[0], args[1]), rawjson.Of("id", args[1], "was", args[0]),
				"Renamed %s to %s.", args[0], args[1])
		})
	cmd.Long = cmd.Short + ". Dials, aliases, pins, the sign-in, hooks, profiles and clients' entries follow."
	return cmd
}

// restartUpstream reports how each start ends. Where no client runs it, it is tried once.
func (e *env) restartUpstream(ctx context.Context, args []string) error {
	u, err := e.findUpstream(args[0])
	switch {
	case err != nil:
		return err
	case !u.IsEnabled():
		return fmt.Errorf("%s is switched off: run `toolfunnel upstreams enable %[1]s`", u.ID)
	case e.home.Snapshot().Settings.Paused:
		return errors.New("nothing starts while ToolFunnel is paused: run `toolfunnel resume`")
	}
	instances := health.Instances(u.ID, e.answering(link.Restart(e.home.Dir, u.ID)))
	if len(instances) == 0 {
		e.notef("No client is running %s, so it is only tried.", u.ID)
		return e.testUpstream(ctx, args)
	}
	stop := e.progress("Starting " + u.ID)
	for ctx.Err() == nil && slices.ContainsFunc(instances, func(i health.Instance) bool {
		return i.State == pool.Starting
	}) {
		time.Sleep(100 * time.Millisecond)
		running, _ := link.Running(e.home.Dir)
		instances = health.Instances(u.ID, running)
	}
	stop()
	err = e.printInstances(instances, func(i health.Instance) string {
		if i.Problem != nil {
			return i.Problem.Error()
		}
		return ""
	})
	if err == nil && slices.ContainsFunc(instances, func(i health.Instance) bool { return i.State != pool.Running }) {
		return exitCode(1)
	}
	return err
}

func (e *env) upstreamLogs(_ context.Context, args []string) error {
	u, err := e.findUpstream(args[0])
	if err != nil {
		return err
	}
	checker, done := e.checker()
	defer done()
	state := checker.Upstreams(checker.Catalog())[u.ID]
	instances := state.Instances
	if len(instances) == 0 && state.Problem != nil {
		last := health.Instance{Status: pool.Status{ID: u.ID, State: state.State, Problem: state.Problem}}
		last.Client.Name = "its last start"
		instances = append(instances, last)
	}
	if len(instances) == 0 {
		e.notef("No client is running %s, and it has not failed. Its stderr is kept only while it runs.", u.ID)
	}
	defer e.noteRefusals(u)
	return e.printInstances(instances, func(i health.Instance) string {
		if i.Problem != nil {
			return i.Problem.Error()
		}
		return i.Stderr
	})
}

type instanceRow struct {
	Client     string      `json:"client"`
	ProjectDir string      `json:"projectDir"`
	Status     pool.Status `json:",embed"`
}

func (e *env) printInstances(instances []health.Instance, text func(health.Instance) string) error {
	var rows []instanceRow
	for _, i := range instances {
		rows = append(rows, instanceRow{i.Client.Name, i.Client.ProjectDir, i.Status})
		if !e.asJSON {
			e.printf("%s\n", strings.TrimSpace(fmt.Sprintf("%s for %s: %s\n%s", i.ID, instanceName(i), i.State, text(i))))
		}
	}
	if e.asJSON {
		return e.printJSON(rows)
	}
	return nil
}

func (e *env) upstreamsRemoveCommand() *cobra.Command {
	var withFiles bool
	cmd := e.onUpstream("remove ID", "Remove an upstream", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			id := args[0]
			cleared, err := references.RemoveUpstream(ctx, e.ops, id)
			hasFiles := e.ops.KeptFiles(id) != ""
			if withFiles && hasFiles && problem.Is(err, problem.NotFound) { // it was removed before
				err = nil
			}
			if err == nil && hasFiles && (withFiles || isTerminal(e.in) && e.confirm(ctx, "Delete those files too?")) {
				err = e.ops.DeleteFiles(ctx, id)
				return e.done(err, rawjson.Of("id", id, "removed", true, "wrapCleared", cleared, "filesDeleted", true),
					"Removed %s, and deleted its files.%s", id, wrapNote(cleared))
			}
			return e.done(err, rawjson.Of("id", id, "removed", true, "wrapCleared", cleared), "Removed %s.%s", id,
				wrapNote(cleared))
		})
	cmd.Flags().BoolVar(&withFiles, "delete-files", false, "also delete the files that an installed server has written")
	return cmd
}
