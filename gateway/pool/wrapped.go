package pool

import (
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
)

// commandKey tells apart, for their pins, the servers that clients wrap under one name. It is "" for any other.
// A new token or another folder makes no other server, so what was accepted stays.
func commandKey(u *home.Upstream) string {
	if !u.Wrapped {
		return ""
	}
	plain := u.ReplaceCredentials(func(_, _ string) string { return "" })
	plain.Cwd = ""
	return plain.LaunchKey()
}

// Store is what is known of the upstream, as this member launches it.
func (m *Member) Store() *listings.Store { return m.store }

// MayWait reports whether the upstream can be left unstarted until it is called, since all is known of it.
func (m *Member) MayWait() bool {
	m.store.Refresh()
	known := m.store.Known()
	return known.Listing != nil && known.Failure == nil && !m.Config().Eager && m.Config().ClientEntry != ""
}
