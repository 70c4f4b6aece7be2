//go:build !desktop && !dev && !bindings

package cli

import (
	"context"

	"toolfunnel/app/link"
)

const isApp = false

func (e *env) openApp(ctx context.Context, _ bool) error {
	if err := e.open(); err != nil {
		return err
	}
	return link.Open(ctx, e.home.Dir)
}
