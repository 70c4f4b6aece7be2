//go:build desktop || dev

// Package frontend holds the window's page, as Vite has built it.
package frontend

import "embed"

// Assets is the folder dist.
//
//go:embed all:dist
var Assets embed.FS
