//go:build desktop || dev

package cli

import (
	"context"

	"toolfunnel/app/desktop"
)

// isApp is set in toolfunnel-desktop, the only build that holds the window.
const isApp = true

func (e *env) openApp(ctx context.Context, hidden bool) error {
	h, err := e.open()
	if err != nil {
		return err
	}
	return desktop.Run(ctx, h, hidden)
}
