package listings

import (
	"slices"

	"toolfunnel/gateway/pins"
	"toolfunnel/internal/rawjson"
)

// Review says what awaits review in a part of the offer, as the upstream has just sent it.
// The pins are read only if that part is not as it was listed.
func (s *Store) Review(part pins.Offer) pins.Reviews {
	s.mu.Lock()
	s.loadLocked()
	listed, shown := s.record.Listing, s.Known().Listing
	s.mu.Unlock()
	if listed != nil && listed.holds(part) {
		return shown.Reviews
	}
	part.Command = s.command
	return pins.Compare(s.home, s.upstream, part)
}

func (l *Listing) holds(part pins.Offer) bool {
	return (part.Instructions == "" || part.Instructions == l.Server.Instructions) &&
		holdsAll(l.Tools, part.Tools) && holdsAll(l.Prompts, part.Prompts) &&
		holdsAll(l.Resources, part.Resources) && holdsAll(l.Templates, part.Templates)
}

// holdsAll reports whether page is a stretch of list.
func holdsAll(list, page []rawjson.Object) bool {
	if len(page) == 0 {
		return true
	}
	start := slices.IndexFunc(list, page[0].Identical)
	return start >= 0 && slices.EqualFunc(list[start:min(start+len(page), len(list))], page, rawjson.Object.Identical)
}

// Guard holds one page of prompts, resources or resourceTemplates against the
// pins. It is for a list that goes to the client as the upstream has just sent it.
func (s *Store) Guard(field string, page rawjson.Value) rawjson.Value {
	page = s.home.KnownSecrets(s.home.Snapshot()).Hide(page) // as it was when it was pinned
	var offer pins.Offer
	lists := map[string]*[]rawjson.Object{
		"prompts": &offer.Prompts, "resources": &offer.Resources, "resourceTemplates": &offer.Templates,
	}
	sent := rawjson.Objects(page)
	*lists[field] = sent
	offer = s.Review(offer).Guard(offer)
	if slices.EqualFunc(sent, *lists[field], rawjson.Object.Identical) {
		return page
	}
	return rawjson.Marshal(*lists[field])
}
