package ops

import "toolfunnel/gateway/home"

// prepareSharing keeps an upstream that comes to be shared from running with the environment of whichever client
// starts it, unless its entry asks for that.
func prepareSharing(before, after *home.Upstream) {
	if !before.Share && after.Share && after.InheritEnv == nil && !after.IsInPlace() {
		after.InheritEnv = new(false)
	}
}

// noteSharing says what follows when an upstream comes to be shared, or ceases to be.
func noteSharing(tx *change, before, after *home.Upstream) {
	isIsolated := after.InheritEnv != nil && !*after.InheritEnv
	if before.Share && !after.Share && isIsolated {
		tx.note("It still gets only the basics of a client's environment, until you set inheritEnv.")
	}
	if before.Share || !after.Share {
		return
	}
	tx.note("Clients that share %s share its state too: whatever one of them opens or changes there, the others see.",
		after.ID)
	if isIsolated {
		tx.note("It gets only the basics of the environment, such as PATH, and its own variables. " +
			"If it lacks one, such as a proxy's, add it as NAME=${env:NAME}.")
	}
	if after.VariesByProject() {
		tx.note("It runs once for each project, since its entry uses %s. "+
			"To have one for all, name a fixed folder there, such as %s.", home.ProjectDir, home.OwnDir)
	}
}

// InOneFolder is an entry whose working folder no longer follows the client's project.
func InOneFolder(u home.Upstream) home.Upstream {
	if u.Cwd == home.ProjectDir && u.Project == "" {
		u.Cwd = home.OwnDir
	}
	return u
}
