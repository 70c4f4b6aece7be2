package ops

import (
	"context"

	"toolfunnel/gateway/home"
	"toolfunnel/mcp/oauth"
)

// SignIn signs the user in to a remote upstream, as a client in projectDir would reach it.
func (o Ops) SignIn(ctx context.Context, id, projectDir string, openBrowser func(url string) error) error {
	snapshot := o.Home.Snapshot()
	if err := snapshot.Unread(home.ServersFile); err != nil {
		return err
	}
	entry, err := snapshot.Servers.Find(id)
	if err != nil {
		return err
	}
	if err := entry.TakesSignIn(); err != nil || o.DryRun {
		return err
	}
	expanded, err := o.Home.Expand(ctx, entry, projectDir)
	if err != nil {
		return err
	}
	if err := o.Home.Account(expanded).Login(ctx, openBrowser); err != nil {
		return o.Home.KnownSecrets(snapshot).HideInError(err)
	}
	o.audit("sign_in", "id", id)
	return nil
}

// SignOut forgets a sign-in and has its tokens revoked, also that of an upstream which was deleted by hand.
func (o Ops) SignOut(id string) error {
	account := o.accountOf(id)
	if !account.Known() {
		_, err := o.Home.Snapshot().Servers.Find(id)
		return err
	}
	return o.perform(account.Logout, "sign_out", "id", id)
}

// SignedIn reports whether there is a sign-in to forget. It reads no secret, and so never prompts.
func (o Ops) SignedIn(id string) bool { return o.accountOf(id).HoldsTokens() }

func (o Ops) accountOf(id string) oauth.Account { return o.Home.Account(&home.Upstream{ID: id}) }
