package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp/oauth"
)

// upstreamFlags are what `upstreams add` and `upstreams set` are told.
type upstreamFlags struct {
	installFlags
	entry              home.Upstream
	variables, headers []string
}

// fieldsOfFlags are the fields of an entry that each flag replaces.
var fieldsOfFlags = map[string][]string{
	"transport": {"transport"}, "cwd": {"cwd"}, "project": {"project"}, "description": {"description"},
	"timeout-ms": {"timeoutMs"}, "hold-changed": {"holdChanged"}, "era": {"legacyPin", "modernOnly"},
	"ca-file": {"caFile"}, "oauth": {"oauth"}, "inherit-env": {"inheritEnv"}, "untrusted": {"untrusted"},
	"share": {"share"}, "max-concurrent": {"maxConcurrent"}, "eager": {"eager"},
}

func (f *upstreamFlags) addTo(cmd *cobra.Command) {
	flags, u := cmd.Flags(), &f.entry
	flags.StringArrayVarP(&f.variables, "env", "e", nil, "give it a variable, as `NAME=VALUE`")
	addOptionalBool(cmd, &u.InheritEnv, "inherit-env", "with =false, give it only the basic variables and its own")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "send it a header, as `'NAME: VALUE'`")
	flags.StringVar(&u.URL, "url", "", "reach a remote server at `URL`")
	flags.StringVar(&u.Transport, "transport", "", "talk to it by `TRANSPORT`: stdio, http or sse (default: what fits)")
	addPath(cmd, &u.CAFile, "ca-file", "also trust the certificate authorities in the PEM `FILE`")
	addPath(cmd, &u.Cwd, "cwd", "start it in `DIR` (default: the client's project)")
	addPath(cmd, &u.Project, "project", "offer it only to clients that work in `DIR`")
	flags.StringVar(&u.Description, "description", "", "keep `TEXT` as a note for yourself")
	flags.Float64Var(&u.TimeoutMs, "timeout-ms", 0, "give up on a call that is silent for `MILLISECONDS` (default 120000)")
	flags.BoolVar(&u.HoldChanged, "hold-changed", false, "refuse its new and changed tools until you have reviewed them")
	flags.BoolVar(&u.Eager, "eager", false, "where it is wrapped in place, start it with its client and not at a call")
	flags.BoolVar(&u.Share, "share", false, "run it once for all clients, which then share its state")
	flags.IntVar(&u.MaxConcurrent, "max-concurrent", 0, "run at most `N` of its calls at once, and queue the others")
	addOptionalBool(cmd, &u.Untrusted, "untrusted",
		"tell rules that strangers may have written its results (default: as its tools say)")
	flags.Func("oauth", "sign in with these settings, given as `JSON`", func(text string) (err error) {
		u.OAuth, err = oauth.ParseSettings(text)
		return err
	})
	flags.Func("era", "speak MCP of this `ERA`: legacy (a handshake), modern or any (default)", func(era string) error {
		u.LegacyPin = era == "legacy"
		u.ModernOnly = era == "modern"
		if !u.LegacyPin && !u.ModernOnly && era != "any" {
			return errors.New("use legacy or modern, or any")
		}
		return nil
	})
	f.sandbox.addTo(cmd)
	flags.BoolVar(&f.untested, "no-test", false, "save it without starting it")
}

// applyFlags changes in u what has been given: by flags, and by the words of a command or a URL.
func (e *env) applyFlags(ctx context.Context, f *upstreamFlags, u *home.Upstream, words []string) error {
	if err := f.applyLaunch(u, words); err != nil {
		return err
	}
	fields, given := rawjson.Members(rawjson.Marshal(u)), rawjson.Members(rawjson.Marshal(f.entry))
	for flag, replaced := range fieldsOfFlags {
		if e.isGiven(flag) {
			fields = append(fields.Without(replaced...), given.Only(replaced...)...)
		}
	}
	*u = home.Upstream{}
	err := cmp.Or(rawjson.Unmarshal(fields.Value(), u), addPairs(&u.Env, f.variables, "=", "--env NAME=VALUE"),
		addPairs(&u.Headers, f.headers, ":", "--header 'NAME: VALUE'"))
	if err != nil {
		return err
	}
	started := *u
	started.Cwd = e.ops.CwdFor(u)
	u.Sandbox, err = f.sandbox.apply(u.Sandbox, func() *home.Sandbox { return e.ops.ProposeSandbox(ctx, &started) })
	return err
}

func (f *upstreamFlags) applyLaunch(u *home.Upstream, words []string) error {
	address := f.entry.URL
	if address == "" && len(words) == 1 &&
		(strings.HasPrefix(words[0], "http://") || strings.HasPrefix(words[0], "https://")) {
		address = words[0]
		words = nil
	}
	switch {
	case address != "" && len(words) > 0,
		address == "" && len(words) == 0 && u.Command == "" && u.URL == "" && !u.IsInPlace():
		return errors.New("give either the server's command, after --, or its URL")
	case address != "" && u.Command != "", len(words) > 0 && u.URL != "":
		return errors.New("a local server cannot become a remote one, nor the reverse: remove it, and add it again")
	case address != "":
		u.URL = address
	case len(words) > 0:
		u.Command = anchored(words[0], f.entry.Cwd)
		u.Args = nil
		for _, arg := range words[1:] {
			u.Args = append(u.Args, anchored(arg, f.entry.Cwd))
		}
	}
	return nil
}

