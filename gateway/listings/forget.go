package listings

import (
	"os"
	"strings"

	"toolfunnel/gateway/home"
)

// Forget removes all that is cached of an upstream.
func Forget(h *home.Home, upstream string) {
	entries, _ := os.ReadDir(h.Path(Dir)) // without a cache nothing is known
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filePrefix(upstream)) {
			_ = os.RemoveAll(h.Path(Dir + "/" + entry.Name())) // one that stays is only read for the same launch
		}
	}
}
