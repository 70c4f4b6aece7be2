// Package auth decides who may use the HTTP endpoint. It checks bearer tokens:
// our own against their hashes, and JWTs against an issuer's published keys.
package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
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
	// AdvertisedScopes are for clients to ask for, beside the required ones.
	AdvertisedScopes []string `json:"advertisedScopes,omitempty"`
	// AdminScope lets a token's holder manage the gateway. While it is empty, no JWT does.
	AdminScope string `json:"adminScope,omitzero"`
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
	if err := rawjson.RefuseNull(rawjson.Members(plainJSON), "enabled"); err != nil {
		return Config{}, err
	}
	cfg.Issuer = strings.TrimSpace(cfg.Issuer)
	cfg.Audience = strings.TrimSpace(cfg.Audience)
	cfg.JWKSURI = strings.TrimSpace(cfg.JWKSURI)
	cfg.RequiredScopes = strings.Fields(strings.Join(cfg.RequiredScopes, " "))
	cfg.AdvertisedScopes = strings.Fields(strings.Join(cfg.AdvertisedScopes, " "))
	cfg.AdminScope = strings.TrimSpace(cfg.AdminScope)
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
// one may lack fields, so that a half-filled form can be saved.
func (c Config) Validate() error {
	if c.ClockToleranceSec < 0 || c.ClockToleranceSec > maxTolerance {
		return invalidField("clockToleranceSec", "is out of range").WithCure("give 0 to %d seconds", maxTolerance)
	}
	if strings.ContainsFunc(c.AdminScope, unicode.IsSpace) {
		return invalidField("adminScope", "holds several scopes").WithCure("give one")
	}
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
		return invalidField("audience", "is required").
			WithCure("set it to this gateway's URL, so that tokens meant for other services are refused")
	}
	if len(c.Algorithms) == 0 {
		return invalidField("algorithms", "is empty").WithCure("list at least one, such as RS256")
	}
	for _, name := range c.Algorithms {
		if !slices.Contains(Algorithms, pinnedName(name)) {
			return invalidField("algorithms", fmt.Sprintf("holds %q", name)).
				WithCure("choose from %s", strings.Join(Algorithms, ", "))
		}
	}
	return nil
}

// reachable checks the fields that lead to the keys.
func (c Config) reachable() error {
	if c.Issuer == "" {
		return invalidField("issuer", "is required").WithCure("set it to your authorization server's URL")
	}
	field, address := "issuer", c.Issuer
	if c.JWKSURI != "" {
		field = "jwksUri"
		address = c.JWKSURI
	}
	if _, err := oauthmeta.ParseSecure(address); err != nil {
		return invalidField(field, "must be an https URL (or http on localhost)")
	}
	return nil
}

func invalidField(field, fault string) *problem.Error {
	return problem.InField(field, "%q %s", field, fault)
}

func (c Config) allows(algorithm string) bool {
	return slices.ContainsFunc(c.Algorithms, func(name string) bool { return pinnedName(name) == pinnedName(algorithm) })
}
