// Package search ranks tools against a query in plain words, and finds the names nearest to a wrong one.
//
// Ranking is BM25F. An index is built in every launch and often asked only once, so building does the
// least it can: it records words as written, and a query stems only those that could match it.
package search

import (
	"cmp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Document is one tool as the index sees it.
type Document struct {
	Name        string // the tool's own name, without its upstream's prefix
	Source      string // upstream id or category
	Description string
	Schema      []byte // the raw input schema; may be empty
	// Builtin marks a tool that the user did not choose to have. It is offered only when it is asked for.
	Builtin bool
}

// Source is what is said of an upstream as a whole. It counts for each of its tools.
type Source struct {
	ID           string
	Description  string
	Instructions string
}

// What one occurrence of a word counts for, by where it stands.
const (
	nameWeight      = 3.5
	sourceWeight    = 2.0
	summaryWeight   = 2.0 // the description's first sentence
	detailWeight    = 0.8 // the rest of it
	parameterWeight = 0.6 // a parameter's name
	choiceWeight    = 1.0 // a value that a parameter may take
	hintWeight      = 0.3 // a parameter's description
	aboutWeight     = 1.5 // its source's description
	manualWeight    = 0.2 // its source's instructions
)

// Instructions start with what the server is for, and go on to details that would match anything.
const manualBytes = 600

// Parameter descriptions are half of a catalogue's text, and add little to a tool that describes
// itself well. They are read only when the tool's own description is shorter than this.
const terseBytes = 120

const bytesPerWord = 6

// Index answers queries on a fixed set of documents. It is safe for concurrent use.
type Index struct {
	words   []word
	entries []entry
	// In postings, the sources are numbered after the documents.
	sources []source
	// postings holds every word's list, each linked from its last document to its first.
	// Element 0 ends a list.
	postings      []posting
	averageLength float64
}

type source struct {
	id        string
	documents []int32
	// vocabulary is made when a query first compares the source with another.
	vocabulary func() map[string]bool
}

type word struct {
	text      string
	last      int32 // its newest posting
	documents int32
	stop      bool
}

type posting struct {
	document, previous int32
	weight             float32
	inName             bool
}

type entry struct {
	name, source string
	nameWords    []int32
	builtin      bool
	length       float64 // the sum of its words' weights
}

// NewIndex indexes docs in time linear in their text.
func NewIndex(docs []Document, sources ...Source) *Index {
	// Sizes for typical text, so that building seldom has to grow anything. Past the words
	// of the language, each document still brings a name or two of its own.
	vocabulary := min(10*len(docs), 1<<14+2*len(docs))
	textBytes := 0
	for _, doc := range docs {
		textBytes += len(doc.Name) + len(doc.Source) + len(doc.Description) + len(doc.Schema)/4
	}
	b := builder{
		Index: &Index{
			words:    make([]word, 0, vocabulary),
			entries:  make([]entry, len(docs)),
			postings: make([]posting, 1, 1+textBytes/bytesPerWord),
		},
		ids: make(map[string]int32, vocabulary),
	}
	for i, doc := range docs {
		b.add(int32(i), doc)
		b.averageLength += b.entries[i].length / float64(len(docs))
	}
	members := make(map[string][]int32, len(sources))
	for _, source := range sources {
		members[source.ID] = nil
	}
	for i, doc := range docs {
		if others, isDescribed := members[doc.Source]; isDescribed {
			members[doc.Source] = append(others, int32(i))
		}
	}
	for i, s := range sources {
		b.addSource(s.ID, members[s.ID])
		number := int32(len(docs) + i)
		eachWord(s.Description, func(text string) { b.count(number, text, aboutWeight) })
		manual := s.Instructions[:min(len(s.Instructions), manualBytes)]
		eachWord(manual, func(text string) { b.count(number, text, manualWeight) })
	}
	return b.Index
}

func (x *Index) addSource(id string, documents []int32) {
	vocabulary := sync.OnceValue(func() map[string]bool { return x.nameStems(documents) })
	x.sources = append(x.sources, source{id, documents, vocabulary})
}

type builder struct {
	*Index
	ids map[string]int32
}

func (b *builder) add(document int32, doc Document) {
	e := &b.entries[document]
	e.name = doc.Name
	e.source = doc.Source
	e.builtin = doc.Builtin
	eachWord(doc.Name, func(text string) {
		id := b.count(document, text, nameWeight)
		if p := &b.postings[b.words[id].last]; !p.inName && !b.words[id].stop {
			p.inName = true
			e.nameWords = append(e.nameWords, id)
		}
	})
	addText := func(text string, weight float64) {
		eachWord(text, func(text string) { b.count(document, text, weight) })
	}
	addText(doc.Source, sourceWeight)
	summary, detail := cutFirstSentence(doc.Description)
	addText(summary, summaryWeight)
	addText(detail, detailWeight)
	gjson.GetBytes(doc.Schema, "properties").ForEach(func(name, parameter gjson.Result) bool {
		addText(name.Str, parameterWeight)
		if strings.Contains(parameter.Raw, `"enum"`) {
			b.addChoices(document, cmp.Or(parameter.Get("enum").Raw, parameter.Get("items.enum").Raw))
		}
		if len(doc.Description) < terseBytes {
			addText(parameter.Get("description").Str, hintWeight)
		}
		return true
	})
}

// addChoices counts a word once, however many of the values have it.
func (b *builder) addChoices(document int32, values string) {
	eachWord(values, func(text string) {
		if id, known := b.ids[text]; !known || b.postings[b.words[id].last].document != document {
			b.count(document, text, choiceWeight)
		}
	})
}

// count records one occurrence of a word and returns the word's id.
func (b *builder) count(document int32, text string, weight float64) int32 {
	id, known := b.ids[text]
	if !known {
		id = int32(len(b.words))
		b.ids[text] = id
		b.words = append(b.words, word{text: text, stop: isStopWord(text)})
	}
	w := &b.words[id]
	if w.last == 0 || b.postings[w.last].document != document {
		b.postings = append(b.postings, posting{document: document, previous: w.last})
		w.last = int32(len(b.postings) - 1)
		w.documents++
	}
	b.postings[w.last].weight += float32(weight)
	if !w.stop && int(document) < len(b.entries) {
		b.entries[document].length += weight
	}
	return id
}

func cutFirstSentence(text string) (first, rest string) {
	text = strings.TrimSpace(text)
	end := len(text)
	for _, stop := range [...]string{"\n", ". ", "。"} {
		if i := strings.Index(text[:end], stop); i >= 0 {
			end = i
		}
	}
	return text[:end], text[end:]
}
