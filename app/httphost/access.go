package httphost

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/peeruser"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/visible"
	"toolfunnel/mcp/server"
)

// policy returns the home's present auth policy, or why nobody may be served.
func (h *Host) policy() (auth.Policy, error) {
	policy, err := h.gateway.Home.AuthPolicy()
	if err != nil {
		return policy, err
	}
	if err := policy.Validate(); err != nil {
		return policy, fmt.Errorf("%s: %w", h.gateway.Home.Path(auth.File), err)
	}
	if !policy.Required() && !h.loopback {
		return policy, problem.New(problem.Invalid,
			"refusing to serve on %s without auth, since anyone who can reach it could run your tools", h.options.Host).
			WithCure("run `toolfunnel tokens add NAME`, enable auth in %s, or use the host %s",
				h.gateway.Home.Path(auth.File), DefaultHost)
	}
	return policy, nil
}

// admit makes the checks that come before any token. If they fail, it has answered.
func (h *Host) admit(w http.ResponseWriter, r *http.Request) (auth.Policy, bool) {
	policy, err := h.policy()
	switch {
	case !h.knowsHost(r.Host, policy):
		server.WriteError(w, http.StatusForbidden,
			"this gateway does not answer to the Host %.100q: use its loopback address or, with auth on, its audience's host",
			r.Host)
	case !knowsOrigin(r.Header["Origin"], policy.Config):
		server.WriteError(w, http.StatusForbidden,
			"pages from the Origin %.100q may not use this gateway", r.Header.Get("Origin"))
	case err == nil:
		return policy, true
	default:
		h.recordDenial(r, &auth.Denial{Error: auth.ServerError, Status: http.StatusServiceUnavailable, Reason: err.Error()})
		if isOwner(r) != nil { // the cause names the owner's files
			err = fmt.Errorf("nobody is served until %s and %s are in order: "+
				"`toolfunnel doctor` on the gateway's computer says more", auth.File, auth.TokensFile)
		}
		server.WriteError(w, http.StatusServiceUnavailable, "%v", err)
	}
	return policy, false
}

// knowsHost stops DNS rebinding, which needs a name that someone else controls.
// With tokens of our own we are told no public name, and a page that rebinds has no token.
func (h *Host) knowsHost(host string, policy auth.Policy) bool {
	name := (&url.URL{Host: host}).Hostname()
	if oauthmeta.Loopback(name) || len(policy.Tokens) > 0 {
		return true
	}
	if !policy.Enabled && h.loopback || name == "" {
		return false
	}
	if _, err := netip.ParseAddr(name); err == nil || strings.EqualFold(name, h.options.Host) {
		return true
	}
	if audience, err := url.Parse(policy.Audience); err == nil && strings.EqualFold(name, audience.Hostname()) {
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

type ownerCheckKey struct{}

// withOwnerCheck lets a connection's requests ask whose it is. The system is asked at most once.
func withOwnerCheck(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, ownerCheckKey{}, sync.OnceValue(func() error { return peeruser.Check(conn) }))
}

// isOwner returns nil if our own OS user sent the request, and not a proxy of theirs on behalf of anybody.
func isOwner(r *http.Request) error {
	check, known := r.Context().Value(ownerCheckKey{}).(func() error)
	if !known || auth.Proxied(r) {
		return peeruser.ErrOther
	}
	return check()
}

func (h *Host) identify(r *http.Request, policy auth.Policy) (auth.Caller, *auth.Denial) {
	caller, denial := h.verifier.Identify(r, policy, func() error { return isOwner(r) })
	served := h.options.Clients.Profile
	if denial == nil && served != "" && caller.Profile != "" && caller.Profile != served {
		reason := fmt.Sprintf("the token is for the profile %q, and this endpoint serves only %q", caller.Profile, served)
		denial = &auth.Denial{Error: auth.AccessDenied, Status: http.StatusForbidden, Reason: reason}
	}
	return caller, denial
}

// authorize finds out who calls. If that is nobody who may, it has answered.
func (h *Host) authorize(w http.ResponseWriter, r *http.Request, policy auth.Policy) (auth.Caller, bool) {
	caller, denial := h.identify(r, policy)
	if denial != nil {
		h.recordDenial(r, denial)
		auth.Refuse(w, r, policy.Config, denial)
	}
	return caller, denial == nil
}

// peer ties sessions to all that is known of a caller, so that none outlives a change in what they may do.
func (h *Host) peer(r *http.Request, caller auth.Caller) server.Peer {
	options := h.options.Clients
	options.Profile = cmp.Or(caller.Profile, options.Profile)
	options.Subject = caller.Subject
	options.NotAdmin = !caller.Admin
	return server.Peer{Owner: caller, NewHandler: h.gateway.Handler(options), StillAllowed: func() bool {
		policy, err := h.policy()
		if err != nil {
			return false
		}
		now, denial := h.identify(r, policy)
		return denial == nil && now == caller
	}}
}

// refusedRequest stands in place of a tool in the record of a request that auth turned away.
const refusedRequest = "(HTTP request)"

// recordDenial leaves out the query, where a careless client may have put its token.
func (h *Host) recordDenial(r *http.Request, denial *auth.Denial) {
	reason := visible.Head(denial.Reason, maxLogged)
	audit.Write(h.gateway.Home.Snapshot(), "auth", "event", "deny", "error", cmp.Or(denial.Error, "unauthorized"),
		"status", denial.Status, "path", visible.Head(r.URL.Path, maxLogged), "reason", reason)
	h.counters.countRefusal(denial.Status)
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	h.gateway.Report(gate.Record{
		Time: time.Now(), Client: host, Tool: refusedRequest, Unknown: true, Status: gate.Denied, Reason: reason,
	})
}
