package search

import (
	"strings"
	"sync"
)

// action is a set of the things that a tool does, or that a query asks for.
type action uint8

const (
	reads action = 1 << iota
	writes
	deletes
)

// actionOfVerb knows the verbs that say what is done, and nothing of what it is done to. It is keyed by stem.
var actionOfVerb = sync.OnceValue(func() map[string]action {
	byStem := map[string]action{}
	for does, verbs := range map[action]string{
		reads:   "get read list fetch retrieve search find show view lookup query",
		writes:  "create add insert append write save store update edit modify patch post put set",
		deletes: "delete remove erase",
	} {
		for verb := range strings.FieldsSeq(verbs) {
			byStem[stem(verb)] = does
		}
	}
	return byStem
})

// askedBy is the action of the first such verb, since a later one is often a noun.
func askedBy(terms []term) action {
	for _, t := range terms {
		if does := actionOfVerb()[t.stem]; does != 0 {
			return does
		}
	}
	return 0
}

// doesOtherwise reports whether a document's name has such verbs, and none for the action that is asked.
func (x *Index) doesOtherwise(document int, asked action, stems map[int32]string) bool {
	var does action
	for _, id := range x.entries[document].nameWords {
		if stems[id] == "" {
			stems[id] = stem(x.words[id].text)
		}
		does |= actionOfVerb()[stems[id]]
	}
	return asked != 0 && does != 0 && does&asked == 0
}
