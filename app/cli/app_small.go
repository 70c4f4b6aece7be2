//go:build !desktop && !dev && !bindings

package cli

import (
	"context"

	"toolfunnel/app/link"
)

const isApp = false

func (e *env) openApp(ctx context.Context, _ bool) error {
	h, err := e.open()
	if err != nil {
		return err
	}
	return link.Open(ctx, h.Dir)
}
