package desktop

import (
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp/oauth"
)

// Connection is the part of an upstream's draft that says how the server is reached.
type Connection struct {
	Era      string `json:"era,omitempty"` // "legacy", "modern", or empty to find out
	CAFile   string `json:"caFile,omitempty"`
	OAuth    string `json:"oauth,omitempty"` // as JSON
	Isolated bool   `json:"isolated,omitempty"`
}

func connectionOf(u *home.Upstream) Connection {
	c := Connection{CAFile: u.CAFile, Isolated: u.InheritEnv != nil && !*u.InheritEnv}
	switch {
	case u.LegacyPin:
		c.Era = "legacy"
	case u.ModernOnly:
		c.Era = "modern"
	}
	if u.OAuth != nil {
		c.OAuth = rawjson.Indent(rawjson.Marshal(u.OAuth))
	}
	return c
}

func (c Connection) applyTo(u *home.Upstream) (err error) {
	before := connectionOf(u)
	u.LegacyPin = c.Era == "legacy"
	u.ModernOnly = c.Era == "modern"
	u.CAFile = strings.TrimSpace(c.CAFile)
	if c.Isolated != before.Isolated {
		u.InheritEnv = new(!c.Isolated)
	}
	if c.OAuth != before.OAuth {
		u.OAuth, err = oauth.ParseSettings(c.OAuth)
	}
	return err
}
