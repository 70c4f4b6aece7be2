package sandbox

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"toolfunnel/internal/rawjson"
)

const (
	// A child can provoke any number of refusals. Past these limits they go unnoted, or the older ones are dropped.
	maxPerSecond   = 100
	maxReportBytes = 128 << 10
)

// reporter appends to a policy's report, which other gateways share.
type reporter struct {
	path string

	mu     sync.Mutex // guards the fields below
	second time.Time  // when the refusals that are counted began
	count  int
}

// note is best effort: the refusal stands without it.
func (r *reporter) note(kind Kind, target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.second) > time.Second {
		r.second = time.Now()
		r.count = 0
	}
	r.count++
	if r.count > maxPerSecond || r.path == "" || os.MkdirAll(filepath.Dir(r.path), 0o700) != nil {
		return
	}
	flags := os.O_WRONLY | os.O_APPEND | os.O_CREATE
	if info, err := os.Stat(r.path); err == nil && info.Size() > maxReportBytes {
		flags |= os.O_TRUNC
	}
	if file, err := os.OpenFile(r.path, flags, 0o600); err == nil {
		_, _ = file.Write(append(rawjson.Marshal(Refusal{time.Now(), kind, target}), '\n'))
		file.Close()
	}
}
