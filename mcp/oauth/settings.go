package oauth

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/problem"
)

// Settings is an upstream's "oauth" object. Most servers need none of it.
type Settings struct {
	// ClientID is for a client that was registered by hand.
	ClientID     string `json:"clientId,omitempty"`
	ClientSecret string `json:"clientSecret,omitempty"`
	// Scopes replace those that the server suggests.
	Scopes []string `json:"scopes,omitempty"`
	// ClientMetadataURL is the https address of a client metadata document.
	ClientMetadataURL string `json:"clientMetadataUrl,omitempty"`
	// CallbackPort fixes the port in http://127.0.0.1:PORT/callback.
	CallbackPort int `json:"callbackPort,omitzero"`
	// RedirectURI replaces that whole address.
	RedirectURI string `json:"redirectUri,omitempty"`

	// Each of the rest lifts one safety check, whose refusal names it.

	// Issuer is the authorization server to trust, whichever the upstream names.
	Issuer     string `json:"issuer,omitempty"`
	AssumePKCE bool   `json:"assumePkce,omitzero"`
	Resource   *bool  `json:"resource,omitempty"` // false leaves out the resource parameter
	AllowHTTP  bool   `json:"allowHttp,omitzero"`
}

func (s Settings) sendsResource() bool { return s.Resource == nil || *s.Resource }

// Validate says what is wrong with the settings, or returns nil.
func (s Settings) Validate() error {
	_, err := s.callback()
	return err
}

// callback is where the browser comes back to. Without a port, any free one will do.
func (s Settings) callback() (*url.URL, error) {
	if s.CallbackPort < 0 || s.CallbackPort > 65535 {
		return nil, problem.InField("oauth.callbackPort", "there is no port %d", s.CallbackPort).
			WithCure(`give "callbackPort" one from 1 to 65535`)
	}
	address := &url.URL{Scheme: "http", Host: "127.0.0.1", Path: "/callback"}
	if s.RedirectURI != "" {
		var err error
		address, err = url.Parse(s.RedirectURI)
		if err != nil || address.Scheme != "http" || !oauthmeta.Loopback(address.Hostname()) || address.RawQuery != "" {
			return nil, problem.InField("oauth.redirectUri", `"redirectUri" must lead to this computer`).
				WithCure("write it as http://localhost:PORT/PATH")
		}
	}
	if address.Port() == "" && s.CallbackPort != 0 {
		address.Host += ":" + strconv.Itoa(s.CallbackPort)
	}
	return address, nil
}

// liftedBy is the refusal of a safety check, with the setting that lifts it.
func liftedBy(refusal *problem.Error, condition, setting, value string) *problem.Error {
	return refusal.WithField("oauth."+setting).
		WithCure(`if %s, give the upstream "oauth": {%q: %s}`, condition, setting, value)
}

// ParseSettings reads them as a person types them, and refuses a field that it does not know. No text is no settings.
func ParseSettings(text string) (*Settings, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	settings := new(Settings)
	plain, err := jsonfile.Standard([]byte(text))
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(plain))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(settings)
	}
	if err != nil {
		return nil, problem.InField("oauth", "the sign-in settings cannot be read: %w", err).
			WithCure(`write one JSON object, such as {"clientId": "…", "scopes": ["read"]}`)
	}
	return settings, settings.Validate()
}
