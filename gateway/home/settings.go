package home

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/version"
)

// Defaults of Settings and LogConfig.
const (
	DefaultHTTPPort       = 9998
	DefaultMaxResultChars = 40_000
	DefaultLogPath        = "logs/toolfunnel.log.jsonl"
)

// Settings is toolfunnel.json. An empty name or version means our own.
type Settings struct {
	ServerName, ServerVersion string
	ClientName, ClientVersion string // shown to upstreams
	WrapName                  string // replaces the wrapped server's own name
	HTTPPort                  int
	HTTPEnabled               bool // the desktop app serves HTTP
	ServeLegacy               bool
	Paused                    bool
	PauseClientTools          bool // a pause also stops a guarded client's own tools
	MaxResultChars            int  // 0 leaves results whole
	MaxResultCharsSet         bool // the file has it; the default holds only for calls through the meta-tools
	FamiliarTools             bool // a model is told of the tools most used in its project
	IdleStopSeconds           float64
	History                   History
	RegistryURL               string // empty for the official one
	Requires                  []Requirement
	Profiles                  map[string]Profile

	// Ignored names the fields that have a wrong type, and so their default.
	Ignored []string
}

// ServerInfo is how we introduce ourselves to clients.
func (s Settings) ServerInfo() rawjson.Value { return identity(s.ServerName, s.ServerVersion) }

// ClientInfo is how we introduce ourselves to upstreams.
func (s Settings) ClientInfo() rawjson.Value {
	if s.ClientName != "" {
		return identity(s.ClientName, cmp.Or(s.ClientVersion, "0.0.0"))
	}
	return identity("", s.ClientVersion)
}

func identity(name, ownVersion string) rawjson.Value {
	return rawjson.Of("name", cmp.Or(name, "toolfunnel"), "version", cmp.Or(ownVersion, version.String())).Value()
}

// Requirement is a program that this home's tools need.
type Requirement struct {
	Command    string `json:"command"`
	Min        string `json:"min,omitzero"`
	VersionArg string `json:"versionArg,omitzero"`
	Why        string `json:"why,omitzero"`
}

func parseSettings(data []byte) (Settings, error) {
	// These protect something, so a wrong type is an error and not a default.
	var guards struct {
		Paused      bool               `json:"paused"`
		Profiles    map[string]Profile `json:"profiles"`
		ServeLegacy bool               `json:"serveLegacy"`
	}
	guards.ServeLegacy = true
	file := rawjson.Members(data)
	if err := cmp.Or(rawjson.Unmarshal(data, &guards), rawjson.RefuseNull(file, "paused", "serveLegacy")); err != nil {
		return Settings{}, err
	}
	for _, profile := range file.Object("profiles") {
		fields := append(rawjson.Members(profile.Value), profile)
		if err := rawjson.RefuseNull(fields, profile.Name, "upstreams", "tools"); err != nil {
			return Settings{}, fmt.Errorf("profiles.%s: %w", profile.Name, err)
		}
		unknown := rawjson.Members(profile.Value).Without("upstreams", "tools", "surface", "description")
		if len(unknown) > 0 {
			return Settings{}, fmt.Errorf("profiles.%s has the unknown field %q: use upstreams, tools and surface",
				profile.Name, unknown[0].Name)
		}
	}
	s := Settings{
		Paused: guards.Paused, Profiles: guards.Profiles, HTTPPort: DefaultHTTPPort, ServeLegacy: guards.ServeLegacy,
		MaxResultChars: DefaultMaxResultChars, FamiliarTools: true,
	}
	optional(&s, file, "serverName", &s.ServerName)
	optional(&s, file, "serverVersion", &s.ServerVersion)
	optional(&s, file, "clientName", &s.ClientName)
	optional(&s, file, "clientVersion", &s.ClientVersion)
	optional(&s, file, "wrapName", &s.WrapName)
	optional(&s, file, "httpPort", &s.HTTPPort)
	optional(&s, file, "httpEnabled", &s.HTTPEnabled)
	optional(&s, file, "maxResultChars", &s.MaxResultChars)
	s.MaxResultCharsSet = file.Has("maxResultChars") && !slices.Contains(s.Ignored, "maxResultChars")
	optional(&s, file, "familiarTools", &s.FamiliarTools)
	optional(&s, file, "pauseClientTools", &s.PauseClientTools)
	optional(&s, file, "idleStopSeconds", &s.IdleStopSeconds)
	optional(&s, file, "history", &s.History.Enabled)
	optional(&s, file, "historyDays", &s.History.Days)
	optional(&s, file, "historyMegabytes", &s.History.Megabytes)
	optional(&s, file, "registryUrl", &s.RegistryURL)
	optional(&s, file, "requires", &s.Requires)
	if s.HTTPPort < 1 || s.HTTPPort > 65535 {
		s.HTTPPort = DefaultHTTPPort
		s.Ignored = append(s.Ignored, "httpPort")
	}
	return s, nil
}

func optional[T any](s *Settings, file rawjson.Object, name string, target *T) {
	var value T
	switch {
	case !file.Has(name):
	case rawjson.Unmarshal(file.Get(name), &value) == nil:
		*target = value
	default:
		s.Ignored = append(s.Ignored, name)
	}
}

// LogConfig is log.config.json.
type LogConfig struct {
	Enabled bool
	Path    string // as written: relative to the home, or absolute
}

func parseLogConfig(data []byte) (LogConfig, error) {
	file := rawjson.Members(data)
	if enabled := file.Get("enabled"); enabled != nil && enabled.Kind() != 't' && enabled.Kind() != 'f' {
		return LogConfig{}, &rawjson.TypeError{Path: "enabled", Want: "true or false"}
	}
	return LogConfig{
		Enabled: file.IsTrue("enabled"), Path: cmp.Or(strings.TrimSpace(file.Text("path")), DefaultLogPath),
	}, nil
}

// LogPath is the absolute path of the audit log.
func (s *Snapshot) LogPath() string { return s.LogPathFor(s.Log.Path) }

// LogPathFor is the file that the log would be, if its path were written so.
func (s *Snapshot) LogPathFor(written string) string {
	return pathIn(s.Dir, paths.ExpandTilde(cmp.Or(strings.TrimSpace(written), DefaultLogPath)))
}

// The limits of a history that sets none.
const (
	DefaultHistoryDays      = 30
	DefaultHistoryMegabytes = 512
)

// History is the settings of the history of calls. A limit that is not above 0 is the default.
type History struct {
	Enabled   bool
	Days      int
	Megabytes int
}

// Oldest is the time before which calls are not kept.
func (h History) Oldest() time.Time {
	if h.Days <= 0 {
		h.Days = DefaultHistoryDays
	}
	return time.Now().AddDate(0, 0, -min(h.Days, 36500))
}

// Bytes is how large the history may grow.
func (h History) Bytes() int64 {
	if h.Megabytes <= 0 {
		h.Megabytes = DefaultHistoryMegabytes
	}
	return int64(min(h.Megabytes, 1<<30)) << 20
}
