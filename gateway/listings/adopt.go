package listings

import (
	"os"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
)

func (k Known) seenAt() time.Time {
	if k.Failure != nil {
		return k.FailedAt
	}
	return k.ListedAt
}

// Adopt takes over what another gateway has seen of the upstream since, and reports whether there was any.
// It is for an overview of the home, which may lack a client's variables, project or capabilities.
// With anyLaunch, wrapped servers count too, and so does what was seen before the last edit of the upstreams.
func (s *Store) Adopt(anyLaunch bool) (adopted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loadLocked()
	config, err := os.Stat(s.home.Path(home.ServersFile))
	if err != nil {
		return false
	}
	for _, path := range filesOf(s.home, s.upstream) {
		info, err := os.Stat(path)
		if err != nil || info.IsDir() {
			continue
		}
		// Another key from before the last edit may be that of a command which has been replaced.
		isReplaced := !anyLaunch && path != s.path && info.ModTime().Before(config.ModTime())
		if isReplaced || info.ModTime().Before(s.record.ListedAt.Add(-time.Minute)) || info.ModTime().Equal(s.adopted[path]) {
			continue
		}
		s.adopted[path] = info.ModTime()
		var other record
		data, err := os.ReadFile(path)
		if err == nil && rawjson.Unmarshal(data, &other) == nil && (anyLaunch || other.Command == "") {
			adopted = s.adoptLocked(other) || adopted
		}
	}
	return adopted
}

func (s *Store) adoptLocked(other record) bool {
	own := &s.record
	hasNewerListing := other.Listing != nil && other.ListedAt.After(own.ListedAt)
	isNewer := other.seenAt().After(own.seenAt())
	if hasNewerListing {
		own.Listing = other.Listing
		own.ListedAt = other.ListedAt
		own.Command = other.Command
	}
	if isNewer {
		own.Failure = other.Failure
		own.FailedAt = other.FailedAt
	}
	if hasNewerListing {
		s.showLocked(s.reviewLocked())
	} else if isNewer {
		s.showLocked(s.Known().Listing)
	}
	if hasNewerListing && own.Failure != nil && own.Command == "" {
		// It could not be listed from here, now or after the next edit.
		own.Unreviewed = true
		s.saveLocked()
	}
	return hasNewerListing || isNewer
}
