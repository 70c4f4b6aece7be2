package search

import (
	"cmp"
	"slices"
	"strings"
)

const (
	exactBonus = 1e6 // above any other score
	// What is left of a score, if the query names another source; if it asks for another action.
	otherSourceShare = 0.6
	otherActionShare = 0.7
	// maxStepTerms is the length of a query for one step. A longer one tells a story that no one tool could match.
	maxStepTerms = 6
)

// ranking is how each document stands to one query.
type ranking struct {
	documents []int    // those that match, best first
	matches   []match  // of all documents
	named     []string // the sources that the query names
	isStep    bool
	// hasUnknown is set if the query has a word, other than its verb, that no document mentions.
	hasUnknown bool
	// namesAbsent is set if that word stands before the verb, where a service is named: "jira create issue".
	namesAbsent bool
}

// Search returns the indexes of all documents that match query, best first.
// Tools that the query names exactly come first, and ties keep the documents' order.
func (x *Index) Search(query string) []int { return x.rank(query).documents }

func (x *Index) rank(query string) ranking {
	terms := x.terms(query)
	r := ranking{named: x.sourcesNamedBy(terms), isStep: len(terms) <= maxStepTerms}
	var unknown []int
	r.matches, unknown = x.score(terms, r.named)
	asked, stems := askedBy(terms), map[int32]string{}
	startsWithVerb := asked == 0 && slices.Equal(unknown, []int{0})
	r.hasUnknown = unknown != nil && !startsWithVerb
	r.namesAbsent = slices.Contains(unknown, 0) && askedBy(terms[:min(2, len(terms))]) != 0
	query = strings.TrimSpace(query)
	squashed := squash(query)
	for i, e := range x.entries {
		m := &r.matches[i]
		if r.named != nil && !slices.Contains(r.named, e.source) {
			m.score *= otherSourceShare
		}
		if m.score > 0 && r.isStep && x.doesOtherwise(i, asked, stems) {
			m.score *= otherActionShare
			m.ofQuery *= otherActionShare
		}
		if exactness := e.exactness(query, squashed); exactness > 0 {
			m.score += exactness * exactBonus
			m.ofQuery = 1
		}
		if m.score > 0 {
			r.documents = append(r.documents, i)
		}
	}
	slices.SortFunc(r.documents, func(a, b int) int {
		return cmp.Or(cmp.Compare(r.matches[b].score, r.matches[a].score), a-b)
	})
	return r
}

// sourcesNamedBy returns the sources whose ids the terms spell, in parts or as one word.
func (x *Index) sourcesNamedBy(terms []term) (named []string) {
	says := func(word string) bool {
		return slices.ContainsFunc(terms, func(t term) bool { return t.text == word && t.weight >= 1 })
	}
	for _, s := range x.sources {
		parts, said := 0, 0
		eachWord(s.id, func(word string) {
			if word != "mcp" && word != "server" {
				parts++
				if says(word) {
					said++
				}
			}
		})
		if said > 0 && said == parts || says(squash(s.id)) {
			named = append(named, s.id)
		}
	}
	return named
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
