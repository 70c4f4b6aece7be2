package home

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"toolfunnel/internal/rawjson"
)

// splitLaunch divides an entry into what is started and the settings that govern it.
// Only the settings are named here, so that a new field tells launches apart until it is added to them.
func (u *Upstream) splitLaunch() (launch, settings Upstream) {
	launch = *u
	move(&settings.ID, &launch.ID)
	move(&settings.Description, &launch.Description)
	move(&settings.Enabled, &launch.Enabled)
	move(&settings.TimeoutMs, &launch.TimeoutMs)
	move(&settings.ClientTimeoutMs, &launch.ClientTimeoutMs)
	move(&settings.RequestTimeoutMs, &launch.RequestTimeoutMs)
	move(&settings.StartTimeoutMs, &launch.StartTimeoutMs)
	move(&settings.IdleStopSeconds, &launch.IdleStopSeconds)
	move(&settings.Eager, &launch.Eager)
	move(&settings.Share, &launch.Share)
	move(&settings.MaxConcurrent, &launch.MaxConcurrent)
	move(&settings.HoldChanged, &launch.HoldChanged)
	move(&settings.Untrusted, &launch.Untrusted)
	move(&settings.Sandbox, &launch.Sandbox)
	move(&settings.Installed, &launch.Installed)
	return launch, settings
}

func move[T any](to, from *T) {
	var zero T
	*to = *from
	*from = zero
}

// Settings is the entry without anything that says what is started.
func (u *Upstream) Settings() *Upstream {
	_, settings := u.splitLaunch()
	return &settings
}

// LaunchKey is the same for two entries exactly when they start the same server in the same way.
func (u *Upstream) LaunchKey() string {
	launch, _ := u.splitLaunch()
	launch.Transport = u.Kind()
	if len(launch.Args) == 0 {
		launch.Args = nil
	}
	if launch.InheritEnv != nil && *launch.InheritEnv {
		launch.InheritEnv = nil
	}
	if u.OAuth != nil {
		settings := *u.OAuth
		settings.Scopes = slices.Sorted(slices.Values(settings.Scopes))
		launch.OAuth = &settings
	}
	return Key(launch)
}

// Key is a short digest of values, fit for a file's name.
func Key(values ...any) string {
	sum := sha256.Sum256(rawjson.Marshal(values))
	return hex.EncodeToString(sum[:16])
}

// IsInPlace reports whether the entry has only the settings of a server that its clients start themselves.
func (u *Upstream) IsInPlace() bool { return u.Transport == InPlace }

// Wrapping is the upstream that a client's own command line stands for, under the home's settings for its name.
func (s *Servers) Wrapping(command *Upstream) *Upstream {
	u := &Upstream{Sandbox: command.Sandbox} // an entry that goes while its client runs does not set the server free
	if at := s.Index(command.ID); at >= 0 {
		u = s.Upstreams[at].Settings()
		u.Problem = s.Upstreams[at].Problem
	}
	u.ID = command.ID
	u.Command = command.Command
	u.Args = command.Args
	u.Env = command.Env
	u.Cwd = command.Cwd
	u.Share = command.Share // how it is served is settled at the launch
	u.ClientEntry = command.ClientEntry
	u.Wrapped = true
	return u
}
