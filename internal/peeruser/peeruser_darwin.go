package peeruser

// macOS has no public call for this, and always has lsof.
func isOwn(s socket) (bool, error) { return isOwnByLsof("/usr/sbin/lsof", s) }
