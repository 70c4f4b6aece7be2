package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"toolfunnel/app/link"
	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/secrets"
)

func (e *env) secretsCommand() *cobra.Command {
	names := func() []string {
		names, _ := e.home.Secrets().List() // completion has no way to show an error
		return names
	}
	use := e.command("use STORE", `Move secrets and sign-ins to another store: "keychain" or "file"`, e.useSecretStore)
	use.ValidArgs = []string{secrets.Keychain, secrets.File}
	use.Long += "\nThe file is for a computer without a keychain. It is encrypted with the key in " + secrets.KeyVariable +
		".\nIf that is not set, a key is made in a private file outside the home."
	return group("secrets", "Keep tokens in the system keychain or an encrypted file, for use as ${secret:NAME}",
		e.command("set NAME", "Store a secret, whose value you type at a prompt or send to stdin", e.setSecret),
		e.command("list", "List the names of the secrets", e.listSecrets),
		e.commandOn(names, "remove NAME", "Delete a secret", e.removeSecret),
		e.command("collect", "Move the tokens that are written out in upstreams' entries to the store", e.collectTokens),
		use,
	)
}

func (e *env) setSecret(ctx context.Context, args []string) error {
	name := args[0]
	if err := secrets.CheckName(name); err != nil {
		return err
	}
	value, err := e.askSecret(ctx, name)
	if err == nil {
		err = e.ops.SetSecret(name, value)
	}
	if err == nil {
		for _, id := range ops.SecretUsers(e.home.Snapshot(), name) {
			link.Restart(e.home.Dir, id) // where it has failed for lack of this
		}
	}
	return e.done(err, rawjson.Of("name", name, "stored", true), "Stored. Use it as ${secret:%s}.", name)
}

func (e *env) listSecrets(context.Context, []string) error {
	names, err := e.home.Secrets().List()
	if err != nil {
		return err
	}
	const none = "No secrets. Store one with `toolfunnel secrets set NAME`."
	return list(e, names, none, "NAME", func(name string) []string { return []string{name} })
}

func (e *env) removeSecret(_ context.Context, args []string) error {
	return e.done(e.ops.RemoveSecret(args[0]), rawjson.Of("name", args[0], "removed", true), "Removed %s.", args[0])
}

func (e *env) collectTokens(ctx context.Context, _ []string) error {
	ids, err := e.ops.CollectTokens(ctx)
	if len(ids) == 0 {
		return e.done(err, rawjson.Of("upstreams", ids), "No entry holds a token.")
	}
	return e.done(err, rawjson.Of("upstreams", ids), "Stored the tokens of %s.", strings.Join(ids, ", "))
}

func (e *env) useSecretStore(_ context.Context, args []string) error {
	moved, err := e.ops.UseSecretStore(args[0])
	store := e.home.Secrets()
	place := "the system keychain"
	if store.Kind() == secrets.File {
		place = fmt.Sprintf("%s, whose key is in %s", e.home.Path(secrets.EncryptedFile), store.KeySource())
	}
	return e.done(err, rawjson.Of("store", store.Kind(), "key", store.KeySource(), "moved", moved),
		"Secrets and sign-ins are kept in %s. Moved there: %d.", place, moved)
}

// askSecret never takes the value from the command line, where the shell's history and other users would see it.
func (e *env) askSecret(ctx context.Context, name string) (string, error) {
	if err := e.home.Secrets().Available(); err != nil { // before anything is typed
		return "", err
	}
	fd := int(e.in.Fd())
	state, notTerminal := term.GetState(fd)
	if notTerminal != nil {
		value, err := e.readInput("-")
		return home.SecretText(value), err
	}
	defer term.Restore(fd, state) //nolint:errcheck // after an interruption the terminal would stay without echo
	return e.ask(ctx, "Value of "+name+": ", func() (string, error) {
		value, err := term.ReadPassword(fd)
		fmt.Fprintln(e.err)
		return string(value), err
	})
}

func (e *env) tokensCommand() *cobra.Command {
	names := func() []string {
		tokens, _ := e.home.Tokens() // completion has no way to show an error
		return tokens.Names()
	}
	var token auth.Token
	add := e.command("add NAME", "Make a token, and print it once", func(ctx context.Context, args []string) error {
		token.Name = args[0]
		bearer, err := e.ops.AddToken(ctx, token)
		if err == nil {
			e.notef("It is shown only this once. Its holder sends it as the header `Authorization: Bearer TOKEN`.")
		}
		made := rawjson.Of("name", token.Name, "profile", token.Profile, "admin", token.Admin, "token", bearer)
		return e.done(err, made, "%s", bearer)
	})
	add.Flags().StringVar(&token.Profile, "profile", "", "give its holder only the tools of the profile `NAME`")
	add.Flags().BoolVar(&token.Admin, "admin", false, "let its holder change ToolFunnel's settings")
	return group("tokens", `Give other people or programs bearer tokens for "toolfunnel --http"`,
		add,
		e.command("list", "List the tokens", e.listTokens),
		e.commandOn(names, "remove NAME", "Revoke a token", e.removeToken),
	)
}

func (e *env) listTokens(context.Context, []string) error {
	tokens, err := e.home.Tokens()
	if err != nil {
		return err
	}
	const none = "No tokens. Make one with `toolfunnel tokens add NAME`."
	return list(e, tokens.WithoutHashes(), none, "NAME PROFILE ADMIN CREATED", func(token auth.Token) []string {
		return []string{token.Name, token.Profile, when(token.Admin, "admin"), token.Created}
	})
}

func (e *env) removeToken(ctx context.Context, args []string) error {
	return e.done(e.ops.RemoveToken(ctx, args[0]), rawjson.Of("name", args[0], "removed", true), "Revoked %s.", args[0])
}
