package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// overlap covers a record that was being written while the last pass went by.
	overlap = 10 * time.Minute
	// checkpoint is the least time between two saves of a pass that is under way.
	checkpoint = 2 * time.Second
	maxServers = 300_000
	maxPages   = 20_000
)

// update is one pass over the registry.
type update struct {
	*client
	state    State
	records  map[string]Record
	unsaved  bool
	nextSave time.Time
}

// Update fetches the copy, or what has changed since it was fetched, and then checks the installed servers.
// What it has got is kept if it is stopped or fails, and the next goes on from there. Until the copy is whole,
// it first asks for the names that hold a word of query. Progress gets the number of servers after each page.
func (r Registry) Update(ctx context.Context, query string, progress func(servers int)) error {
	c, err := r.connect()
	if err != nil {
		return err
	}
	defer c.close()
	u := &update{client: c, records: map[string]Record{}}
	u.state = r.readRecords(func(s Server, entry []byte) bool {
		u.records[s.Name] = Record{Server: s, entry: string(entry)}
		return true
	})
	if u.state.Format == 0 {
		clear(u.records)
	}
	_ = os.Chtimes(r.home.Path(copyFile), time.Time{}, time.Now()) // for TriedAt; there may be no copy yet
	err = u.searchNames(ctx, query, progress)
	if err == nil {
		err = u.run(ctx, progress)
	}
	if err := errors.Join(err, u.save()); err != nil {
		return err
	}
	return c.check(ctx)
}

// TriedAt is when the copy was last updated, or that was last tried.
func (r Registry) TriedAt() time.Time {
	info, err := os.Stat(r.home.Path(copyFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// searchNames gets the likeliest hits ahead of the rest. The registry matches one word, of at least three letters.
func (u *update) searchNames(ctx context.Context, query string, progress func(int)) error {
	word := slices.MaxFunc(append(strings.Fields(query), ""), func(a, b string) int { return len(a) - len(b) })
	if u.state.IsWhole() || len(word) < 3 || !isPlain(word, "._-/") {
		return nil
	}
	found, err := u.list(ctx, url.Values{"version": {Latest}, "search": {word}})
	if err == nil {
		err = u.take(ctx, found.records)
	}
	if err == nil {
		err = u.save()
	}
	progress(len(u.records))
	return err
}

func (u *update) run(ctx context.Context, progress func(int)) error {
	seen := map[string]bool{}
	for {
		query := url.Values{"version": {Latest}}
		if u.state.IsWhole() { // of all versions, since one that has been deleted is no longer the latest
			query = url.Values{"updated_since": {u.state.Since.Add(-overlap).UTC().Format(time.RFC3339)}}
		}
		if u.state.Cursor != "" {
			query.Set("cursor", u.state.Cursor)
		}
		next, err := u.list(ctx, query)
		if err == nil {
			err = u.take(ctx, next.records)
		}
		if err != nil {
			return err
		}
		if u.state.Began.IsZero() {
			u.state.Began = next.at
		}
		u.state.Cursor = next.next
		switch {
		case next.next == "":
			u.state = State{UpdatedAt: time.Now(), Since: u.state.Began}
			return nil
		case seen[next.next] || len(seen) == maxPages || len(next.next) > 2000:
			u.state.Cursor = ""
			return u.unreachable(errors.New("its list of servers does not end"))
		case time.Now().After(u.nextSave):
			if err := u.save(); err != nil {
				return err
			}
		}
		seen[next.next] = true
		progress(len(u.records))
	}
}

func (u *update) take(ctx context.Context, records []Record) error {
	u.unsaved = true
	var displaced []Record
	for _, record := range records {
		_, known := u.records[record.Name]
		switch {
		case !known && record.Status == Deleted:
		case !known && len(u.records) == maxServers:
			return u.unreachable(fmt.Errorf("it lists more than the limit of %d servers", maxServers))
		case record.isLatest:
			u.records[record.Name] = record
		case record.Status == Deleted:
			displaced = append(displaced, record)
		}
	}
	for _, record := range displaced {
		if held := u.records[record.Name]; held.Version != record.Version || held.Status == Deleted {
			continue
		}
		earlier, err := u.version(ctx, record.Name, Latest)
		if err != nil {
			return err
		}
		u.records[record.Name] = *cmp.Or(earlier, &record)
	}
	return nil
}

// save takes at most a tenth of a pass's time.
func (u *update) save() error {
	if !u.unsaved {
		return nil
	}
	began := time.Now()
	err := u.Registry.save(u.state, u.records)
	u.unsaved = false
	u.nextSave = time.Now().Add(max(checkpoint, 10*time.Since(began)))
	return err
}
