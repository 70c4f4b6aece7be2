package desktop

import (
	"sync"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pins"
)

// reviews remembers what awaits review, since an upstream's pins are as large as all its tools.
type reviews struct {
	mu    sync.Mutex
	known map[string]review
}

type review struct {
	stamp   home.Stamp
	changes []pins.Change
	err     error
}

func (r *reviews) pending(h *home.Home, upstream string) ([]pins.Change, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	stamp := home.StampOf(pins.Path(h, upstream))
	known := r.known[upstream]
	if known.stamp != stamp {
		known.stamp = stamp
		known.changes, known.err = pins.Pending(h, upstream)
		if r.known == nil {
			r.known = map[string]review{}
		}
		r.known[upstream] = known
	}
	return known.changes, known.err
}
