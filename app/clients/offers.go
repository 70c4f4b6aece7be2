package clients

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// Offer is a client, or servers of one, that have come since the person was last asked.
type Offer struct {
	Client string `json:"client"`
	Name   string `json:"name"`
	// Servers are not gated, and could be. There are none if the whole client is new.
	Servers []string `json:"servers"`
}

// offeredFile lists what the person has been offered. A home without it has not had its first run.
func (m *Manager) offeredFile() string { return filepath.Join(m.Home, "clients", "offered.json") }

func serverKey(s Status, p Placement) string { return s.ID + "/" + p.Name }

// Offers returns what is new among statuses, or says that the person has not been asked about anything yet.
func (m *Manager) Offers(statuses []Status) (offers []Offer, isFirstRun bool) {
	data, err := os.ReadFile(m.offeredFile())
	if errors.Is(err, os.ErrNotExist) {
		return nil, true
	}
	offered := slices.Collect(rawjson.Strings(data))
	for _, s := range statuses {
		offer := Offer{Client: s.ID, Name: s.Name}
		for _, p := range s.Placements {
			if s.IsSetUp() && p.Place == NotGated && p.CanWrap && !slices.Contains(offered, serverKey(s, p)) {
				offer.Servers = appendNew(offer.Servers, p.Name)
			}
		}
		isNew := s.State == Found && !s.IsSetUp() && !slices.Contains(offered, s.ID)
		if isNew && !s.has(FileBroken) || len(offer.Servers) > 0 {
			offers = append(offers, offer)
		}
	}
	return offers, false
}

// MarkOffered ends the first run, and the offer of the clients and servers that are there now.
func (m *Manager) MarkOffered() error {
	offered := []string{}
	for _, s := range m.List() {
		if s.State != NotInstalled {
			offered = append(offered, s.ID)
		}
		for _, p := range s.Placements {
			if p.CanWrap {
				offered = appendNew(offered, serverKey(s, p))
			}
		}
	}
	return jsonfile.WriteAtomic(m.offeredFile(), rawjson.Marshal(offered))
}
