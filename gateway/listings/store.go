package listings

import (
	"context"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// Dir is where a home keeps them.
const Dir = "cache/upstreams"

// Known is what has been seen of an upstream. It is immutable.
type Known struct {
	Listing  *Listing  `json:"listing,omitzero"` // nil if it has never been listed
	ListedAt time.Time `json:"listedAt,omitzero"`
	// Failure is that of the last start, if no listing has followed it.
	Failure  *problem.Error `json:"problem,omitzero"`
	FailedAt time.Time      `json:"failedAt,omitzero"`
}

// record is one file of the cache. Its listing is as the upstream sent it.
type record struct {
	Known `json:",embed"`
	// Unreviewed is set if something awaited review when it was listed. If not, the pins need not be read.
	Unreviewed bool `json:"unreviewed,omitzero"`
	// Command is that of a wrapped server, as in pins.Offer.
	Command string `json:"command,omitzero"`
}

func (r record) offer() pins.Offer {
	offer := r.Listing.offer()
	offer.Command = r.Command
	return offer
}

// Store is what is known of one upstream, launched in one way.
type Store struct {
	home     *home.Home
	upstream string
	command  string
	path     string
	known    atomic.Pointer[Known] // nil until it is loaded

	mu        sync.Mutex // orders changes, and guards the fields below
	record    record
	pinsStamp home.Stamp           // when the reviews were worked out
	adopted   map[string]time.Time // the versions of files that Adopt has read
}

// Open reads nothing yet. The key tells apart the ways in which the upstream is launched.
// The command is as in pins.Offer.
func Open(h *home.Home, upstream, key, command string) *Store {
	path := h.Path(Dir + "/" + filePrefix(upstream) + key + ".json")
	return &Store{home: h, upstream: upstream, command: command, path: path, adopted: map[string]time.Time{}}
}

func filePrefix(upstream string) string {
	return fmt.Sprintf("%08x-", crc32.ChecksumIEEE([]byte(upstream)))
}

// filesOf lists what the cache has of an upstream, however it was launched.
func filesOf(h *home.Home, upstream string) (files []string) {
	prefix := filePrefix(upstream)
	for _, entry := range h.Entries(h.Path(Dir)) {
		if strings.HasPrefix(entry.Name(), prefix) {
			files = append(files, h.Path(Dir+"/"+entry.Name()))
		}
	}
	return files
}

// Latest is what any gateway last saw of an upstream, however it launched it.
// A gateway that could list it counts for more than one that could not.
func Latest(h *home.Home, upstream string) (latest Known) {
	for _, path := range filesOf(h, upstream) {
		store := &Store{home: h, upstream: upstream, path: path}
		store.Refresh()
		known := store.Known()
		if known.ListedAt.After(latest.ListedAt) || latest.Listing == nil && known.FailedAt.After(latest.FailedAt) {
			latest = known
		}
	}
	return latest
}

// Known is the state as of the last Refresh or change. It touches no disk.
func (s *Store) Known() Known {
	if known := s.known.Load(); known != nil {
		return *known
	}
	return Known{}
}

// Refresh reads the cache the first time, and later follows the pins while
// anything awaits review, since it may be accepted anywhere. It names the
// capabilities whose lists such a review has changed.
func (s *Store) Refresh() (changed []string) {
	if known := s.known.Load(); known != nil && (known.Listing == nil || !known.Listing.Reviews.Any()) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loadLocked()
	before := s.Known().Listing
	if before == nil || !before.Reviews.Any() || s.pinsStamp == home.StampOf(pins.Path(s.home, s.upstream)) {
		return nil
	}
	s.showLocked(s.reviewLocked())
	return Differences(before, s.Known().Listing)
}

// loadLocked takes a missing or damaged file for an empty one.
func (s *Store) loadLocked() {
	if s.known.Load() != nil {
		return
	}
	var cached record
	if data, err := os.ReadFile(s.path); err == nil && rawjson.Unmarshal(data, &cached) == nil {
		s.record = cached
	}
	listing := s.record.Listing
	if listing != nil && s.record.Unreviewed {
		listing = s.reviewLocked()
	}
	s.showLocked(listing)
}

func (s *Store) reviewLocked() *Listing {
	s.pinsStamp = home.StampOf(pins.Path(s.home, s.upstream))
	return s.record.Listing.guarded(pins.Compare(s.home, s.upstream, s.record.offer()))
}

func (s *Store) showLocked(listing *Listing) {
	known := s.record.Known
	known.Listing = listing
	s.known.Store(&known)
}

// saveLocked is best effort: without a cache, upstreams are only started sooner.
func (s *Store) saveLocked() { _ = jsonfile.WriteAtomic(s.path, rawjson.Marshal(s.record)) }

// Update lets edit change a copy of the listing as the upstream last sent it,
// and holds the result against the pins. The capabilities are its client's.
func (s *Store) Update(ctx context.Context, capabilities []string, edit func(*Listing)) (changed []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loadLocked()
	previous, before := s.record.Listing, s.Known().Listing
	live := new(Listing)
	if previous != nil {
		*live = *previous
	}
	edit(live)
	s.record = record{Known: Known{Listing: live, ListedAt: time.Now()}, Command: s.command}
	if err := pins.Observe(ctx, s.home, s.upstream, capabilities, s.record.offer()); err != nil && ctx.Err() == nil {
		slog.Warn("could not record an upstream's pins", "upstream", s.upstream, "cause", err)
	}
	after := s.reviewLocked()
	s.record.Unreviewed = after.Reviews.Any()
	if previous != nil && same(previous, live) && same(before.Reviews, after.Reviews) {
		after = before // catalogues that were built on it stay current
	}
	s.showLocked(after)
	s.saveLocked()
	return Differences(before, after)
}

// Fail records why a start failed, so that the next launch does not wait for it.
func (s *Store) Fail(failure *problem.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loadLocked()
	s.record.Command = s.command
	s.record.Failure = failure
	s.record.FailedAt = time.Now()
	s.showLocked(s.Known().Listing)
	s.saveLocked()
}

// Forget removes all that is cached of an upstream.
func Forget(h *home.Home, upstream string) {
	for _, path := range filesOf(h, upstream) {
		_ = os.RemoveAll(path) // one that stays is only read for the same launch
	}
}
