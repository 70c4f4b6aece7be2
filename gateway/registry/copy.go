package registry

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// The copy is one file of three parts, so that it is replaced at once and a search reads only the first two:
// a line of JSON, a line of tab-separated fields for each server, and in gzip a line with each one's entry.
const (
	copyFile   = Dir + "/servers"
	copyFormat = 1
)

// State is how far the copy has come.
type State struct {
	Format  int    `json:"format"`
	URL     string `json:"url"`
	Servers int    `json:"servers"`
	Bytes   int64  `json:"bytes"` // of their lines
	// UpdatedAt is when the last whole pass ended. It is zero until the first has.
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Since is when that pass began, by the registry's clock.
	Since time.Time `json:"since,omitzero"`
	// Cursor and Began belong to a pass that was cut short, and that the next update finishes.
	Cursor string    `json:"cursor,omitzero"`
	Began  time.Time `json:"began,omitzero"`
}

// IsWhole reports whether the copy has every server that the registry had at some time.
func (s State) IsWhole() bool { return !s.UpdatedAt.IsZero() }

// IsFresh reports whether the copy is as new as a registry expects its readers to keep one.
func (s State) IsFresh() bool { return time.Since(s.UpdatedAt).Abs() < time.Hour }

// Stamp differs whenever the copy does.
func (r Registry) Stamp() home.Stamp { return home.StampOf(r.home.Path(copyFile)) }

// read calls use with the lines of the servers, and then the rest of the file.
// A copy that is damaged, or of another registry, counts as none.
func (r Registry) read(use func(state State, servers, rest io.Reader) error) State {
	file, err := os.Open(r.home.Path(copyFile))
	if err != nil {
		return State{}
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 64<<10)
	var state State
	header, _ := reader.ReadSlice('\n')
	info, err := file.Stat()
	if err != nil || rawjson.Unmarshal(header, &state) != nil || state.Format != copyFormat || state.URL != r.URL ||
		state.Bytes < 0 || state.Bytes > info.Size() || use(state, io.LimitReader(reader, state.Bytes), reader) != nil {
		return State{}
	}
	return state
}

// State reads only the copy's first line.
func (r Registry) State() State {
	return r.read(func(State, io.Reader, io.Reader) error { return nil })
}

func (s *Server) fields() [7]*string {
	return [...]*string{&s.Name, &s.Version, &s.Status, &s.Ways, &s.Title, &s.Description, &s.Message}
}

func parseServer(line string) (s Server) {
	line = strings.TrimSuffix(line, "\n")
	for _, field := range s.fields() {
		*field, line, _ = strings.Cut(line, "\t")
	}
	return s
}

func readServers(state State, lines io.Reader) ([]Server, error) {
	var text strings.Builder
	text.Grow(int(state.Bytes))
	if _, err := io.CopyN(&text, lines, state.Bytes); err != nil {
		return nil, err
	}
	servers := make([]Server, 0, strings.Count(text.String(), "\n"))
	for line := range strings.Lines(text.String()) {
		servers = append(servers, parseServer(line))
	}
	return servers, nil
}

// readRecords gives the records in order, until yield returns false.
func (r Registry) readRecords(yield func(s Server, entry []byte) bool) State {
	return r.read(func(state State, lines, rest io.Reader) error {
		servers, err := readServers(state, lines)
		if err != nil {
			return err
		}
		unzipped, err := gzip.NewReader(rest)
		if err != nil {
			return err
		}
		entries := bufio.NewScanner(unzipped)
		entries.Buffer(nil, recipe.MaxEntryBytes+1)
		for _, server := range servers {
			if !entries.Scan() {
				return io.ErrUnexpectedEOF
			}
			if !yield(server, entries.Bytes()) {
				return nil
			}
		}
		entries.Scan() // which reaches the checksum
		return entries.Err()
	})
}

// Find returns the copy's version of a server, or nil.
func (r Registry) Find(name string) (found *Record) {
	r.readRecords(func(s Server, entry []byte) bool {
		if s.Name == name {
			found = &Record{Server: s, entry: string(entry), isLatest: true}
		}
		return s.Name < name
	})
	return found
}

func (r Registry) save(state State, records map[string]Record) error {
	var lines, entries bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&entries, gzip.BestSpeed) // the level is valid
	for _, name := range slices.Sorted(maps.Keys(records)) {
		record := records[name]
		for _, field := range record.fields() {
			lines.WriteString(*field)
			lines.WriteByte('\t')
		}
		lines.WriteByte('\n')
		_, _ = io.WriteString(zipped, record.entry+"\n") // to memory
	}
	if err := zipped.Close(); err != nil {
		return err
	}
	state.Format = copyFormat
	state.URL = r.URL
	state.Servers = len(records)
	state.Bytes = int64(lines.Len())
	content := slices.Concat(rawjson.Marshal(state), []byte("\n"), lines.Bytes(), entries.Bytes())
	return jsonfile.WriteAtomic(r.home.Path(copyFile), content)
}
