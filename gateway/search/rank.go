package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

var (
	saturation    = 2.0 // BM25's k1
	lengthPenalty = 0.3 // BM25's b
	partialMatch  = 0.8 // what the start or end of a word counts for, against the whole
	nameBonus     = 0.5 // the gain of a tool whose whole name the query covers
)

const (
	minPartialBytes = 4
	exactBonus      = 1e6 // above any score
	// maxTerms bounds the work of a query that holds a pasted document.
	maxTerms = 256
)

// term is one distinct stem of a query.
type term struct {
	text, stem string
	count      float64
	unfinished bool // may be the start of any word, however short it is
}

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
	if squashed == "" || len(squashed) > len(e.source)+len(e.name) {
		return 0
	}
	if source, ok := strings.CutSuffix(squashed, squash(e.name)); ok && (source == "" || source == squash(e.source)) {
		return 1
	}
	return 0
}

func parseQuery(query string) []term {
	var words []string
	eachWord(query, func(word string) { words = append(words, word) })
	if slices.ContainsFunc(words, func(word string) bool { return !isStopWord(word) }) {
		words = slices.DeleteFunc(words, isStopWord)
	}
	var terms []term
	for i, word := range words {
		root := stem(word)
		if at := slices.IndexFunc(terms, func(t term) bool { return t.stem == root }); at >= 0 {
			terms[at].count++
			continue
		}
		if len(terms) == maxTerms {
			break
		}
		terms = append(terms, term{text: word, stem: root, count: 1, unfinished: i == len(words)-1 && len(words) <= 3})
	}
	return terms
}

// match says how much an indexed word counts for the term, from 0 to 1.
func (t *term) match(word string) float64 {
	// Stemming rewrites at most the last two letters of what it keeps.
	if word[0] == t.text[0] && strings.HasPrefix(word, t.stem[:max(1, len(t.stem)-2)]) && stem(word) == t.stem {
		return 1
	}
	if t.unfinished && strings.HasPrefix(word, t.text) ||
		len(t.stem) >= minPartialBytes && (strings.HasPrefix(word, t.stem) || strings.HasSuffix(word, t.text)) {
		return partialMatch
	}
	return 0
}

func (x *Index) score(terms []term) []float64 {
	scores := make([]float64, len(x.entries))
	frequency := make([]float64, len(x.entries))
	covered := make([]float64, len(x.words))
	var found []int32
	for _, t := range terms {
		found = found[:0]
		for id := range x.words {
			match := t.match(x.words[id].text)
			if match == 0 {
				continue
			}
			covered[id] = max(covered[id], match)
			for p := x.words[id].last; p != 0; p = x.postings[p].previous {
				at := x.postings[p]
				if frequency[at.document] == 0 {
					found = append(found, at.document)
				}
				frequency[at.document] += match * float64(at.weight)
			}
		}
		weight := math.Sqrt(t.count) * x.rarity(len(found))
		for _, d := range found {
			norm := 1 - lengthPenalty + lengthPenalty*x.entries[d].length/max(x.averageLength, 1)
			scores[d] += weight * frequency[d] / (frequency[d] + saturation*norm)
			frequency[d] = 0
		}
	}
	for d := range scores {
		if scores[d] > 0 {
			scores[d] *= 1 + nameBonus*x.nameCoverage(d, covered)
		}
	}
	return scores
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
