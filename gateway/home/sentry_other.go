//go:build !linux

package home

// sentry is never armed here: no other system reports a change before the write has returned.
type sentry struct{}

func (sentry) quiet() bool   { return false }
func (sentry) trip()         {}
func (sentry) arm(...string) {}
