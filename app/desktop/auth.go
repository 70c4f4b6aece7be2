package desktop

import (
	"context"
	"strings"
	"time"

	"toolfunnel/gateway/auth"
	"toolfunnel/internal/visible"
)

// issuerLimit is how long the person waits for an issuer's keys.
const issuerLimit = 15 * time.Second

// Auth is the Auth tab: the HTTP server, and who may use it.
type Auth struct{ *core }

// AuthState is the server and its configuration.
type AuthState struct {
	Config     auth.Config `json:"config"`
	Algorithms []string    `json:"algorithms"` // to choose from
	Port       int         `json:"port"`
	// FileProblem says how the auth file is broken, and ServerProblem why the server is not up.
	FileProblem   string `json:"fileProblem"`
	ServerProblem string `json:"serverProblem"`
}

// State reads the configuration as it is now.
func (a Auth) State() AuthState {
	config, err := a.home.Auth()
	config.Algorithms = append([]string{}, config.Algorithms...)
	config.RequiredScopes = append([]string{}, config.RequiredScopes...)
	_, failure := a.http.state()
	return AuthState{config, auth.Algorithms, a.home.Snapshot().Settings.HTTPPort, message(err), message(failure)}
}

// Save replaces the configuration, provided that it still is as before.
func (a Auth) Save(before, after auth.Config) error {
	return a.changed(a.ops.SetAuth(a.ctx, before, after))
}

// TestIssuer fetches the keys that a configuration leads to.
func (a Auth) TestIssuer(config auth.Config) (auth.IssuerReport, error) {
	ctx, cancel := context.WithTimeout(a.ctx, issuerLimit)
	defer cancel()
	return auth.TestIssuer(ctx, config)
}

// TokenVerdict says why a token passes or fails.
type TokenVerdict struct {
	Passes  bool     `json:"passes"`
	Reason  string   `json:"reason"`
	Subject string   `json:"subject"`
	Scopes  []string `json:"scopes"`
	Expires int64    `json:"expires"` // Unix milliseconds
}

// CheckToken judges a token as config would. It keeps nothing.
func (a Auth) CheckToken(config auth.Config, token string) TokenVerdict {
	ctx, cancel := context.WithTimeout(a.ctx, issuerLimit)
	defer cancel()
	if words := strings.Fields(token); len(words) > 0 { // it may come with its header's name and scheme
		token = words[len(words)-1]
	}
	grant, denial := auth.NewVerifier().Check(ctx, config, token)
	if denial != nil {
		return TokenVerdict{Reason: denial.Reason, Scopes: []string{}}
	}
	return TokenVerdict{
		Passes: true, Subject: grant.Subject, Scopes: append([]string{}, grant.Scopes...), Expires: grant.Expires.UnixMilli(),
	}
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return visible.Text(err.Error())
}