// anchored makes a word absolute if it is a path from the current folder, since clients start the server elsewhere.
func anchored(word, cwd string) string {
	_, err := os.Stat(word)
	if err != nil || cwd != "" || filepath.IsAbs(word) || word == "." || !strings.ContainsAny(word, `/\.`) {
		return word
	}
	return wholePath(word)
}

func addPairs(values *home.Values, pairs []string, separator, form string) error {
	*values = maps.Collect(maps.All(*values))
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, separator)
		name = strings.TrimSpace(name)
		if !found || name == "" {
			return fmt.Errorf("a name or its value is missing: write it as %s", form) // the text itself may be a secret
		}
		(*values)[name] = strings.TrimSpace(value)
	}
	return nil
}

func removePairs(values *home.Values, names []string, noun string) error {
	*values = maps.Clone(*values)
	for _, name := range names {
		if _, has := (*values)[name]; !has {
			return fmt.Errorf("it has no %s %q (it has: %s)", noun, name, listOr(slices.Sorted(maps.Keys(*values)), "none"))
		}
		delete(*values, name)
	}
	return nil
}

func (e *env) upstreamsAddCommand() *cobra.Command {
	var given upstreamFlags
	cmd := e.command("add (ID -- COMMAND [ARG...] | ID URL | [ID] --registry NAME | [ID] --from FILE)",
		"Add an MCP server as an upstream, and try it", func(ctx context.Context, args []string) error {
			settings := slices.AppendSeq([]string{"env", "header", "url"}, maps.Keys(fieldsOfFlags))
			switch err := cmp.Or(e.refuseWith("from", append(settings, "registry")...), e.refuseWith("registry", settings...)); {
			case err != nil:
				return err
			case given.from != "" || given.name != "":
				return e.addPublished(ctx, &given.installFlags, args)
			case len(args) == 0:
				return errors.New("give an id and the server's command or URL, or else --registry or --from")
			case given.values != nil || given.via != "" || given.hash != "":
				return errors.New("--set, --via and --sha256 go with --registry or --from")
			}
			u := home.Upstream{ID: args[0]}
			if err := e.applyFlags(ctx, &given, &u, args[1:]); err != nil {
				return err
			}
			added, err := e.ops.AddUpstreamKeepingTokensOut(ctx, u, nil)
			if err != nil {
				return err
			}
			e.noteSandbox(nil, added.Sandbox)
			return e.trySaved(ctx, added, "Added", !given.untested)
		})
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if given.yes && len(args) > 2 && cmd.ArgsLenAtDash() < 0 { // as in `npx -y PACKAGE`
			return errors.New("-y was taken as ToolFunnel's own flag: put -- before the server's command")
		}
		return nil
	}
	cmd.Long += "\nIt is saved even if it does not start, and the exit code is then 1.\n" +
		"Values may hold ${secret:NAME}, ${env:NAME} and ${PROJECT_DIR}. Put those in single quotes."
	cmd.Example = "  toolfunnel upstreams add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes\n" +
		"  toolfunnel upstreams add tracker https://mcp.example.com/mcp --header 'Authorization: Bearer ${secret:tracker}'"
	given.addTo(cmd)
	given.installFlags.addTo(cmd)
	cmd.Flags().StringVar(&given.name, "registry", "", "install the server `NAME[@VERSION]` from the registry")
	cmd.Flags().StringVar(&given.from, "from", "",
		"read a README's snippet, a server.json or an .mcpb bundle from `FILE`, or with - from stdin")
	cmd.Flags().StringVar(&given.via, "via", "", "install it in this `WAY`, such as npm, oci or remote")
	return cmd
}

func (e *env) upstreamsSetCommand() *cobra.Command {
	var given upstreamFlags
	var unsetVariables, unsetHeaders []string
	cmd := e.onUpstream("set ID [-- COMMAND [ARG...] | URL]", "Change an upstream, and try it",
		func(ctx context.Context, args []string) error {
			before, err := e.ops.Upstream(ctx, args[0])
			after := before
			err = cmp.Or(err, removePairs(&after.Env, unsetVariables, "variable"),
				removePairs(&after.Headers, unsetHeaders, "header"))
			if err == nil {
				err = e.applyFlags(ctx, &given, &after, args[1:])
			}
			if err != nil {
				return err
			}
			saved, err := e.findUpstream(before.ID)
			if err == nil && saved.Problem == nil && rawjson.Equal(rawjson.Marshal(before), rawjson.Marshal(after)) {
				return e.done(nil, before.Masked(), "%s is so already. Nothing has changed.", before.ID)
			}
			err = e.ops.UpdateUpstreamKeepingTokensOut(ctx, before, after)
			if err == nil {
				saved, err = e.findUpstream(before.ID)
			}
			if err != nil {
				return err
			}
			e.noteSandbox(before.Sandbox, saved.Sandbox)
			return e.trySaved(ctx, saved, "Changed", !given.untested && saved.IsEnabled())
		})
	cmd.Long += "\nWhat you do not name stays as it is. Running clients get the change with their next call."
	cmd.Example = "  toolfunnel upstreams set files --env LOG_LEVEL=debug --timeout-ms 300000\n" +
		"  toolfunnel upstreams set memory -- npx -y @modelcontextprotocol/server-memory@latest"
	given.addTo(cmd)
	cmd.Flags().StringArrayVar(&unsetVariables, "unset-env", nil, "remove the variable `NAME`")
	cmd.Flags().StringArrayVar(&unsetHeaders, "unset-header", nil, "remove the header `NAME`")
	return cmd
}
