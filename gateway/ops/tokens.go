package ops

import (
	"context"
	"strings"

	"toolfunnel/gateway/auth"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// AddToken issues a bearer token for the HTTP endpoint. Only its hash is kept, so this is the one time that it is seen.
func (o Ops) AddToken(ctx context.Context, token auth.Token) (bearer string, err error) {
	bearer = token.Issue()
	err = o.apply(ctx, func(tx *change) error {
		policy, err := o.Home.AuthPolicy()
		if err != nil {
			return err
		}
		if err := auth.CheckTokenName(token.Name); err != nil {
			return err
		}
		if policy.Tokens.Index(token.Name) >= 0 {
			return problem.New(problem.Exists, "a token with the name %q already exists", token.Name).
				WithField("name").WithCure("choose another name, or remove that one first")
		}
		if token.Profile != "" {
			if err := findProfile(tx, token.Profile); err != nil {
				return problem.Of(err).WithField("profile")
			}
		}
		if !policy.Required() {
			tx.note("From now on every caller over HTTP needs a token, you too.")
		}
		tx.Append(auth.TokensFile, rawjson.Marshal(token), "tokens")
		return nil
	}, "token_add", "id", token.Name, "profile", token.Profile, "admin", token.Admin)
	if err != nil {
		return "", err
	}
	return bearer, nil
}

// RemoveToken revokes a token, from the next request on.
func (o Ops) RemoveToken(ctx context.Context, name string) error {
	return o.apply(ctx, func(tx *change) error {
		tokens, err := o.Home.Tokens()
		if err != nil {
			return err
		}
		at := tokens.Index(name)
		if at < 0 {
			return unknown("token", name, tokens.Names(), "tokens")
		}
		if config, _ := o.Home.Auth(); len(tokens) == 1 && !config.Enabled {
			tx.note("It is the last one, so HTTP serves only your own OS user again, on loopback.")
		}
		tx.Delete(auth.TokensFile, "tokens", at)
		return nil
	}, "token_remove", "id", name)
}

// followProfile keeps tokens on a profile that is renamed. With no new name, it tells whom its removal locks out.
func followProfile(tx *change, from, to string) error {
	tokens, err := tx.home.Tokens()
	for at, token := range tokens {
		switch {
		case token.Profile != from:
		case to == "":
			tx.note("The token %s has this profile, and gets no tools without it.", token.Name)
		default:
			tx.Set(auth.TokensFile, to, "tokens", at, "profile")
			tx.note("The token %s follows.", token.Name)
		}
	}
	return err
}

// CheckToken judges a bearer token as the HTTP server does now. It keeps nothing.
func (o Ops) CheckToken(ctx context.Context, bearer string) (auth.Grant, error) {
	if words := strings.Fields(bearer); len(words) > 0 { // it may come with its header's name and scheme
		bearer = words[len(words)-1]
	}
	policy, err := o.Home.AuthPolicy()
	if err != nil {
		return auth.Grant{}, err
	}
	grant, denial := auth.NewVerifier().CheckAny(ctx, policy, bearer)
	switch {
	case denial != nil && !policy.Enabled && policy.Issuer != "":
		return grant, problem.New(problem.Invalid, "%s, and your provider's tokens are switched off", denial.Reason)
	case denial != nil:
		return grant, problem.New(problem.Invalid, "%s", denial.Reason)
	}
	if _, err := o.Home.Snapshot().Settings.Profile(grant.Profile); err != nil {
		return grant, problem.New(problem.Invalid, "its profile %q cannot be used, so it gets no tools", grant.Profile).
			WithAction(problem.SetProfile, grant.Profile)
	}
	return grant, nil
}
