package home

import (
	"strings"

	"toolfunnel/internal/problem"
	"toolfunnel/mcp/oauth"
)

// Account is the sign-in of a remote upstream whose variables are expanded.
func (h *Home) Account(u *Upstream) oauth.Account {
	account := oauth.Account{Home: h.Dir, UpstreamID: u.ID, URL: u.URL, CAFile: u.CAFile}
	if u.OAuth != nil {
		account.Settings = *u.OAuth
	}
	return account
}

// TakesSignIn says why the upstream has no sign-in, or returns nil.
func (u *Upstream) TakesSignIn() error {
	if u.Problem != nil {
		return problem.New(problem.Invalid, "the entry of %q in %s is faulty: %w", u.ID, ServersFile, u.Problem)
	}
	if u.Kind() == Stdio {
		return problem.New(problem.Invalid, "%q is a local program, with no sign-in", u.ID).
			WithCure(`give it its key in "env"`)
	}
	for name := range u.Headers {
		if strings.EqualFold(name, "Authorization") {
			return problem.New(problem.Invalid, `%q sends the Authorization in its "headers"`, u.ID).
				WithField("headers").WithCure("remove that to sign in instead")
		}
	}
	return nil
}
