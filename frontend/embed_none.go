//go:build bindings && !desktop && !dev

package frontend

import "embed"

// Assets is empty while the bindings are generated, since the page is built from those.
var Assets embed.FS
