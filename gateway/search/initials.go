package search

import (
	"slices"
	"strings"
)

// minInitialsNames is how many tools' names must have two words in a row, for their initials to stand for them.
const minInitialsNames = 3

// terms parses a query, and spells out initials such as PR.
func (x *Index) terms(query string) (terms []term) {
	for _, t := range parseQuery(query) {
		if words := x.spelledOut(strings.TrimSuffix(t.text, "s")); words != "" {
			terms = append(terms, parseQuery(words)...)
		} else {
			terms = append(terms, t)
		}
	}
	return terms
}

func (x *Index) spelledOut(initials string) string {
	if len(initials) != 2 || slices.ContainsFunc(x.words, func(w word) bool { return w.text == initials }) {
		return ""
	}
	counts := map[string]int{}
	for _, e := range x.entries {
		for i := 1; i < len(e.nameWords); i++ {
			first, second := x.words[e.nameWords[i-1]].text, x.words[e.nameWords[i]].text
			if first[0] != initials[0] || second[0] != initials[1] {
				continue
			}
			pair := first + " " + second
			counts[pair]++
			if counts[pair] == minInitialsNames {
				return pair
			}
		}
	}
	return ""
}
