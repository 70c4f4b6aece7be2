package secrets

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"

	"toolfunnel/internal/filelock"
	"toolfunnel/internal/jsonfile"
)

// IndexFile is where a home keeps its Index.
const IndexFile = "auth/secrets.index.json"

const lockFile = "auth/secrets.lock"

// Index is what is no secret about the secrets, by name. Through it gateways
// see a change without asking the keychain. One that is not in it has not changed.
type Index map[string]Entry

// Entry describes one secret.
type Entry struct {
	// Revision is new whenever the secret is set or removed.
	Revision string `json:"revision"`
	Managed  bool   `json:"managed,omitempty"`
	Removed  bool   `json:"removed,omitempty"`
}

// Stored names the secrets that have been set, and not removed since.
func (i Index) Stored() (names []string) {
	for name, entry := range i {
		if !entry.Removed {
			names = append(names, name)
		}
	}
	return names
}

// Index reads the home's. A missing or damaged one is empty: that restarts some upstreams, and removes no secret.
func (s Store) Index() Index {
	data, _ := os.ReadFile(s.path(IndexFile))
	if index, err := ParseIndex(data); err == nil && index != nil {
		return index
	}
	return Index{}
}

// ParseIndex reads the content of IndexFile.
func ParseIndex(data []byte) (index Index, err error) {
	err = json.Unmarshal(data, &index)
	return index, err
}

func (s Store) noteChange(name string, entry Entry) error {
	if s.Namespace != "" {
		return nil
	}
	return s.locked(func() error {
		index := s.Index()
		entry.Revision = rand.Text()[:10]
		entry.Managed = entry.Managed || index[name].Managed && !entry.Removed
		index[name] = entry
		return s.writeJSON(IndexFile, index)
	})
}

func (s Store) writeJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return jsonfile.WriteAtomic(s.path(name), append(data, '\n'))
}

func (s Store) locked(change func() error) error {
	return filelock.With(context.Background(), s.path(lockFile), "the secrets", change)
}
