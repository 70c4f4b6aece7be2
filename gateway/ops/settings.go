package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

// SetPaused makes every gateway on the home refuse, or serve again.
func (o Ops) SetPaused(ctx context.Context, paused bool) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		tx.Set(home.SettingsFile, paused, "paused")
		return nil
	}, "pause", "paused", paused)
}

// Settings are the fields of toolfunnel.json to change. A zero value restores the default.
type Settings struct {
	ServerName      *string  `json:"serverName,omitzero"`
	ServerVersion   *string  `json:"serverVersion,omitzero"`
	ClientName      *string  `json:"clientName,omitzero"`
	ClientVersion   *string  `json:"clientVersion,omitzero"`
	HTTPPort        *int     `json:"httpPort,omitzero"`
	HTTPEnabled     *bool    `json:"httpEnabled,omitzero"`
	ServeLegacy     *bool    `json:"serveLegacy,omitzero"`
	MaxResultChars  *int     `json:"maxResultChars,omitzero"`
	IdleStopSeconds *float64 `json:"idleStopSeconds,omitzero"`
}

// Configure changes the settings that are not nil.
func (o Ops) Configure(ctx context.Context, settings Settings) error {
	changes := rawjson.Members(rawjson.Marshal(settings))
	var names []string
	for _, change := range changes {
		names = append(names, change.Name)
		if change.Value[0] == '-' {
			return fmt.Errorf("%s cannot be negative", change.Name)
		}
	}
	if settings.HTTPPort != nil && *settings.HTTPPort > 65535 {
		return errors.New("httpPort must be between 1 and 65535")
	}
	return o.apply(ctx, func(tx *home.Tx) error {
		for _, change := range changes {
			if text := string(change.Value); text == `""` || text == "0" {
				tx.Delete(home.SettingsFile, change.Name)
			} else {
				tx.Set(home.SettingsFile, change.Value, change.Name)
			}
		}
		return nil
	}, "identity_config", "fields", names)
}

func setOrDelete(tx *home.Tx, setting, value string) {
	if value == "" {
		tx.Delete(home.SettingsFile, setting)
	} else {
		tx.Set(home.SettingsFile, value, setting)
	}
}

// SetProfile adds or replaces a profile.
func (o Ops) SetProfile(ctx context.Context, name string, profile home.Profile) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		if strings.TrimSpace(name) == "" {
			return errors.New("a profile needs a name")
		}
		for _, id := range profile.Upstreams {
			if _, err := findUpstream(tx, id); err != nil {
				return err
			}
		}
		if old, exists := tx.Settings.Profiles[name]; exists {
			replace(tx, home.SettingsFile, old, profile, "profiles", name)
		} else {
			tx.Set(home.SettingsFile, rawjson.Marshal(profile), "profiles", name)
		}
		return profile.Validate()
	}, "profile_set", "id", name)
}

// RemoveProfile deletes a profile. A client that still names it gets an error, and no tools.
func (o Ops) RemoveProfile(ctx context.Context, name string) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		tx.Delete(home.SettingsFile, "profiles", name)
		if tx.Settings.Profiles[name].Validate() != nil {
			return nil
		}
		_, err := tx.Settings.Profile(name)
		return err
	}, "profile_remove", "id", name)
}

// SetLog switches the audit log, and moves it if path is not empty.
func (o Ops) SetLog(ctx context.Context, enabled bool, path string) error {
	var before *home.Snapshot
	err := o.Home.Update(ctx, func(tx *home.Tx) error {
		before = tx.Snapshot
		tx.Set(home.LogFile, enabled, "enabled")
		if path == "" {
			return nil
		}
		tx.Set(home.LogFile, path, "path")
		return o.checkLogPath(tx.LogPathFor(path))
	})
	if err != nil {
		return err
	}
	// The log that is being left must say so, as must the one that starts.
	after := o.Home.Snapshot()
	if !enabled || before.LogPath() != after.LogPath() {
		o.audit(before, "log_config", "enabled", enabled, "path", after.Log.Path)
	}
	o.audit(after, "log_config", "enabled", enabled, "path", after.Log.Path)
	return nil
}

// checkLogPath keeps records from being appended to a file that is something else.
func (o Ops) checkLogPath(path string) error {
	inHome, _ := filepath.Rel(paths.Real(o.Home.Dir), paths.Real(path))
	inHome = strings.ToLower(filepath.ToSlash(inHome))
	first, _, _ := strings.Cut(inHome, "/")
	if slices.Contains([]string{"tools", "hooks", "mcp", "auth", "clients", home.SettingsFile}, first) ||
		inHome == home.LogFile {
		return fmt.Errorf("%s is configuration: choose a file such as %s", path, home.DefaultLogPath)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // a new file
	}
	defer file.Close()
	start := make([]byte, len(`{"ts":`))
	info, _ := file.Stat()
	if count, _ := file.Read(start); info.IsDir() || count > 0 && string(start) != `{"ts":` {
		return fmt.Errorf("%s exists and is not an audit log: choose another file", path)
	}
	return nil
}

// SetAuth replaces the HTTP server's auth configuration.
func (o Ops) SetAuth(ctx context.Context, config auth.Config) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		before, err := o.Home.Auth()
		if err != nil {
			return err
		}
		replace(tx, home.AuthFile, before, config)
		return config.Validate()
	}, "auth_config", "enabled", config.Enabled, "issuer", config.Issuer)
}

// SetSecret stores a value for ${secret:NAME} in the keychain.
func (o Ops) SetSecret(name, value string) error {
	if value == "" {
		return errors.New("the value is empty")
	}
	if err := o.Home.Secrets().Set(name, value); err != nil {
		return err
	}
	o.audit(o.Home.Snapshot(), "secret_set", "id", name)
	return nil
}

// RemoveSecret deletes a value from the keychain.
func (o Ops) RemoveSecret(name string) error {
	if err := o.Home.Secrets().Remove(name); err != nil {
		return err
	}
	o.audit(o.Home.Snapshot(), "secret_remove", "id", name)
	return nil
}
