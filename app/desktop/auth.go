package desktop

import (
	"context"
	"maps"
	"slices"
	"time"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/ops"
)

// issuerTimeout is how long the person waits for an issuer's keys.
const issuerTimeout = 15 * time.Second

// Auth is the Auth tab: the HTTP server, and who may use it.
type Auth struct{ *core }

// AuthState is the server and its configuration.
type AuthState struct {
	Config     auth.Config  `json:"config"`
	Algorithms []string     `json:"algorithms"` // to choose from
	Port       int          `json:"port"`
	Tokens     []auth.Token `json:"tokens"`
	Profiles   []string     `json:"profiles"` // that a token may have
	// FileProblem says how an auth file is broken, and ServerProblem why the server is not up.
	FileProblem   string `json:"fileProblem"`
	ServerProblem string `json:"serverProblem"`
}

// State reads the configuration as it is now.
func (a Auth) State() AuthState {
	policy, err := a.home.AuthPolicy()
	settings := a.home.Snapshot().Settings
	_, failure := a.http.state()
	return AuthState{
		Config: policy.Config, Algorithms: auth.Algorithms, Port: settings.HTTPPort, Tokens: policy.Tokens,
		Profiles:    slices.Sorted(maps.Keys(settings.Profiles)),
		FileProblem: message(err), ServerProblem: message(failure),
	}
}

// AddToken returns a new token, which cannot be had again.
func (a Auth) AddToken(name, profile string, admin bool) (string, error) {
	bearer, err := a.ops.AddToken(a.ctx, auth.Token{Name: name, Profile: profile, Admin: admin})
	return bearer, a.changed(err)
}

// RemoveToken revokes a token, or with dryRun says what follows from that.
func (a Auth) RemoveToken(name string, dryRun bool) ([]string, error) {
	return a.write(dryRun, func(o ops.Ops) error { return o.RemoveToken(a.ctx, name) })
}

// Save replaces the configuration, provided that it still is as before.
func (a Auth) Save(before, after auth.Config) error {
	return a.changed(a.ops.SetAuth(a.ctx, before, after))
}

// TestIssuer fetches the keys that a configuration leads to.
func (a Auth) TestIssuer(config auth.Config) (auth.IssuerReport, error) {
	ctx, cancel := context.WithTimeout(a.ctx, issuerTimeout)
	defer cancel()
	return auth.TestIssuer(ctx, config)
}

// TokenHolder is whom a token that passes stands for.
type TokenHolder struct {
	Subject string   `json:"subject"`
	Scopes  []string `json:"scopes"`
	Expires int64    `json:"expires"` // Unix milliseconds, or 0 for never
	Admin   bool     `json:"admin"`
}

// CheckToken gives the server's verdict on a token.
func (a Auth) CheckToken(token string) (TokenHolder, error) {
	ctx, cancel := context.WithTimeout(a.ctx, issuerTimeout)
	defer cancel()
	grant, err := a.ops.CheckToken(ctx, token)
	return TokenHolder{grant.Subject, grant.Scopes, max(0, grant.Expires.UnixMilli()), grant.Admin}, err
}
