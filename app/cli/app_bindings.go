//go:build bindings && !desktop && !dev

package cli

import (
	"context"

	"toolfunnel/app/desktop"
)

const isApp = true

// openApp opens nothing: Wails runs this build to learn what the page can call.
func (e *env) openApp(context.Context, bool) error { return desktop.GenerateBindings() }
