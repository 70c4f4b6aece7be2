package search

import (
	"cmp"
	"slices"
	"strings"

	"toolfunnel/internal/typo"
)

// maxNameBytes bounds the edit-distance work. MCP's own limit for a tool name is 128.
const maxNameBytes = 256

// Nearest returns at most limit of names that a caller who wrote name may have meant, likeliest first.
// It allows for typos, case, separators, word order, a missing or added prefix, and the
// mcp__server__tool spelling. It returns nothing when no name is close.
func Nearest(name string, names []string, limit int) []string {
	wrong := spell(name)
	if wrong.squashed == "" || len(name) > maxNameBytes {
		return nil
	}
	var near []string
	distances := map[string]float64{}
	for _, candidate := range names {
		if _, seen := distances[candidate]; seen || len(candidate) > maxNameBytes {
			continue
		}
		if d := wrong.distance(spell(candidate)); d <= maxDistance {
			distances[candidate] = d
			near = append(near, candidate)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), len(a)-len(b))
	})
	return near[:max(0, min(limit, len(near)))]
}

// Distances run from 0, the same letters, to 1, nothing shared.
const (
	maxDistance  = 0.4
	prefixCost   = 0.05 // one name lacks the other's prefix
	wordsCost    = 0.2  // every word is there, but out of order or among others
	minTailBytes = 3
)

// spelling is a name taken apart.
type spelling struct {
	squashed string
	words    []string
	tails    []string // squashed, without each possible prefix
}

func spell(name string) spelling {
	name = strings.TrimPrefix(strings.TrimSpace(name), "mcp__")
	s := spelling{squashed: squash(name)}
	eachWord(name, func(word string) { s.words = append(s.words, word) })
	for i, c := range name {
		if strings.ContainsRune("_-./: ", c) {
			if tail := squash(name[i:]); len(tail) >= minTailBytes && !slices.Contains(s.tails, tail) {
				s.tails = append(s.tails, tail)
			}
		}
	}
	return s
}

func (s spelling) distance(right spelling) float64 {
	best := typos(s.squashed, right.squashed)
	for _, tail := range right.tails {
		best = min(best, prefixCost+typos(s.squashed, tail))
	}
	if slices.Contains(s.tails, right.squashed) {
		best = min(best, 2*prefixCost)
	}
	if !slices.ContainsFunc(s.words, func(word string) bool { return !strings.Contains(right.squashed, word) }) &&
		len(s.squashed) >= minTailBytes {
		best = min(best, wordsCost)
	}
	return best
}

// typos is the edit distance as a share of the longer name.
func typos(a, b string) float64 {
	longer := float64(max(len(a), len(b)))
	if float64(min(len(a), len(b))) < (1-maxDistance)*longer {
		return 1
	}
	return float64(typo.Count(a, b)) / longer
}
