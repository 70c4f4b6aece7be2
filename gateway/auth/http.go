package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"toolfunnel/internal/oauthmeta"
)

// MetadataPath is where ServeMetadata belongs, alone and followed by the
// endpoint's own path.
const MetadataPath = oauthmeta.ResourcePath

// Policy is which tokens count.
type Policy struct {
	Config
	Tokens Tokens
}

// Required reports whether auth is on: every caller then needs a token.
func (p Policy) Required() bool { return p.Enabled || len(p.Tokens) > 0 }

// Caller is who sent a request.
type Caller struct {
	// Subject is a token's name or a JWT's sub. It is empty for our own OS user, while auth is off.
	Subject string
	Profile string
	Admin   bool
	// Origin tells apart subjects of one name: it is the issuer, or the hash of a token of ours.
	Origin string
}

// Identify judges the request's token. While auth is off, isOwner is asked whether it comes from our own OS user.
func (v *Verifier) Identify(r *http.Request, policy Policy, isOwner func() error) (Caller, *Denial) {
	headers := r.Header["Authorization"]
	if len(headers) > 1 {
		return Caller{}, &Denial{InvalidRequest, http.StatusBadRequest, "more than one Authorization header"}
	}
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	bearer = strings.TrimSpace(bearer)
	switch {
	case !policy.Required() && !strings.HasPrefix(bearer, tokenPrefix):
		if err := isOwner(); err != nil {
			return Caller{}, &Denial{"", http.StatusUnauthorized, err.Error() +
				": ask the gateway's owner for a token, which `toolfunnel tokens add NAME` makes"}
		}
		return Caller{Admin: true}, nil
	case bearer == "" || !strings.EqualFold(scheme, "Bearer"):
		return Caller{}, &Denial{"", http.StatusUnauthorized, "no bearer token: send one in the Authorization header"}
	}
	grant, denial := v.CheckAny(r.Context(), policy, bearer)
	return grant.Caller, denial
}

// CheckAny judges a token of our own, or else, if a provider's are accepted, a JWT as Check does.
func (v *Verifier) CheckAny(ctx context.Context, policy Policy, bearer string) (Grant, *Denial) {
	if policy.Enabled && !strings.HasPrefix(bearer, tokenPrefix) {
		return v.Check(ctx, policy.Config, bearer)
	}
	sum := hash(bearer) // comparing hashes may take its time: they give no token away
	at := slices.IndexFunc(policy.Tokens, func(token Token) bool { return token.SHA256 == sum })
	if at < 0 {
		return Grant{}, invalid("the token is not one of this gateway's, or has been revoked")
	}
	token := policy.Tokens[at]
	return Grant{Caller: Caller{token.Name, token.Profile, token.Admin, token.SHA256}}, nil
}

// Refuse answers a request with its denial.
func Refuse(w http.ResponseWriter, r *http.Request, cfg Config, denial *Denial) {
	description := denial.Reason
	switch denial.Error {
	case InvalidToken:
		description = "the token is expired, revoked, not for this gateway, or not from its issuer"
	case ServerError:
		description = "the gateway cannot verify tokens at present; try again shortly"
	}
	params := []string{`realm="toolfunnel"`}
	if cfg.Enabled {
		params = []string{"resource_metadata=" + quote(publicOrigin(r, cfg)+MetadataPath)}
		if scopes := cfg.scopesToAskFor(); len(scopes) > 0 {
			params = append(params, "scope="+quote(strings.Join(scopes, " ")))
		}
	}
	if denial.Error != "" {
		params = append(params, "error="+quote(denial.Error), "error_description="+quote(description))
	}
	w.Header().Set("WWW-Authenticate", "Bearer "+strings.Join(params, ", "))
	writeJSON(w, denial.Status,
		map[string]string{"error": cmp.Or(denial.Error, "unauthorized"), "error_description": description})
}

// scopesToAskFor go in the challenge too, since clients prefer its scopes to the metadata's.
func (c Config) scopesToAskFor() []string {
	scopes := slices.Clone(c.RequiredScopes)
	for _, scope := range c.AdvertisedScopes {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// Proxied reports whether a proxy says that it has passed the request on.
func Proxied(r *http.Request) bool {
	return slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip"},
		func(name string) bool { return r.Header[name] != nil })
}

// publicOrigin is where the caller reached us. Behind a proxy that ends TLS or
// rewrites Host, only the audience knows.
func publicOrigin(r *http.Request, cfg Config) string {
	audience, err := url.Parse(cfg.Audience)
	isURL := err == nil && (audience.Scheme == "https" || audience.Scheme == "http")
	if isURL && (Proxied(r) || strings.EqualFold(audience.Host, r.Host)) {
		return oauthmeta.Origin(audience)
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

// ServeMetadata answers with the RFC 9728 document, or 404 while there is no issuer.
func ServeMetadata(w http.ResponseWriter, r *http.Request, cfg Config) {
	if !cfg.Enabled {
		http.NotFound(w, r)
		return
	}
	writeJSON(w, http.StatusOK, oauthmeta.Resource{
		Resource:             cfg.Audience,
		AuthorizationServers: []string{cfg.Issuer},
		BearerMethods:        []string{"header"},
		Scopes:               cfg.scopesToAskFor(),
	})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
