package desktop

import (
	"toolfunnel/app/doctor"
	"toolfunnel/gateway/ops"
)

// Settings is the Settings tab.
type Settings struct{ *core }

// Values returns every setting. An empty or zero one has its default.
func (s Settings) Values() ops.Settings {
	now := s.home.Snapshot().Settings
	return ops.Settings{
		ServerName: &now.ServerName, ServerVersion: &now.ServerVersion, ClientName: &now.ClientName,
		ClientVersion: &now.ClientVersion,
		HTTPPort:      &now.HTTPPort, HTTPEnabled: &now.HTTPEnabled, ServeLegacy: &now.ServeLegacy,
		MaxResultChars: &now.MaxResultChars, IdleStopSeconds: &now.IdleStopSeconds,
	}
}

// Set changes the settings that are given, and no others.
func (s Settings) Set(changes ops.Settings) error {
	err := s.ops.Configure(s.ctx, changes)
	s.http.follow()
	return s.changed(err)
}

// OpenHome shows the config home in the file manager.
func (s Settings) OpenHome() error { return s.shell.openFolder(s.home.Dir) }

// Secrets names those in the keychain. Their values never reach the page.
func (s Settings) Secrets() ([]string, error) {
	names, err := s.home.Secrets().List()
	return append([]string{}, names...), err
}

// SetSecret stores a value for ${secret:NAME}.
func (s Settings) SetSecret(name, value string) error { return s.ops.SetSecret(name, value) }

// RemoveSecret deletes one from the keychain.
func (s Settings) RemoveSecret(name string) error { return s.ops.RemoveSecret(name) }

// Check looks at every file, tool and hook, and starts every upstream once.
func (s Settings) Check() []doctor.Finding { return doctor.Check(s.ctx, s.home, projectDir()) }
