package ops

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry"
	"toolfunnel/internal/layout"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// SetPaused makes every gateway on the home refuse, or serve again.
func (o Ops) SetPaused(ctx context.Context, paused bool) error {
	return o.apply(ctx, func(tx *change) error {
		tx.Set(home.SettingsFile, paused, "paused")
		return nil
	}, "pause", "paused", paused)
}

// ForgetAnswers takes back every "This session" and "This run", in all gateways, so that those calls ask again.
func (o Ops) ForgetAnswers(ctx context.Context) error {
	return o.apply(ctx, func(tx *change) error {
		tx.WriteFile(home.AnswersFile, []byte(" "+rand.Text()))
		return nil
	}, "answers_forget")
}

// Settings are the fields of toolfunnel.json to change. A zero value restores
// the default, except that a MaxResultChars of 0 leaves results whole.
type Settings struct {
	ServerName       *string  `json:"serverName,omitzero"`
	ServerVersion    *string  `json:"serverVersion,omitzero"`
	ClientName       *string  `json:"clientName,omitzero"`
	ClientVersion    *string  `json:"clientVersion,omitzero"`
	HTTPPort         *int     `json:"httpPort,omitzero"`
	HTTPEnabled      *bool    `json:"httpEnabled,omitzero"`
	ServeLegacy      *bool    `json:"serveLegacy,omitzero"`
	MaxResultChars   *int     `json:"maxResultChars,omitzero"`
	FamiliarTools    *bool    `json:"familiarTools,omitzero"`
	PauseClientTools *bool    `json:"pauseClientTools,omitzero"`
	IdleStopSeconds  *float64 `json:"idleStopSeconds,omitzero"`
	RegistryURL      *string  `json:"registryUrl,omitzero"`
	HistoryDays      *int     `json:"historyDays,omitzero"`
	HistoryMegabytes *int     `json:"historyMegabytes,omitzero"`
	// Defaults names settings to restore, whatever their zero means.
	Defaults []string `json:"defaults,omitempty"`
}

// SettingsOf gives every setting as it is now. An empty or zero one has its default.
func SettingsOf(snapshot *home.Snapshot) Settings {
	s := snapshot.Settings
	return Settings{
		ServerName: &s.ServerName, ServerVersion: &s.ServerVersion, ClientName: &s.ClientName,
		ClientVersion: &s.ClientVersion, HTTPPort: &s.HTTPPort, HTTPEnabled: &s.HTTPEnabled, ServeLegacy: &s.ServeLegacy,
		MaxResultChars: &s.MaxResultChars, IdleStopSeconds: &s.IdleStopSeconds, RegistryURL: &s.RegistryURL,
		FamiliarTools:    &s.FamiliarTools,
		PauseClientTools: &s.PauseClientTools,
		HistoryDays:      new(cmp.Or(s.History.Days, home.DefaultHistoryDays)),
		HistoryMegabytes: new(cmp.Or(s.History.Megabytes, home.DefaultHistoryMegabytes)),
	}
}

// Configure changes the settings that are not nil.
func (o Ops) Configure(ctx context.Context, settings Settings) error {
	changes := rawjson.Members(rawjson.Marshal(settings)).Without("defaults")
	for _, known := range rawjson.Members(rawjson.Marshal(SettingsOf(o.Home.Snapshot()))) {
		if slices.Contains(settings.Defaults, known.Name) {
			changes = changes.With(known.Name, rawjson.Quote(""))
		}
	}
	var names []string
	for _, setting := range changes {
		names = append(names, setting.Name)
		if setting.Value[0] == '-' {
			return problem.InField(setting.Name, "%s cannot be negative", setting.Name)
		}
	}
	if settings.RegistryURL != nil && *settings.RegistryURL != "" {
		if err := registry.CheckURL(*settings.RegistryURL); err != nil {
			return err
		}
	}
	if settings.HTTPPort != nil && *settings.HTTPPort > 65535 {
		return problem.InField("httpPort", "httpPort must be between 1 and 65535")
	}
	return o.apply(ctx, func(tx *change) error {
		for _, setting := range changes {
			if text := string(setting.Value); text == `""` || text == "0" && setting.Name != "maxResultChars" {
				tx.Delete(home.SettingsFile, setting.Name)
			} else {
				tx.Set(home.SettingsFile, setting.Value, setting.Name)
			}
		}
		if settings.HTTPPort != nil {
			noteAudience(tx, cmp.Or(*settings.HTTPPort, home.DefaultHTTPPort))
			noteBusyPort(tx, cmp.Or(*settings.HTTPPort, home.DefaultHTTPPort))
		}
		noteShorterHistory(tx, settings)
		return nil
	}, "identity_config", "fields", names)
}

