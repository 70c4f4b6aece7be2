// Package typo measures how far a word is from the one that was meant.
package typo

import "github.com/agnivade/levenshtein"

// Count is the edit distance, but two neighbours typed the wrong way round are one slip and not two.
func Count(a, b string) int {
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	if len(a) == len(b) && at+1 < len(a) && a[at] == b[at+1] && a[at+1] == b[at] && a[at+2:] == b[at+2:] {
		return 1
	}
	return levenshtein.ComputeDistance(a, b)
}
