package httphost

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/auth"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/mcp/server"
)

// authConfig returns the configuration of the moment, or why nobody may be served.
func (h *Host) authConfig() (auth.Config, error) {
	cfg, err := h.gateway.Home.Auth()
	if err != nil {
		return cfg, err
	}
	if err := cfg.Validate(); err != nil {
		return cfg, fmt.Errorf("%s: %w", h.gateway.Home.Path(auth.File), err)
	}
	if !cfg.Enabled && !h.loopback {
		return cfg, fmt.Errorf("refusing to serve on %s without auth, since anyone who can reach it could run your tools: "+
			"enable auth in %s, or use the host %s",
			h.options.Host, h.gateway.Home.Path(auth.File), DefaultHost)
	}
	return cfg, nil
}

// admit makes the checks that come before any token. If they fail, it has answered.
func (h *Host) admit(w http.ResponseWriter, r *http.Request) (auth.Config, bool) {
	cfg, err := h.authConfig()
	switch {
	case !h.knowsHost(r.Host, cfg):
		server.WriteError(w, http.StatusForbidden,
			"the Host %.100q is not this gateway's: use its loopback address, or with auth on, the host of its audience", r.Host)
	case !knowsOrigin(r.Header["Origin"], cfg):
		server.WriteError(w, http.StatusForbidden, "pages from the Origin %.100q may not use this gateway",
			r.Header.Get("Origin"))
	case err == nil:
		return cfg, true
	case h.loopback && !cfg.Enabled:
		h.recordDenial(r, auth.ServerError, http.StatusServiceUnavailable, err.Error())
		server.WriteError(w, http.StatusServiceUnavailable, "%v", err)
	default: // the caller may be a stranger, and the cause names the owner's files
		h.recordDenial(r, auth.ServerError, http.StatusServiceUnavailable, err.Error())
		server.WriteError(w, http.StatusServiceUnavailable,
			"nobody is served until %s is valid and enabled: `toolfunnel doctor` on the gateway's computer says more", auth.File)
	}
	return cfg, false
}

// knowsHost stops DNS rebinding, which needs a name that someone else controls.
func (h *Host) knowsHost(host string, cfg auth.Config) bool {
	name := (&url.URL{Host: host}).Hostname()
	if oauthmeta.Loopback(name) {
		return true
	}
	if !cfg.Enabled && h.loopback || name == "" {
		return false
	}
	if _, err := netip.ParseAddr(name); err == nil || strings.EqualFold(name, h.options.Host) {
		return true
	}
	if audience, err := url.Parse(cfg.Audience); err == nil && strings.EqualFold(name, audience.Hostname()) {
		return true
	}
	own, _ := os.Hostname() // without one, no name matches
	return strings.EqualFold(name, own) || strings.EqualFold(name, own+".local")
}

func knowsOrigin(origins []string, cfg auth.Config) bool {
	if len(origins) == 0 {
		return true // not a browser
	}
	origin, err := url.Parse(origins[0])
	if err != nil || len(origins) > 1 || origin.Scheme != "http" && origin.Scheme != "https" {
		return false
	}
	audience, err := url.Parse(cfg.Audience)
	return oauthmeta.Loopback(origin.Hostname()) || cfg.Enabled && err == nil && oauthmeta.SameOrigin(origin, audience)
}

// authorize checks the token, if auth is on. If that fails, it has answered.
func (h *Host) authorize(w http.ResponseWriter, r *http.Request, cfg auth.Config) (server.Peer, bool) {
	subject, denial := h.verifier.Authorize(w, r, cfg)
	if denial != nil {
		h.recordDenial(r, cmp.Or(denial.Error, "unauthorized"), denial.Status, denial.Reason)
		return server.Peer{}, false
	}
	owner := ownerOf(cfg, subject)
	return server.Peer{Subject: owner, StillAllowed: func() bool {
		cfg, err := h.authConfig()
		if err != nil {
			return false
		}
		subject, denial := h.verifier.Identify(r, cfg)
		return denial == nil && ownerOf(cfg, subject) == owner
	}}, true
}

// ownerOf tells apart two issuers' users of the same name.
func ownerOf(cfg auth.Config, subject string) string {
	if !cfg.Enabled {
		return ""
	}
	return cfg.Issuer + "\n" + subject
}

// recordDenial leaves out the query, where a careless client may have put its token.
func (h *Host) recordDenial(r *http.Request, code string, status int, reason string) {
	audit.Write(h.gateway.Home.Snapshot(), "auth", "event", "deny", "error", code, "status", status,
		"path", clip(r.URL.Path), "reason", clip(reason))
}
