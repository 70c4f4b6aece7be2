// Package lazy puts work off until its first use, since a package's init time is paid at every launch.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern when it is first asked for.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
