//go:build !linux

package cli

func releaseStartUpCode() {}
