package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const (
	saturation    = 2.0  // BM25's k1
	lengthPenalty = 0.35 // BM25's b
	nameBonus     = 0.6  // the gain of a tool whose whole name the query covers
	exactBonus    = 1e6  // above any other score
)

// Search returns the indexes of all documents that match query, best first.
// Tools that the query names exactly come first, and ties keep the documents' order.
func (x *Index) Search(query string) []int {
	scores := x.score(parseQuery(query))
	query = strings.TrimSpace(query)
	squashed := squash(query)
	for i := range x.entries {
		scores[i] += x.entries[i].exactness(query, squashed) * exactBonus
	}
	var ranked []int
	for i, score := range scores {
		if score > 0 {
			ranked = append(ranked, i)
		}
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return ranked
}

// exactness is 2 if the query is the tool's name, 1 if it is another spelling of it, with or without its source.
func (e *entry) exactness(query, squashed string) float64 {
	if query == e.name && query != "" {
		return 2
	}
	if squashed == "" || e.name == "" || len(squashed) > len(e.source)+len(e.name) {
		return 0
	}
	if last := e.name[len(e.name)-1]; isLowerASCII(last) && last != squashed[len(squashed)-1] {
		return 0 // spares most names the copy that squash makes
	}
	if source, ok := strings.CutSuffix(squashed, squash(e.name)); ok && (source == "" || source == squash(e.source)) {
		return 1
	}
	return 0
}

// hit is an indexed word that a term matched.
type hit struct {
	word     int
	strength float64
}

func (x *Index) hits(match func(word string) float64) []hit {
	var hits []hit
	for id := range x.words {
		if strength := match(x.words[id].text); strength > 0 {
			hits = append(hits, hit{id, strength})
		}
	}
	return hits
}

func (x *Index) score(terms []term) []float64 {
	scores := make([]float64, len(x.entries))
	covered := make([]float64, len(x.words))
	frequency := make([]float64, len(x.entries)) // of the current term, in each document
	strongest := make([]float64, len(x.entries))
	var found []int32
	for _, t := range terms {
		hits := x.hits(t.match)
		if len(hits) == 0 {
			hits = x.hits(t.matchTypo)
		}
		found = found[:0]
		for _, h := range hits {
			covered[h.word] = max(covered[h.word], h.strength*min(t.weight, 1))
			for p := x.words[h.word].last; p != 0; p = x.postings[p].previous {
				for _, d := range x.documents(&x.postings[p]) {
					if frequency[d] == 0 {
						found = append(found, d)
					}
					frequency[d] += h.strength * float64(x.postings[p].weight)
					strongest[d] = max(strongest[d], h.strength)
				}
			}
		}
		weight := t.importance() * x.rarity(countCloseMatches(found, strongest))
		for _, d := range found {
			norm := 1 - lengthPenalty + lengthPenalty*x.entries[d].length/max(x.averageLength, 1)
			scores[d] += weight * frequency[d] / (frequency[d] + saturation*norm)
			frequency[d] = 0
			strongest[d] = 0
		}
	}
	for d := range scores {
		if scores[d] > 0 {
			scores[d] *= 1 + nameBonus*x.nameCoverage(d, covered)
		}
	}
	return scores
}

// documents are those that a posting counts for.
func (x *Index) documents(p *posting) []int32 {
	if source := int(p.document) - len(x.entries); source >= 0 {
		return x.members[source]
	}
	return []int32{p.document}
}

// Unmatched returns the words of a query for which the index has neither a form nor a synonym.
// The words of paths, addresses and numbers are arguments, and are left out.
func (x *Index) Unmatched(query string) (words []string) {
	for _, t := range parseQuery(query) {
		isClose := func(h hit) bool { return h.strength != abbreviationMatch }
		if t.weight >= 1 && !strings.ContainsAny(t.text, "0123456789") && !slices.ContainsFunc(x.hits(t.match), isClose) {
			words = append(words, t.text)
		}
	}
	return words
}

// countCloseMatches leaves out documents found only by a loose match, unless there are no others,
// so that a common synonym does not make a rare word look common.
func countCloseMatches(found []int32, strongest []float64) int {
	count := 0
	for _, d := range found {
		if strongest[d] >= partialMatch {
			count++
		}
	}
	return cmp.Or(count, len(found))
}

// rarity is the inverse document frequency of a word found in so many documents.
func (x *Index) rarity(documents int) float64 {
	return math.Log(1 + (float64(len(x.entries)-documents)+0.5)/(float64(documents)+0.5))
}

// nameCoverage is the share of a document's name that the query matched, rare words counting more.
func (x *Index) nameCoverage(document int, covered []float64) float64 {
	var matched, total float64
	for _, id := range x.entries[document].nameWords {
		rarity := x.rarity(int(x.words[id].documents))
		matched += rarity * covered[id]
		total += rarity
	}
	if total == 0 {
		return 0
	}
	return matched / total
}
