package gate

import (
	"errors"
	"slices"

	"toolfunnel/hooks"
)

var errNeedsAdmin = errors.New("only an admin can give it, since the call touches the gateway's own files")

// checkAdmin comes before the hooks, so that no policy can let another caller manage the gateway.
func (p *pending) checkAdmin() error {
	if p.gate.NotAdmin && p.tool.IsManagement() {
		return &Denial{Reason: "Only an admin may manage this gateway, and your token is not an admin's. " +
			"Tell the user to ask the gateway's owner."}
	}
	return nil
}

// needsAdmin reports whether the caller's own yes would not count: writing the home is managing by other means.
func (p *pending) needsAdmin(approval Approval) bool {
	return p.gate.NotAdmin &&
		slices.ContainsFunc(approval.Questions, func(question Question) bool { return question.Hook == hooks.ProtectHome })
}
