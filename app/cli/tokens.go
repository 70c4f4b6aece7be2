package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/auth"
	"toolfunnel/internal/rawjson"
)

func (e *env) tokensCommand() *cobra.Command {
	names := func() []string {
		tokens, _ := e.home.Tokens() // completion has no way to show an error
		return tokens.Names()
	}
	return group("tokens", "Let others use --http, each with a bearer token",
		e.addTokenCommand(),
		e.command("list", "List the tokens", cobra.NoArgs, e.listTokens),
		e.completing(names, e.command("remove NAME", "Revoke a token", cobra.ExactArgs(1), e.removeToken)),
	)
}

func (e *env) addTokenCommand() *cobra.Command {
	var token auth.Token
	add := func(ctx context.Context, args []string) error {
		token.Name = args[0]
		bearer, err := e.ops.AddToken(ctx, token)
		if err != nil {
			return err
		}
		if e.asJSON {
			return e.printJSON(rawjson.Of("name", token.Name, "profile", token.Profile, "admin", token.Admin, "token", bearer))
		}
		e.notef("It is shown only this once. Its holder sends it as the header `Authorization: Bearer TOKEN`.")
		_, err = fmt.Fprintln(e.out, bearer)
		return err
	}
	cmd := e.command("add NAME", "Make a token, and print it once", cobra.ExactArgs(1), add)
	cmd.Flags().StringVar(&token.Profile, "profile", "", "give its holder only what this profile has")
	cmd.Flags().BoolVar(&token.Admin, "admin", false, "let its holder manage the gateway")
	return cmd
}

func (e *env) listTokens(context.Context, []string) error {
	tokens, err := e.home.Tokens()
	if err != nil {
		return err
	}
	const none = "No tokens. Make one with `toolfunnel tokens add NAME`."
	return table(e, tokens.WithoutHashes(), none, "NAME PROFILE ADMIN CREATED", func(token auth.Token) []string {
		return []string{token.Name, token.Profile, when(token.Admin, "admin"), token.Created}
	})
}

func (e *env) removeToken(ctx context.Context, args []string) error {
	name := args[0]
	return e.done(e.ops.RemoveToken(ctx, name), rawjson.Of("name", name, "removed", true), "Revoked %s.", name)
}
