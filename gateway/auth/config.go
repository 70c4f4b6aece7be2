// Package auth makes the HTTP endpoint an OAuth 2.1 resource server: it checks
// bearer tokens against an issuer's published keys.
package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"toolfunnel/internal/oauthmeta"
)

// File is the configuration's place in the config home.
const File = "auth/auth.config.json"

const (
	defaultTolerance = 30
	maxTolerance     = 300
)

// Algorithms are those that may be pinned. All are asymmetric: with a shared
// secret, whoever can check a token can also mint one.
var Algorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Config is the content of File.
type Config struct {
	Enabled bool   `json:"enabled"`
	Issuer  string `json:"issuer"`
	// Audience is this gateway's resource URI.
	Audience string `json:"audience"`
	// JWKSURI is discovered from Issuer when empty.
	JWKSURI           string   `json:"jwksUri"`
	Algorithms        []string `json:"algorithms"`
	RequiredScopes    []string `json:"requiredScopes"`
	ClockToleranceSec float64  `json:"clockToleranceSec"`
}

// DefaultConfig is what a missing file means.
func DefaultConfig() Config {
	return Config{Algorithms: []string{"RS256", "ES256"}, RequiredScopes: []string{}, ClockToleranceSec: defaultTolerance}
}

// ParseConfig reads standard JSON and fills in the defaults. A field of the
// wrong type is an error, because a guess could switch protection off.
func ParseConfig(plainJSON []byte) (Config, error) {
	cfg := DefaultConfig()
	if err := json.Unmarshal(plainJSON, &cfg); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Config{}, typeError(wrong)
		}
		return Config{}, err
	}
	cfg.Issuer = strings.TrimSpace(cfg.Issuer)
	cfg.Audience = strings.TrimSpace(cfg.Audience)
	cfg.JWKSURI = strings.TrimSpace(cfg.JWKSURI)
	cfg.RequiredScopes = strings.Fields(strings.Join(cfg.RequiredScopes, " "))
	if len(cfg.Algorithms) == 0 {
		cfg.Algorithms = DefaultConfig().Algorithms
	}
	if cfg.ClockToleranceSec < 0 {
		cfg.ClockToleranceSec = defaultTolerance
	}
	cfg.ClockToleranceSec = min(cfg.ClockToleranceSec, maxTolerance)
	return cfg, nil
}

func typeError(wrong *json.UnmarshalTypeError) error {
	want := "a string"
	switch wrong.Type.Kind() {
	case reflect.Struct:
		return errors.New("the file must hold one JSON object")
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list of strings"
	case reflect.Float64:
		want = "a number"
	}
	return fmt.Errorf("%q must be %s, not a JSON %s", wrong.Field, want, wrong.Value)
}

// Validate says what keeps an enabled configuration from working. A disabled
// one is always valid, so that a half-filled form can be saved.
func (c Config) Validate() error {
	if !c.Enabled {
		return nil
	}
	return c.usable()
}

func (c Config) usable() error {
	if err := c.reachable(); err != nil {
		return err
	}
	if c.Audience == "" {
		return errors.New(`"audience" is required: set it to this gateway's URL, ` +
			`so that tokens meant for other services are refused`)
	}
	if len(c.Algorithms) == 0 {
		return errors.New(`"algorithms" is empty: list at least one, such as RS256`)
	}
	for _, name := range c.Algorithms {
		if !slices.Contains(Algorithms, name) {
			return fmt.Errorf(`"algorithms" holds %q: choose from %s`, name, strings.Join(Algorithms, ", "))
		}
	}
	return nil
}

// reachable checks the fields that lead to the keys.
func (c Config) reachable() error {
	if c.Issuer == "" {
		return errors.New(`"issuer" is required: set it to your authorization server's URL`)
	}
	field, address := "issuer", c.Issuer
	if c.JWKSURI != "" {
		field = "jwksUri"
		address = c.JWKSURI
	}
	if _, err := oauthmeta.ParseSecure(address); err != nil {
		return fmt.Errorf("%q: %w", field, err)
	}
	return nil
}
