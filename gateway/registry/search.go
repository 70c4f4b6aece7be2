package registry

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"

	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/gateway/search"
)

// Index is the copy, ready to be searched. It is safe for concurrent use.
type Index struct {
	State
	servers []Server // by name
	words   *search.Index
}

// Load reads the copy. Without one, the index is empty.
func (r Registry) Load() *Index {
	var servers []Server
	state := r.read(func(state State, lines, _ io.Reader) (err error) {
		servers, err = readServers(state, lines)
		return err
	})
	return newIndex(state, servers)
}

// newIndex leaves out of the names what most of them share, or "github" would match every io.github.*.
func newIndex(state State, servers []Server) *Index {
	documents := make([]search.Document, len(servers))
	for i, s := range servers {
		documents[i] = search.Document{
			Name: recipe.ShortName(s.Name), Source: recipe.Publisher(s.Name), Description: s.Description,
		}
		if s.Title != "" {
			documents[i].Description = s.Title + ": " + s.Description
		}
	}
	return &Index{State: state, servers: servers, words: search.NewIndex(documents)}
}

// Named returns the server of exactly that name.
func (x *Index) Named(name string) (s Server, found bool) {
	at, found := slices.BinarySearchFunc(x.servers, name, func(s Server, name string) int {
		return strings.Compare(s.Name, name)
	})
	if found {
		s = x.servers[at]
	}
	return s, found
}

// Search returns the best hits, and how many there are. Deprecated ones follow the others, and deleted ones those.
func (x *Index) Search(query string, limit int) (best []Server, total int) {
	query = strings.TrimSpace(query)
	if s, found := x.Named(query); found {
		return []Server{s}, 1
	}
	hits := x.words.Search(withoutFiller(query))
	best = []Server{}
	for _, at := range hits[:max(0, min(limit, len(hits)))] {
		best = append(best, x.servers[at])
	}
	order := []string{Active, Deprecated, Deleted}
	slices.SortStableFunc(best, func(a, b Server) int {
		return slices.Index(order, a.Status) - slices.Index(order, b.Status)
	})
	return best, len(hits)
}

// withoutFiller drops from a query what the index drops from names.
func withoutFiller(query string) string {
	words := strings.FieldsFunc(strings.ReplaceAll(query, "io.github.", ""), func(r rune) bool {
		return r == ' ' || r == '-' || r == '_' || r == '/'
	})
	words = slices.DeleteFunc(words, func(word string) bool {
		return strings.EqualFold(word, "mcp") || strings.EqualFold(word, "server")
	})
	if len(words) == 0 {
		return query
	}
	return strings.Join(words, " ")
}

// Suggest is Search among the active servers that are not installed and have one of words in their own name.
// It streams the copy and indexes only those, so that a gateway's memory stays as it is.
func (r Registry) Suggest(query string, words []string, limit int) []Server {
	var servers []Server
	installed := r.Installed()
	r.read(func(_ State, lines, _ io.Reader) error {
		scanner := bufio.NewScanner(lines)
		for scanner.Scan() {
			name, _, _ := bytes.Cut(scanner.Bytes(), []byte("\t"))
			name = bytes.ToLower(name)
			if !slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(name, []byte(word)) }) {
				continue
			}
			s := parseServer(scanner.Text())
			isNamed := slices.ContainsFunc(strings.Split(recipe.ShortName(s.Name), "-"), func(part string) bool {
				return slices.Contains(words, part)
			})
			if isNamed && s.Status == Active && s.Ways != "" && installed[s.Name] == nil {
				servers = append(servers, s)
			}
		}
		return scanner.Err()
	})
	best, _ := newIndex(State{}, servers).Search(query, limit)
	return best
}
