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
)

// match is how one document stands to a query.
type match struct {
	score float64
	// The shares of the query that the document has, and of its name that the query has. Rare words count more.
	// Both are 0 if they share only a verb or a source's name, while the query says what it is about.
	ofQuery, ofName float64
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

// score is BM25F. named are the sources that the terms name, and unknown the places of those that match nothing.
func (x *Index) score(terms []term, named []string) (matches []match, unknown []int) {
	matches = make([]match, len(x.entries))
	covered := make([]float64, len(x.words))
	frequency := make([]float64, len(x.entries)) // of the current term, in each document
	strongest := make([]float64, len(x.entries))
	onSubject := make([]bool, len(x.entries))
	hasSubject := false
	totalWeight := 0.0
	var found []int32
	for i, t := range terms {
		hits := x.hits(t.match)
		if t.isUnknown(hits) {
			unknown = append(unknown, i)
		}
		if len(hits) == 0 {
			hits = x.hits(t.matchTypo)
		}
		isSubject := t.isSubject(named)
		hasSubject = hasSubject || isSubject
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
		totalWeight += weight
		for _, d := range found {
			norm := 1 - lengthPenalty + lengthPenalty*x.entries[d].length/max(x.averageLength, 1)
			matches[d].score += weight * frequency[d] / (frequency[d] + saturation*norm)
			matches[d].ofQuery += weight * min(1, frequency[d]/summaryWeight)
			onSubject[d] = onSubject[d] || isSubject
			frequency[d] = 0
			strongest[d] = 0
		}
	}
	for d, m := range matches {
		if m.score == 0 {
			continue
		}
		ofName := x.nameCoverage(d, covered)
		matches[d] = match{score: m.score * (1 + nameBonus*ofName)}
		if onSubject[d] || !hasSubject {
			matches[d].ofQuery = m.ofQuery / totalWeight
			matches[d].ofName = ofName
		}
	}
	return matches, unknown
}

// isSubject reports whether the term says what a query is about, and not what is to be done or by which source.
func (t *term) isSubject(named []string) bool {
	return actionOfVerb()[t.stem] == 0 &&
		!slices.ContainsFunc(named, func(id string) bool { return strings.Contains(squash(id), t.text) })
}

// documents are those that a posting counts for.
func (x *Index) documents(p *posting) []int32 {
	if source := int(p.document) - len(x.entries); source >= 0 {
		return x.sources[source].documents
	}
	return []int32{p.document}
}

// Unmatched returns the words of a query for which the index has neither a form nor a synonym.
func (x *Index) Unmatched(query string) (words []string) {
	for _, t := range x.terms(query) {
		if t.isUnknown(x.hits(t.match)) {
			words = append(words, t.text)
		}
	}
	return words
}

// isUnknown is false for the words of paths, addresses and numbers, which are arguments.
func (t *term) isUnknown(hits []hit) bool {
	isClose := func(h hit) bool { return h.strength != abbreviationMatch }
	return t.weight >= 1 && !strings.ContainsAny(t.text, "0123456789") && !slices.ContainsFunc(hits, isClose)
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
