package cli

import (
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
)

// upstreamFlags are what `upstreams add` and `upstreams set` are told.
type upstreamFlags struct {
	entry              home.Upstream
	variables, headers []string
	untested           bool
	sandbox            sandboxFlags
}

// fieldsOfFlags are the fields of an entry that each flag replaces.
var fieldsOfFlags = map[string][]string{
	"transport": {"transport"}, "cwd": {"cwd"}, "project": {"project"}, "description": {"description"},
	"timeout-ms": {"timeoutMs"}, "hold-changed": {"holdChanged"}, "era": {"legacyPin", "modernOnly"},
	"ca-file": {"caFile"}, "oauth": {"oauth"}, "inherit-env": {"inheritEnv"}, "untrusted": {"untrusted"},
	"share": {"share"}, "max-concurrent": {"maxConcurrent"}, "eager": {"eager"},
}

func (f *upstreamFlags) declare(cmd *cobra.Command) {
	options, u := cmd.Flags(), &f.entry
	options.StringArrayVarP(&f.variables, "env", "e", nil, "set a variable, as NAME=VALUE")
	options.StringArrayVarP(&f.headers, "header", "H", nil, "send a header, as 'NAME: VALUE'")
	options.StringVar(&u.URL, "url", "", "the address of a remote server")
	options.StringVar(&u.Transport, "transport", "", "stdio, http or sse (default: by what is given)")
	options.StringVar(&u.Cwd, "cwd", "", "its working folder (default: the client's project)")
	options.StringVar(&u.Project, "project", "", "offer it only to clients that work in this folder")
	options.StringVar(&u.Description, "description", "", "a note for yourself")
	options.Float64Var(&u.TimeoutMs, "timeout-ms", 0, "how long a call may stay silent (default 120000)")
	options.BoolVar(&u.HoldChanged, "hold-changed", false, "refuse new and changed tools until they are reviewed")
	options.BoolVar(&u.Eager, "eager", false, "where it is wrapped in place, start it with its client")
	options.BoolVar(&u.Share, "share", false, "run it once for all clients, which then share its state")
	options.IntVar(&u.MaxConcurrent, "max-concurrent", 0, "queue the calls beyond this many at once (0: no limit)")
	u.Untrusted = options.Bool("untrusted", false,
		"its results come from the open world (default: as its tools' hints say)")
	addConnectionFlags(cmd, u)
	f.sandbox.declare(cmd)
	options.BoolVar(&f.untested, "no-test", false, "do not start it now")
}

// apply changes in u what has been given: by flags, and by the words of a command or a URL.
func (f *upstreamFlags) apply(cmd *cobra.Command, u *home.Upstream, words []string) (err error) {
	for _, dir := range []*string{&f.entry.Cwd, &f.entry.Project} {
		if *dir != "" && !strings.ContainsAny(*dir, "$~") {
			*dir, err = filepath.Abs(*dir)
			if err != nil {
				return err
			}
		}
	}
	if err := f.applyLaunch(u, words); err != nil {
		return err
	}
	fields, given := rawjson.Members(rawjson.Marshal(u)), rawjson.Members(rawjson.Marshal(f.entry))
	for flag, replaced := range fieldsOfFlags {
		if cmd.Flags().Changed(flag) {
			fields = append(fields.Without(replaced...), given.Only(replaced...)...)
		}
	}
	*u = home.Upstream{}
	if err := rawjson.Unmarshal(fields.Value(), u); err != nil {
		return err
	}
	u.Env, err = withPairs(u.Env, f.variables, "=", "--env NAME=VALUE")
	if err != nil {
		return err
	}
	u.Headers, err = withPairs(u.Headers, f.headers, ":", "--header 'NAME: VALUE'")
	return err
}

var errCommandOrURL = errors.New("give either the server's command, after --, or its URL")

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
		return errCommandOrURL
	case address != "" && u.Command != "", len(words) > 0 && u.URL != "":
		return errors.New("a local server cannot become a remote one, nor the reverse: remove it, and add it anew")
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

