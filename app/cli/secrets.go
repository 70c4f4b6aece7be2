package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"toolfunnel/app/link"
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
	use := e.command("use (keychain | file)", "Choose where secrets and sign-ins are kept, and move them there",
		cobra.ExactArgs(1), e.useSecretStore)
	use.ValidArgs = []string{secrets.Keychain, secrets.File}
	use.Long = use.Short + ".\n\nThe file is for a computer without a keychain. It is encrypted with the key in " +
		secrets.KeyVariable + ",\nor if that is not set, with one that is made in a private file outside the config home."
	return group("secrets", "Keep tokens in the system keychain or an encrypted file, for ${secret:NAME}",
		e.command("set NAME", "Store a value, from a prompt or stdin", cobra.ExactArgs(1), e.setSecret),
		e.command("list", "List the names of the secrets", cobra.NoArgs, e.listSecrets),
		e.completing(names, e.command("remove NAME", "Delete a secret", cobra.ExactArgs(1), e.removeSecret)),
		e.command("collect", "Store the tokens that stand in clear in upstreams' entries", cobra.NoArgs, e.collectTokens),
		use,
	)
}

func (e *env) setSecret(ctx context.Context, args []string) error {
	name := args[0]
	if err := cmp.Or(secrets.CheckName(name), e.home.Secrets().Available()); err != nil { // before anything is typed
		return err
	}
	value, err := e.readSecret(ctx, name)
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
	return table(e, names, none, "NAME", func(name string) []string { return []string{name} })
}

func (e *env) removeSecret(_ context.Context, args []string) error {
	name := args[0]
	return e.done(e.ops.RemoveSecret(name), rawjson.Of("name", name, "removed", true), "Removed %s.", name)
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

// readSecret never takes the value from the command line, where the shell's history and other users would see it.
func (e *env) readSecret(ctx context.Context, name string) (string, error) {
	if !isTerminal(e.in) {
		value, err := e.readInput("-")
		return home.SecretText(value), err
	}
	fd := int(e.in.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(e.err, "Value of %s: ", name)
	defer fmt.Fprintln(e.err)
	var value []byte
	typed := make(chan error, 1)
	go func() {
		var err error
		value, err = term.ReadPassword(fd)
		typed <- err
	}()
	select {
	case err := <-typed:
		return string(value), err
	case <-ctx.Done():
		_ = term.Restore(fd, state) // or the terminal would stay without echo
		return "", exitCode(130)
	}
}
