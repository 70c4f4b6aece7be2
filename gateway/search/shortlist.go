package search

import (
	"cmp"
	"slices"
)

// A shortlist has from minLikely to maxLikely tools, or fewer where it is doubtful that any fits.
const (
	minLikely = 3
	maxLikely = 5
)

// Shares of the best score, which a tool must reach to be among the first minLikely, and among the others.
const (
	fairShare  = 0.3
	closeShare = 0.55
)

// Shares of a query, or of a tool's name, from which the tool surely fits, and from which it may.
const (
	sureFit = 0.5
	someFit = 0.3
)

// Shortlist is the answer to one step of a task.
type Shortlist struct {
	Ranked []int // all documents that match, best first
	Likely []int // the few of them that may do the step; none if nothing fits
	// Twin is a source that has such tools too, and was passed over for one that is much like it.
	Twin string
}

// Shortlists answers the steps of one task from the documents that are allowed. Of sources that
// do the same job, all steps get the same one: one that a query names, else one in use, else the best.
func (x *Index) Shortlists(queries []string, allowed func(document int) bool, inUse []string) []Shortlist {
	rankings := make([]ranking, len(queries))
	aboveAllScores := float64(len(queries) + 1)
	merit := map[string]float64{}
	for _, id := range inUse {
		merit[id] = aboveAllScores
	}
	hasOwn := false // a tool that is allowed and no built-in
	for d, e := range x.entries {
		hasOwn = hasOwn || !e.builtin && allowed(d)
	}
	for i, query := range queries {
		r := x.rank(query)
		r.documents = slices.DeleteFunc(r.documents, func(d int) bool {
			return !allowed(d) || hasOwn && x.entries[d].builtin && !r.matches[d].isAskedFor()
		})
		for id, best := range x.bestOfSources(r) {
			merit[id] += best / r.matches[r.documents[0]].score
		}
		for _, id := range r.named {
			merit[id] += 2 * aboveAllScores
		}
		rankings[i] = r
	}
	lists := make([]Shortlist, len(queries))
	for i, r := range rankings {
		lists[i] = x.shortlist(r, merit)
	}
	return lists
}

// isAskedFor reports whether the query is mostly about the document, or has all but its whole name.
func (m match) isAskedFor() bool { return m.ofQuery >= sureFit || m.ofName >= 0.9 }

func (x *Index) shortlist(r ranking, merit map[string]float64) Shortlist {
	list := Shortlist{Ranked: r.documents}
	if !r.isStep {
		list.Likely = r.documents[:min(len(r.documents), maxLikely)]
		return list
	}
	limit, best := r.howManyFit(), x.bestOfSources(r)
	for _, d := range r.documents {
		if len(list.Likely) == limit || len(list.Likely) > 0 && !r.isClose(d, list.Likely) {
			break
		}
		id := x.entries[d].source
		if r.matches[d].ofQuery == 0 && !slices.Contains(r.named, id) {
			continue // it shares only a verb
		}
		if r.matches[d].score < exactBonus && !slices.Contains(r.named, id) && x.hasBetterTwin(id, best, merit) {
			list.Twin = cmp.Or(list.Twin, id)
			continue
		}
		list.Likely = append(list.Likely, d)
	}
	return list
}

// howManyFit judges by the first documents whether the query is about any tool here.
func (r ranking) howManyFit() int {
	var best match
	for _, d := range r.documents[:min(len(r.documents), maxLikely)] {
		best.ofQuery = max(best.ofQuery, r.matches[d].ofQuery)
		best.ofName = max(best.ofName, r.matches[d].ofName)
	}
	switch {
	case r.namesAbsent && r.named == nil && best.ofQuery < sureFit:
		return 0
	case r.namesAbsent && r.named == nil:
		return 1
	case best.ofQuery >= sureFit, r.named != nil && !r.hasUnknown:
		return maxLikely
	case best.ofQuery >= someFit && !r.hasUnknown:
		return minLikely
	case r.named != nil:
		return minLikely - 1
	case best.ofQuery >= someFit, best.ofName >= sureFit, !r.hasUnknown:
		return 1
	}
	return 0
}

// isClose reports whether a document scores well enough to follow those that are likely.
func (r ranking) isClose(d int, likely []int) bool {
	share := r.matches[d].score / r.matches[likely[0]].score
	return share >= closeShare || share >= fairShare && len(likely) < minLikely
}