func (e *env) upstreamsAddCommand() *cobra.Command {
	var given upstreamFlags
	var published installFlags
	isPublished := func() bool { return published.from != "" || published.name != "" }
	idOrSnippet := func(cmd *cobra.Command, args []string) error {
		if isPublished() {
			return nil
		}
		return cobra.MinimumNArgs(1)(cmd, args)
	}
	var cmd *cobra.Command
	cmd = e.command("add (ID -- COMMAND [ARG...] | ID URL | [ID] --registry NAME | [ID] --from FILE)",
		"Attach an MCP server, and try it", idOrSnippet, func(ctx context.Context, args []string) error {
			if isPublished() {
				published.untested = given.untested
				published.sandbox = &given.sandbox
				return e.addPublished(ctx, &published, args)
			}
			if published.values != nil || published.via != "" || published.hash != "" {
				return errors.New("--set, --via and --sha256 go with --registry or --from")
			}
			u := home.Upstream{ID: args[0]}
			if err := given.apply(cmd, &u, args[1:]); err != nil {
				return err
			}
			if err := e.applySandbox(ctx, &given.sandbox, &u); err != nil {
				return err
			}
			added, err := e.ops.AddUpstreamKeepingTokensOut(ctx, u, nil)
			if err != nil {
				return err
			}
			e.noteSandbox(nil, added.Sandbox)
			return e.trySaved(ctx, added, "Added", !given.untested)
		})
	cmd.Long = cmd.Short + ". It is saved even if it does not start, and the exit code is then 1.\n\n" +
		"Values may hold ${secret:NAME}, ${env:NAME} and ${PROJECT_DIR}; put them in single quotes."
	cmd.Example = "  toolfunnel upstreams add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes\n" +
		"  toolfunnel upstreams add tracker https://mcp.example.com/mcp --header 'Authorization: Bearer ${secret:tracker}'"
	given.declare(cmd)
	published.declare(cmd)
	cmd.Flags().StringVar(&published.name, "registry", "", "install this server of the registry, as `NAME[@VERSION]`")
	cmd.Flags().StringVar(&published.from, "from", "",
		"read a README's snippet, a server.json or an .mcpb bundle from `FILE`, or - for standard input")
	cmd.Flags().StringVar(&published.via, "via", "", "the `WAY` to install it, such as npm, oci or remote")
	cmd.MarkFlagsMutuallyExclusive("from", "registry")
	for _, setting := range slices.AppendSeq([]string{"env", "header", "url"}, maps.Keys(fieldsOfFlags)) {
		cmd.MarkFlagsMutuallyExclusive("from", setting)
		cmd.MarkFlagsMutuallyExclusive("registry", setting)
	}
	return cmd
}

// trySaved reports on an entry that has been written, which with try is how it starts.
func (e *env) trySaved(ctx context.Context, u *home.Upstream, verb string, try bool) error {
	if !try || u.IsInPlace() {
		return e.done(nil, u.Masked(), "%s %s.", verb, u.ID)
	}
	listing, err := e.probe(ctx, u)
	if err != nil {
		return fmt.Errorf("%s is saved, but %w\nCorrect it with `toolfunnel upstreams set %[1]s`, "+
			"or try again with `toolfunnel upstreams test %[1]s`", u.ID, err)
	}
	return e.done(nil, rawjson.Of("upstream", u.Masked(), "tools", listing.Tools), "%s. %s", verb,
		describeListing(u.ID, listing))
}

// anchored makes a path from the current folder absolute, since clients start the server elsewhere.
func anchored(word, cwd string) string {
	if cwd != "" || filepath.IsAbs(word) || word == "." || !strings.ContainsAny(word, `/\.`) {
		return word
	}
	if _, err := os.Stat(word); err == nil {
		if absolute, err := filepath.Abs(word); err == nil {
			return absolute
		}
	}
	return word
}

func withPairs(old home.Values, given []string, separator, form string) (home.Values, error) {
	values := home.Values{}
	maps.Copy(values, old)
	for _, pair := range given {
		name, value, found := strings.Cut(pair, separator)
		name = strings.TrimSpace(name)
		if !found || name == "" {
			return nil, fmt.Errorf("write it as %s", form) // the text itself may be a secret
		}
		values[name] = strings.TrimSpace(value)
	}
	return values, nil
}
