package home

import "os"

// folder is what a folder held at one stamp.
type folder struct {
	stamp   Stamp
	entries []os.DirEntry
}

// Entries lists a folder, at the cost of a stat while no name in it changes. One that cannot be read is empty.
// Nothing in the list may be modified.
func (h *Home) Entries(dir string) []os.DirEntry {
	stamp := StampOf(dir)
	if known, isKnown := h.folders.Load(dir); isKnown && known.(folder).stamp == stamp {
		return known.(folder).entries
	}
	isSettled := stamp.Settled()
	entries, _ := os.ReadDir(dir)
	if isSettled {
		h.folders.Store(dir, folder{stamp, entries})
	}
	return entries
}
