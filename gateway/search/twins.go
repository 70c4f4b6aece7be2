package search

import "slices"

const (
	// twinShare is how much of the score of a source's best tool its twin must reach, to be said to have that step.
	twinShare = 0.6
	// Twins share at least so many of the words in their tools' names, and such a part of the fewer.
	minTwinWords = 3
	twinOverlap  = 0.4
)

// bestOfSources gives the best score of each source among the first documents.
func (x *Index) bestOfSources(r ranking) map[string]float64 {
	best := map[string]float64{}
	for _, d := range r.documents[:min(len(r.documents), 4*maxLikely)] {
		id := x.entries[d].source
		best[id] = max(best[id], r.matches[d].score)
	}
	return best
}

// hasBetterTwin reports whether a source that does the same job has more merit, and a tool for this step.
func (x *Index) hasBetterTwin(id string, best, merit map[string]float64) bool {
	for other, score := range best {
		isBetter := merit[other] > merit[id] || merit[other] == merit[id] && other < id
		if isBetter && score >= twinShare*best[id] && x.areTwins(id, other) {
			return true
		}
	}
	return false
}

// areTwins reports whether two sources name their tools with much the same words, as two browsers do.
func (x *Index) areTwins(a, b string) bool {
	first, second := x.vocabulary(a), x.vocabulary(b)
	shared := 0
	for word := range first {
		if second[word] {
			shared++
		}
	}
	return shared >= minTwinWords && float64(shared) >= twinOverlap*float64(min(len(first), len(second)))
}

func (x *Index) vocabulary(id string) map[string]bool {
	at := slices.IndexFunc(x.sources, func(s source) bool { return s.id == id })
	if at < 0 {
		return nil
	}
	return x.sources[at].vocabulary()
}

// nameStems are the words of the documents' names, less the verbs that all sources use.
func (x *Index) nameStems(documents []int32) map[string]bool {
	words := map[string]bool{}
	for _, d := range documents {
		for _, word := range x.entries[d].nameWords {
			if root := stem(x.words[word].text); actionOfVerb()[root] == 0 {
				words[root] = true
			}
		}
	}
	return words
}
