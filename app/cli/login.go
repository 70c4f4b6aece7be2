package cli

import (
	"bufio"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway"
	"toolfunnel/internal/browser"
	"toolfunnel/internal/rawjson"
)

func (e *env) loginCommand() *cobra.Command {
	var noBrowser bool
	login := func(ctx context.Context, args []string) error {
		id := args[0]
		open := func(address string) error {
			e.notef("Sign in to %s at this address. Waiting for the browser...\n%s", id, address)
			if !noBrowser && browser.Open(address) != nil {
				e.notef("No browser could be started: open the address yourself.")
			}
			if isTerminal(e.in) {
				e.notef("If the browser is on another computer, paste the address that it ends up at here.")
				go e.forwardPasted(ctx, address)
			}
			return nil
		}
		err := e.ops.SignIn(ctx, id, gateway.ProjectDir(), open)
		return e.done(err, rawjson.Of("id", id, "signedIn", true), "Signed in to %s.", id)
	}
	cmd := e.onUpstream("login ID", "Sign in to a remote upstream, in your browser", cobra.ExactArgs(1), login)
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address")
	return cmd
}

func (e *env) logoutCommand() *cobra.Command {
	logout := func(_ context.Context, args []string) error {
		id := args[0]
		return e.done(e.ops.SignOut(id), rawjson.Of("id", id, "signedIn", false), "Signed out of %s.", id)
	}
	return e.onUpstream("logout ID", "Forget the sign-in to a remote upstream", cobra.ExactArgs(1), logout)
}

// forwardPasted serves a sign-in over SSH, whose browser cannot reach our callback: it makes that last request.
func (e *env) forwardPasted(ctx context.Context, signIn string) {
	address, err := url.Parse(signIn)
	if err != nil {
		return
	}
	callback := address.Query().Get("redirect_uri") + "?"
	for lines := bufio.NewScanner(e.in); lines.Scan(); {
		pasted := strings.TrimSpace(lines.Text())
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, pasted, nil)
		if err != nil || !strings.HasPrefix(pasted, callback) {
			e.notef("That is not it: the address starts with %s", callback)
			continue
		}
		if resp, err := http.DefaultClient.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusNotFound {
				e.notef("That address belongs to another sign-in.")
			}
		}
	}
}
