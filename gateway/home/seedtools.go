package home

import "toolfunnel/tools"

// SeedTools returns the built-in tools of a fresh home, for restoring one that was removed.
func SeedTools() tools.Register {
	register, _ := tools.ParseRegister(seedFor(RegisterFile)) // ours, and tested
	return register
}
