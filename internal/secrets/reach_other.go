//go:build !linux

package secrets

func reachable() error { return nil }
