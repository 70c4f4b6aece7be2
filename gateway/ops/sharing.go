package ops

import "toolfunnel/gateway/home"

// noteSharing says what follows when an upstream comes to be shared.
func noteSharing(tx *change, before, after *home.Upstream) {
	if before.Share || !after.Share {
		return
	}
	tx.note("Clients that share %s share its state too: whatever one of them opens or changes there, the others see.",
		after.ID)
	if after.VariesByProject() {
		tx.note("It runs once for each project, since its entry uses %s. "+
			"To have one for all, name a fixed folder there, such as %s.", home.ProjectDir, home.OwnDir)
	}
}
