package auth

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"toolfunnel/internal/oauthmeta"
)

// MetadataPath is where ServeMetadata belongs, alone and followed by the
// endpoint's own path.
const MetadataPath = oauthmeta.ResourcePath

// Authorize returns the subject of the request's token, which is empty while
// auth is off. If there is a Denial, Authorize has already answered the request.
func (v *Verifier) Authorize(w http.ResponseWriter, r *http.Request, cfg Config) (subject string, denial *Denial) {
	subject, denial = v.Identify(r, cfg)
	if denial != nil {
		challenge(w, r, cfg, denial)
	}
	return subject, denial
}

// Identify is Authorize without the answer.
func (v *Verifier) Identify(r *http.Request, cfg Config) (subject string, denial *Denial) {
	if !cfg.Enabled {
		return "", nil
	}
	headers := r.Header.Values("Authorization")
	if len(headers) > 1 {
		return "", &Denial{InvalidRequest, http.StatusBadRequest, "more than one Authorization header"}
	}
	words := strings.Fields(r.Header.Get("Authorization"))
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return "", &Denial{"", http.StatusUnauthorized, "no bearer token"}
	}
	grant, denial := v.Check(r.Context(), cfg, words[1])
	if denial != nil {
		return "", denial
	}
	return grant.Subject, nil
}

func challenge(w http.ResponseWriter, r *http.Request, cfg Config, denial *Denial) {
	description := denial.Reason
	switch denial.Error {
	case InvalidToken:
		description = "the token is expired, not for this gateway, or not from its issuer"
	case ServerError:
		description = "the gateway cannot verify tokens at present; try again shortly"
	}
	params := []string{"resource_metadata=" + quote(publicOrigin(r, cfg)+MetadataPath)}
	if len(cfg.RequiredScopes) > 0 {
		params = append(params, "scope="+quote(strings.Join(cfg.RequiredScopes, " ")))
	}
	if denial.Error != "" {
		params = append(params, "error="+quote(denial.Error), "error_description="+quote(description))
	}
	w.Header().Set("WWW-Authenticate", "Bearer "+strings.Join(params, ", "))
	writeJSON(w, denial.Status, map[string]string{
		"error": cmp.Or(denial.Error, "unauthorized"), "error_description": description,
	})
}

// publicOrigin is where the caller reached us. Behind a proxy that ends TLS or
// rewrites Host, only the audience knows.
func publicOrigin(r *http.Request, cfg Config) string {
	audience, err := url.Parse(cfg.Audience)
	if err == nil && (audience.Scheme == "https" || audience.Scheme == "http") {
		proxied := r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != ""
		if proxied || strings.EqualFold(audience.Host, r.Host) {
			return oauthmeta.Origin(audience)
		}
	}
	return "http://" + r.Host
}

// quote keeps to the characters that RFC 6750 allows in a challenge.
func quote(text string) string {
	return `"` + strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || r == '"' || r == '\\' {
			return '?'
		}
		return r
	}, text) + `"`
}

// ServeMetadata answers with the RFC 9728 document, or 404 while auth is off.
func ServeMetadata(w http.ResponseWriter, r *http.Request, cfg Config) {
	if !cfg.Enabled {
		http.NotFound(w, r)
		return
	}
	writeJSON(w, http.StatusOK, oauthmeta.Resource{
		Resource:             cfg.Audience,
		AuthorizationServers: []string{cfg.Issuer},
		BearerMethods:        []string{"header"},
		Scopes:               cfg.RequiredScopes,
	})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