// noteBusyPort is for a server that is off. One that is on says for itself that it cannot listen.
func noteBusyPort(tx *change, port int) {
	if tx.Settings.HTTPEnabled || port == tx.Settings.HTTPPort {
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		tx.note("The port %d is in use or not allowed, so the HTTP server could not start on it now.", port)
		return
	}
	listener.Close()
}

func noteShorterHistory(tx *change, settings Settings) {
	now := SettingsOf(tx.Snapshot)
	isLower := func(wanted, had *int, usual int) bool { return wanted != nil && cmp.Or(*wanted, usual) < *had }
	if tx.Settings.History.Enabled && (isLower(settings.HistoryDays, now.HistoryDays, home.DefaultHistoryDays) ||
		isLower(settings.HistoryMegabytes, now.HistoryMegabytes, home.DefaultHistoryMegabytes)) {
		tx.note("The calls that are past the new limit are dropped from the history, and cannot be recovered.")
	}
}

// noteAudience says so if tokens are issued for the port that is being left.
func noteAudience(tx *change, port int) {
	config, _ := tx.home.Auth() // a broken file is reported elsewhere
	audience, err := url.Parse(config.Audience)
	old := tx.Settings.HTTPPort
	if err == nil && config.Enabled && port != old && audience.Port() == strconv.Itoa(old) {
		tx.note("Tokens must be issued for %s. Clients that sign in on port %d are refused until you change that audience.",
			config.Audience, port)
	}
}

// SetLog switches the audit log, and moves it if path is not empty.
func (o Ops) SetLog(ctx context.Context, enabled bool, path string) error {
	var before *home.Snapshot
	err := o.update(ctx, func(tx *change) error {
		before = tx.Snapshot
		tx.Set(home.LogFile, enabled, "enabled")
		if path != "" {
			tx.Set(home.LogFile, path, "path")
			if err := o.checkLogPath(tx.LogPathFor(path)); err != nil {
				return err
			}
		}
		if !enabled {
			return nil
		}
		return LogProblem(tx.LogPathFor(cmp.Or(path, tx.Log.Path)))
	})
	if err != nil {
		return err
	}
	// The log that is being left must say so, as must the one that starts.
	after := o.Home.Snapshot()
	if !enabled || before.LogPath() != after.LogPath() {
		o.auditIn(before, "log_config", "enabled", enabled, "path", after.Log.Path)
	}
	o.auditIn(after, "log_config", "enabled", enabled, "path", after.Log.Path)
	return nil
}

// checkLogPath keeps records from being appended to a file that is something else.
func (o Ops) checkLogPath(path string) error {
	inHome, _ := filepath.Rel(paths.Real(o.Home.Dir), paths.Real(path))
	if layout.IsTaken(filepath.ToSlash(inHome)) {
		return problem.InField("path", "%s lies among ToolFunnel's own files", path).
			WithCure("choose a file such as %s", home.DefaultLogPath)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // a new file
	}
	defer file.Close()
	start := make([]byte, len(`{"ts":`))
	info, _ := file.Stat()
	if count, _ := file.Read(start); info.IsDir() || count > 0 && string(start) != `{"ts":` {
		return problem.InField("path", "%s exists and is not an audit log", path).WithCure("choose another file")
	}
	return nil
}

// LogProblem says why records cannot be appended to the file at path, or returns nil. It writes nothing.
func LogProblem(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		return file.Close()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the first record makes it
	}
	if refusal, ok := errors.AsType[*fs.PathError](err); ok {
		err = refusal.Err
	}
	return problem.InField("path", "the audit log %s cannot be written (%w)", path, err).
		WithCure("move away what is there, or choose another file with `toolfunnel logs on --path`")
}

// SetAuth replaces the HTTP server's auth configuration, provided that it still is as before.
func (o Ops) SetAuth(ctx context.Context, before, after auth.Config) error {
	return o.apply(ctx, func(tx *change) error {
		current, err := o.Home.Auth()
		if err != nil {
			return err
		}
		if !rawjson.Same(current, before) {
			return stale("the auth file")
		}
		replace(tx, home.AuthFile, before, after)
		return after.Validate()
	}, "auth_config", "enabled", after.Enabled, "issuer", after.Issuer)
}
