package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
)

func (e *env) loginCommand() *cobra.Command {
	var noBrowser bool
	cmd := e.onUpstream("login ID", "Sign in to a remote upstream, in your browser", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			u, err := e.findUpstream(args[0])
			if err == nil {
				err = pool.TakesSignIn(u)
			}
			if err != nil {
				return err
			}
			u, hidden, err := e.home.Expand(u, gateway.ProjectDir())
			if err != nil {
				return err
			}
			err = pool.Account(e.home, u).Login(ctx, func(address string) error {
				e.notef("Sign in to %s at this address. Waiting for the browser...\n%s", u.ID, address)
				if !noBrowser && !openBrowser(address) {
					e.notef("No browser could be started: open the address yourself, on this computer.")
				}
				return nil
			})
			if err != nil {
				return errors.New(hidden.Apply(err.Error()))
			}
			return e.done(nil, rawjson.Of("id", u.ID, "signedIn", true), "Signed in to %s.", u.ID)
		})
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address")
	return cmd
}

func (e *env) logoutCommand() *cobra.Command {
	return e.onUpstream("logout ID", "Forget the sign-in to a remote upstream", cobra.ExactArgs(1),
		func(_ context.Context, args []string) error {
			account := pool.Account(e.home, &home.Upstream{ID: args[0]})
			// An upstream that was deleted by hand can still be signed out of.
			if _, err := e.findUpstream(args[0]); err != nil && !account.Known() {
				return err
			}
			return e.done(account.Logout(), rawjson.Of("id", args[0], "signedIn", false), "Signed out of %s.", args[0])
		})
}

// openBrowser starts the first of $BROWSER's commands, or else the system's
// opener, that exists. No shell sees the address, and the browser outlives us.
func openBrowser(address string) bool {
	system := map[string]string{"darwin": "open", "windows": "rundll32 url.dll,FileProtocolHandler"}[runtime.GOOS]
	if system == "" {
		system = "xdg-open"
	}
	for _, line := range append(filepath.SplitList(os.Getenv("BROWSER")), system) {
		words := strings.Fields(line)
		if _, err := exec.LookPath(line); err == nil {
			words = []string{line} // a path with spaces
		}
		if len(words) == 0 {
			continue
		}
		if at := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "%s") }); at > 0 {
			words[at] = strings.ReplaceAll(words[at], "%s", address)
		} else {
			words = append(words, address)
		}
		if exec.Command(words[0], words[1:]...).Start() == nil {
			return true
		}
	}
	return false
}
