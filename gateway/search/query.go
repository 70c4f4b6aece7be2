package search

import (
	"math"
	"slices"
	"strings"
	"sync"

	"toolfunnel/internal/typo"
)

// What an indexed word counts for when it is not a form of the query's word.
const (
	partialMatch      = 0.8 // starts or ends with it: "screenshot" for "screen"
	typoMatch         = 0.7
	abbreviationMatch = 0.5 // is its start: "repo" for "repository"
	synonymMatch      = 0.3
)

const (
	minPartialBytes      = 4
	minTypoBytes         = 5
	minAbbreviationBytes = 3
	// pathWeight is for the words of a path or URL, which is an argument more than a description.
	pathWeight = 0.4
	// vagueWeight is for words that requests use whatever they are about.
	vagueWeight = 0.4
	// A query of at most searchBoxWords may be half typed.
	searchBoxWords = 4
	// maxWords bounds the work of a query that holds a pasted document.
	maxWords = 256
)

// term is one distinct stem of a query.
type term struct {
	text, stem string
	weight     float64  // summed over its occurrences
	synonyms   []string // stems
	unfinished bool     // may be the start of a word, however short it is
}

// importance lets a repeated word count for more, but less than in proportion.
func (t *term) importance() float64 {
	return min(t.weight, math.Pow(t.weight, 0.7))
}

func parseQuery(query string) []term {
	words := weighWords(query)
	if len(words) == 0 {
		return nil
	}
	halfTyped := ""
	if len(words) <= searchBoxWords {
		halfTyped = words[len(words)-1].text
	}
	isStop := func(t term) bool { return isStopWord(t.text) }
	if kept := slices.DeleteFunc(slices.Clone(words), isStop); len(kept) > 0 {
		words = kept
	}
	var terms []term
	for _, t := range words {
		t.stem = stem(t.text)
		if isVague(t.text) {
			t.weight *= vagueWeight
		}
		if at := slices.IndexFunc(terms, func(seen term) bool { return seen.stem == t.stem }); at >= 0 {
			terms[at].weight += t.weight
			continue
		}
		t.synonyms = synonyms()[t.stem]
		t.unfinished = t.text == halfTyped
		terms = append(terms, t)
	}
	return terms
}

// weighWords returns the query's words in order. A path stands mostly for "file" and its extension,
// and an address for "url".
func weighWords(query string) []term {
	var words []term
	add := func(text string, weight float64) {
		eachWord(text, func(word string) {
			if len(words) < maxWords {
				words = append(words, term{text: word, weight: weight})
			}
		})
	}
	for field := range strings.FieldsSeq(query) {
		switch {
		case strings.Contains(field, "://"):
			add("url", 1)
			add(field, pathWeight)
		case isPath(field):
			add("file", 1)
			field = strings.TrimRight(field, ".")
			if dot := strings.LastIndexByte(field, '.'); dot > strings.LastIndexAny(field, `/\`) {
				add(field[dot:], 1)
				field = field[:dot]
			}
			add(field, pathWeight)
		default:
			add(field, 1)
		}
	}
	return words
}

// isPath accepts rooted paths only, since "read/write/delete" is a list of words.
func isPath(field string) bool {
	field = strings.TrimLeft(field, "\"'`(~.")
	return len(field) > 1 && field[0] == '/' || strings.Contains(field, `:\`)
}

// match says how much an indexed word counts for the term, from 0 to 1.
func (t *term) match(word string) float64 {
	if word[0] == t.text[0] {
		switch {
		case hasStem(word, t.stem):
			return 1
		case t.unfinished && strings.HasPrefix(word, t.text),
			len(t.stem) >= minPartialBytes && strings.HasPrefix(word, t.stem):
			return partialMatch
		case len(word) >= minAbbreviationBytes && len(t.text) >= len(word)+minAbbreviationBytes &&
			strings.HasPrefix(t.text, word) && !isStopWord(word):
			return abbreviationMatch
		}
	}
	if len(t.stem) >= minPartialBytes && strings.HasSuffix(word, t.text) {
		return partialMatch
	}
	for _, synonym := range t.synonyms {
		if word[0] == synonym[0] && hasStem(word, synonym) {
			return synonymMatch
		}
	}
	return 0
}

// matchTypo is for a term that matched nothing. It allows one slip after the first letter.
func (t *term) matchTypo(word string) float64 {
	if len(t.text) < minTypoBytes || len(word) < minPartialBytes || word[0] != t.text[0] || !isLowerASCII(word[0]) {
		return 0
	}
	if typo.Count(stem(word), t.stem) <= 1 {
		return typoMatch
	}
	return 0
}

// hasStem spares most words the stemmer, which rewrites at most the last two letters of what it keeps.
func hasStem(word, root string) bool {
	return strings.HasPrefix(word, root[:max(1, len(root)-2)]) && stem(word) == root
}

// interchangeable holds words that tool authors pick between for the same action or thing, whatever
// their field. Words of any one field do not belong here.
const interchangeable = `
create add new make generate insert
delete remove erase drop forget clear purge
get fetch retrieve read load open
search find lookup query grep
write save store
remember memorize recall memory
fact knowledge
update edit modify change patch
run execute evaluate
list enumerate
show display view
stop kill terminate
start launch
move rename
image picture photo
docx word
xlsx excel spreadsheet
pptx ppt powerpoint presentation
directory folder
multiple several many batch bulk
navigate visit goto
emulate simulate
user member people
website webpage url web`

// specific holds, after a general verb, verbs that often come down to it, though it does not mean them.
const specific = `
update close reopen rename assign archive mark set append replace
create save store remember open submit
add save store remember`

var synonyms = sync.OnceValue(func() map[string][]string {
	byStem := map[string][]string{}
	for line := range strings.Lines(interchangeable) {
		group := strings.Fields(line)
		for i, word := range group {
			group[i] = stem(word)
			byStem[group[i]] = group
		}
	}
	for line := range strings.Lines(strings.TrimSpace(specific)) {
		verbs := strings.Fields(line)
		for _, verb := range verbs[1:] {
			byStem[stem(verb)] = append(slices.Clip(byStem[stem(verb)]), stem(verbs[0]))
		}
	}
	return byStem
})
