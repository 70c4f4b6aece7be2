package home

import "time"

// The limits of a history that sets none.
const (
	DefaultHistoryDays      = 30
	DefaultHistoryMegabytes = 512
)

// History is the settings of the history of calls. A limit that is not above 0 is the default.
type History struct {
	Enabled   bool
	Days      int
	Megabytes int
}

// Oldest is the time before which calls are not kept.
func (h History) Oldest() time.Time {
	if h.Days <= 0 {
		h.Days = DefaultHistoryDays
	}
	return time.Now().AddDate(0, 0, -min(h.Days, 36500))
}

// Bytes is how large the history may grow.
func (h History) Bytes() int64 {
	if h.Megabytes <= 0 {
		h.Megabytes = DefaultHistoryMegabytes
	}
	return int64(min(h.Megabytes, 1<<30)) << 20
}
