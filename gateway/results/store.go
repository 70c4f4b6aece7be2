package results

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"math/bits"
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

// The oldest results are let go past either limit. The newest always stays.
const (
	maxHeld      = 64
	maxHeldBytes = 64 << 20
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
	handle string
	data   Data
	text   string // what its pages join to
	chars  int
	size   int

	// The last page's end, from which the next is found without counting from the start.
	mu                 sync.Mutex
	lastChar, lastByte int
}

func (s *Store) hold(data Data, text string) *held {
	// The copies let go of the message that the result came in.
	data.Structured = data.Structured.Clone()
	data.Content = data.Content.Clone()
	data.others = nil
	h := &held{handle: strings.ToLower(rand.Text()), data: data, text: text, chars: countChars(text)}
	h.size = len(text) + len(data.Structured) + len(data.Content)
	if data.Text != text {
		h.size += len(data.Text)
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

// page ends at a line break or a space, if there is one in its second half.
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
	end := offset + countChars(text)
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

// countChars takes eight bytes at a time, of valid UTF-8. Each byte is a character but for those of the form 10xxxxxx.
func countChars(text string) int {
	count, rest := len(text), rawjson.View(text)
	for ; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		count -= bits.OnesCount64(word &^ (word << 1) & 0x8080808080808080)
	}
	for _, last := range rest {
		if !utf8.RuneStart(last) {
			count--
		}
	}
	return count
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

func (s *Store) find(handle string) (*held, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.IndexFunc(s.held, func(h *held) bool { return h.handle == handle }); at >= 0 {
		return s.held[at], nil
	}
	return nil, fmt.Errorf("the handle %.40q is unknown or has expired: "+
		"only this client's last %d cut results are held. Run the tool again", handle, maxHeld)
}

// Data returns a held result.
func (s *Store) Data(handle string) (Data, error) {
	h, err := s.find(handle)
	if err != nil {
		return Data{}, err
	}
	return h.data, nil
}

// Read serves a call of ToolName.
func (s *Store) Read(rawArgs rawjson.Value, l Limits) (result rawjson.Object, notes []string, err error) {
	var args struct {
		Handle string `json:"handle"`
		Offset int    `json:"offset"`
		Search string `json:"search"`
		Select string `json:"select"`
	}
	if err := rawjson.Unmarshal(rawArgs, &args); err != nil {
		return nil, nil, err
	}
	h, err := s.find(args.Handle)
	if err != nil {
		return nil, nil, err
	}
	pageChars := cmp.Or(max(l.page(), 0), h.chars)
	switch {
	case args.Offset < 0 || args.Offset > h.chars:
		return nil, nil, fmt.Errorf("offset must be between 0 and %d", h.chars)
	case args.Select != "":
		return s.readPart(h, args.Select, l)
	case args.Search != "":
		return mcp.TextResult(h.search(args.Search, args.Offset, pageChars), false), nil, nil
	}
	text, note := h.page(args.Offset, pageChars)
	return mcp.TextResult(text, false), []string{note}, nil
}

func (s *Store) readPart(h *held, path string, l Limits) (result rawjson.Object, notes []string, err error) {
	if err := CheckPath(path); err != nil {
		return nil, nil, err
	}
	documents := h.data.documents()
	part, err := pick(documents, path)
	if err != nil && documents != nil {
		err = fmt.Errorf("%w. Its shape: %s", err, shapeOf(documents[0]))
	}
	if part == "" {
		return nil, nil, err
	}
	result, notes = s.Cut(mcp.TextResult(part, false), false, l)
	if err != nil {
		notes = append(notes, err.Error())
	}
	return result, notes, nil
}
