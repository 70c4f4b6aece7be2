package results

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// ToolName is the built-in that reads a held result.
const ToolName = "toolfunnel_result"

// Its description and schema.
const (
	ToolDescription = "Read the rest of a result that was cut: from an offset, around the matches of a text, " +
		"or one part of its JSON."
	ToolSchema = `{"type":"object","properties":{"handle":{"type":"string"},` +
		`"offset":{"type":"integer","description":"In characters"},` +
		`"search":{"type":"string"},"select":{"type":"string","description":"gjson path"}},"required":["handle"]}`
)

// The oldest results are let go past either limit.
const (
	maxHeld      = 64
	maxHeldBytes = 256 << 20
)

const (
	maxMatches   = 20
	matchContext = 80 // bytes on each side
)

// Store holds the cut results of one client. The zero value is ready.
type Store struct {
	mu   sync.Mutex
	held []*held // oldest first
}

type held struct {
	handle    string
	text      string
	chars     int
	documents []string
	size      int

	// The last page's end, from which the next is found without counting from the start.
	mu                 sync.Mutex
	lastChar, lastByte int
}

// Cut shortens a result whose text is longer than limit characters, and holds
// the whole. Images and other blocks stay. The note says how to get the rest.
func (s *Store) Cut(result rawjson.Object, local bool, limit int) (cut rawjson.Object, note string) {
	if result.Size() <= limit {
		return result, ""
	}
	var texts []string
	var kept []rawjson.Value
	for _, item := range rawjson.Items(result.Get("content")) {
		switch block := rawjson.Members(item); {
		case block.Text("type") == "text":
			texts = append(texts, block.Text("text"))
		case block.Object("resource").Has("text"):
			texts = append(texts, block.Object("resource").Text("text"))
		default:
			kept = append(kept, item)
		}
	}
	text := strings.Join(texts, "\n")
	structured := result.Get("structuredContent")
	if len(structured) > 2*len(text)+limit { // it is more than the text over again
		text = strings.Join(append(texts, string(structured)), "\n")
	}
	if utf8.RuneCountInString(text) <= limit {
		return result, ""
	}
	page, note := s.hold(text, Documents(result, local)).page(0, limit)
	content := rawjson.Array(append([]rawjson.Value{mcp.TextBlock(page)}, kept...)...)
	return result.With("content", content).Without("structuredContent"), note
}

func (s *Store) hold(text string, documents []string) *held {
	h := &held{handle: strings.ToLower(rand.Text()), text: text, chars: utf8.RuneCountInString(text),
		documents: documents, size: len(text)}
	for i, document := range h.documents {
		if document == h.text {
			h.documents[i] = h.text // one copy
		} else {
			h.size += len(document)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = append(s.held, h)
	total := 0
	for i, other := range slices.Backward(s.held) {
		total += other.size
		if other != h && (total > maxHeldBytes || len(s.held)-i > maxHeld) {
			s.held = slices.Delete(s.held, 0, i+1)
			break
		}
	}
	return h
}

// page ends at a line break or a space, if there is one in its second half. The note is "" for a whole text.
func (h *held) page(offset, limit int) (text, note string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if offset < h.lastChar {
		h.lastChar = 0
		h.lastByte = 0
	}
	start := h.lastByte + bytesOf(h.text[h.lastByte:], offset-h.lastChar)
	rest := h.text[start:]
	text = rest[:bytesOf(rest, limit)]
	if len(text) < len(rest) {
		for _, boundary := range []string{"\n", `\n`, " ", ","} {
			if at := strings.LastIndex(text, boundary); at > len(text)/2 {
				text = text[:at+len(boundary)]
				break
			}
		}
	}
	end := offset + utf8.RuneCountInString(text)
	h.lastChar = end
	h.lastByte = start + len(text)
	if end >= h.chars {
		return text, fmt.Sprintf("Characters %d to %d, which is the end.", offset, end)
	}
	return text, fmt.Sprintf(
		`Cut: characters %d to %d of %d. For more, run the tool %s with {"handle":%q,"offset":%d}; `+
			`"search" finds text in it, and "select" picks JSON.`,
		offset, end, h.chars, ToolName, h.handle, end)
}

func bytesOf(text string, chars int) int {
	for at := range text {
		chars--
		if chars < 0 {
			return at
		}
	}
	return len(text)
}

// Read serves a call of ToolName.
func (s *Store) Read(rawArgs rawjson.Value, limit int) (rawjson.Object, error) {
	var args struct {
		Handle string `json:"handle"`
		Offset int    `json:"offset"`
		Search string `json:"search"`
		Select string `json:"select"`
	}
	if err := rawjson.Unmarshal(rawArgs, &args); err != nil {
		return nil, err
	}
	s.mu.Lock()
	var h *held
	if at := slices.IndexFunc(s.held, func(h *held) bool { return h.handle == args.Handle }); at >= 0 {
		h = s.held[at]
	}
	s.mu.Unlock()
	switch {
	case h == nil:
		return nil, fmt.Errorf("the handle %.40q is unknown or has expired: "+
			"only this client's last %d cut results are held. Run the tool again", args.Handle, maxHeld)
	case args.Offset < 0 || args.Offset > h.chars:
		return nil, fmt.Errorf("offset must be between 0 and %d", h.chars)
	}
	limit = cmp.Or(max(limit, 0), h.chars)
	var result rawjson.Object
	var note string
	switch {
	case args.Select != "":
		if err := CheckPath(args.Select); err != nil {
			return nil, err
		}
		part, empty, err := Pick(h.documents, args.Select)
		if err != nil {
			return nil, err
		}
		result, note = s.Cut(mcp.TextResult(part, false), false, limit)
		note += empty
	case args.Search != "":
		result = mcp.TextResult(h.search(args.Search, args.Offset, limit), false)
	default:
		var text string
		text, note = h.page(args.Offset, limit)
		result = mcp.TextResult(text, false)
	}
	if note != "" {
		result = mcp.WithNotes(result, note)
	}
	return result, nil
}
