package health

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/secrets"
)

func (c *Checker) checkTokens(r *Report, s *home.Snapshot) {
	tokens, err := c.Home.Tokens()
	if err != nil {
		r.Add(Problem, "auth", filepath.Base(auth.TokensFile), err)
	}
	for _, token := range tokens {
		_, err := s.Settings.Profile(token.Profile)
		if err != nil {
			err = problem.New(problem.Invalid, "its profile %q cannot be used, so its holder gets no tools", token.Profile).
				WithCure("make the token anew").WithAction(problem.SetProfile, token.Profile)
		}
		r.Add(Problem, "auth", "token "+token.Name, err)
	}
}

// probeIssuer asks the issuer for its keys.
func (c *Checker) probeIssuer(ctx context.Context, r *Report) {
	if config, err := c.Home.Auth(); err == nil && config.Enabled && config.Validate() == nil {
		_, err := auth.TestIssuer(ctx, config)
		r.Add(Problem, "auth", config.Issuer, err)
	}
}

// probeSecrets asks the keychain only if an upstream needs it, since that may prompt.
func (c *Checker) probeSecrets(r *Report) {
	store := c.Home.Secrets()
	inUse := store.Kind() == secrets.File
	isSecret := func(variable string) bool { return strings.HasPrefix(variable, "secret:") }
	for _, u := range c.Home.Snapshot().Servers.Upstreams {
		needsStore := slices.ContainsFunc(ops.Sources(u), isSecret) || c.Home.Account(u).HoldsTokens()
		inUse = inUse || u.IsEnabled() && needsStore
		if len(u.Credentials()) > 0 {
			r.Add(Warning, "secrets", u.ID, problem.New(problem.Invalid,
				"a token stands in clear in its entry, and is shared with %s", home.ServersFile).
				WithAction(problem.CollectSecrets))
		}
	}
	if inUse {
		r.Add(Problem, "secrets", store.Kind(), store.Available())
	}
}
