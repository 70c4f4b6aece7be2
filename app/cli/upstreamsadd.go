package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
)

func (e *env) upstreamsAddCommand() *cobra.Command {
	var u home.Upstream
	var variables, headers []string
	var untested bool
	var from string
	idOrSnippet := func(cmd *cobra.Command, args []string) error {
		if from != "" {
			return nil
		}
		return cobra.MinimumNArgs(1)(cmd, args)
	}
	cmd := e.command("add (ID -- COMMAND [ARG...] | ID URL | [ID] --from FILE)", "Attach an MCP server, and try it",
		idOrSnippet, func(ctx context.Context, args []string) (err error) {
			if from != "" {
				return e.addPasted(ctx, from, args, untested)
			}
			u.ID = args[0]
			switch rest := args[1:]; {
			case len(rest) == 1 && u.URL == "" &&
				(strings.HasPrefix(rest[0], "http://") || strings.HasPrefix(rest[0], "https://")):
				u.URL = rest[0]
			case len(rest) > 0 && u.URL == "":
				u.Command = anchored(rest[0], u.Cwd)
				for _, arg := range rest[1:] {
					u.Args = append(u.Args, anchored(arg, u.Cwd))
				}
			case len(rest) > 0 || u.URL == "":
				return errors.New("give either the server's command, after --, or its URL")
			}
			u.Env, err = pairs(variables, "=", "--env NAME=VALUE")
			if err != nil {
				return err
			}
			u.Headers, err = pairs(headers, ":", "--header 'NAME: VALUE'")
			if err != nil {
				return err
			}
			for _, dir := range []*string{&u.Cwd, &u.Project} {
				if *dir != "" && !strings.ContainsAny(*dir, "$~") {
					*dir, err = filepath.Abs(*dir)
					if err != nil {
						return err
					}
				}
			}
			added, err := e.ops.AddUpstreamKeepingTokensOut(ctx, u, nil)
			if err != nil || untested {
				return e.done(err, added.Masked(), "Added %s.", u.ID)
			}
			return e.tryAdded(ctx, added)
		})
	cmd.Long = cmd.Short + ". It is saved even if it does not start, and the exit code is then 1.\n\n" +
		"Values may hold ${secret:NAME}, ${env:NAME} and ${PROJECT_DIR}; put them in single quotes."
	cmd.Example = "  toolfunnel upstreams add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes\n" +
		"  toolfunnel upstreams add tracker https://mcp.example.com/mcp --header 'Authorization: Bearer ${secret:tracker}'"
	options := cmd.Flags()
	options.StringArrayVarP(&variables, "env", "e", nil, "set a variable, as NAME=VALUE")
	options.StringArrayVarP(&headers, "header", "H", nil, "send a header, as 'NAME: VALUE'")
	options.StringVar(&u.URL, "url", "", "the address of a remote server")
	options.StringVar(&u.Transport, "transport", "", "stdio, http or sse (default: by what is given)")
	options.StringVar(&u.Cwd, "cwd", "", "its working folder (default: the client's project)")
	options.StringVar(&u.Project, "project", "", "offer it only to clients that work in this folder")
	options.StringVar(&u.Description, "description", "", "a note for yourself")
	options.Float64Var(&u.TimeoutMs, "timeout-ms", 0, "how long a call may stay silent (default 120000)")
	options.BoolVar(&u.HoldChanged, "hold-changed", false, "refuse new and changed tools until they are reviewed")
	addConnectionFlags(cmd, &u)
	options.BoolVar(&untested, "no-test", false, "do not start it now")
	options.StringVar(&from, "from", "", "read the server from a README's snippet in `FILE`, or - for standard input")
	for _, setting := range []string{
		"env", "header", "url", "transport", "cwd", "project", "description", "timeout-ms", "hold-changed",
		"era", "ca-file", "oauth", "inherit-env",
	} {
		cmd.MarkFlagsMutuallyExclusive("from", setting)
	}
	return cmd
}

func (e *env) tryAdded(ctx context.Context, u *home.Upstream) error {
	listing, err := e.probe(ctx, u)
	if err != nil {
		return fmt.Errorf("%s is saved, but %w\nTry again with `toolfunnel upstreams test %[1]s`, or remove it", u.ID, err)
	}
	return e.done(nil, rawjson.Of("upstream", u.Masked(), "tools", listing.Tools), "Added. %s",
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

func pairs(given []string, separator, form string) (home.Values, error) {
	values := home.Values{}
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
