package home

import (
	"toolfunnel/hooks"
	"toolfunnel/tools"
)

// SeedTools returns the built-in tools of a fresh home, for restoring one that was removed.
func SeedTools() tools.Register {
	register, _ := tools.ParseRegister(seedFor(RegisterFile)) // ours, and tested
	return register
}

// SeedRules returns the rules of a fresh home, for offering those that an older one lacks.
func SeedRules() []hooks.Spec {
	manifest, _ := hooks.ParseManifest(seedFor(ManifestFile)) // ours, and tested
	return manifest.Specs
}
