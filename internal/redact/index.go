package redact

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
)

// The search reads gramBytes at every stride-th place, and so meets each piece of minPiece bytes.
// It therefore takes the same time however many tokens there are.
const (
	minPiece  = 12
	gramBytes = 8
	stride    = minPiece - gramBytes + 1

	filterBits = 16
	// Only this much of a long token's start and end is looked for. A match is followed to its full length.
	maxIndexedBytes = 512
)

// index finds tokens in texts. It is immutable.
type index struct {
	values []string
	grams  map[uint64][]gramPlace
	filter [1 << filterBits / 64]uint64 // has the bit of each gram's hash
	// patterns find the tokens that are too short for the grams, or have signs that may be escaped.
	patterns []pattern
}

// form is one spelling of a token.
type form struct {
	text      string
	hasPieces bool // a random part of it is a secret too, as is left when a text is cut or wrapped
}

type gramPlace struct {
	*form
	at int
}

type pattern struct {
	core   string // the token's longest run of letters and digits, which no encoder escapes
	regexp func() *regexp.Regexp
}

func newIndex(values []string) *index {
	x := &index{values: values, grams: map[uint64][]gramPlace{}}
	for _, value := range values {
		for _, f := range formsOf(value) {
			x.add(&f)
		}
		if len(value) < minPiece || len(value) <= maxIndexedBytes && endOfRun(value, 0, isTokenChar) < len(value) {
			x.patterns = append(x.patterns, patternOf(value))
		}
	}
	return x
}

func formsOf(value string) []form {
	isJWT := strings.HasPrefix(value, "eyJ") // whose start is the same in many
	forms := []form{{value, !isJWT && endOfRun(value, 0, isEncoded) == len(value) && !isLineOfKey(value)}}
	if isJWT {
		forms = append(forms, form{value[strings.LastIndexByte(value, '.')+1:], strings.Contains(value, ".")})
	}
	if len(value) > maxIndexedBytes {
		return forms
	}
	forms = append(forms, form{text: fmt.Sprintf("%x", value)}, form{text: fmt.Sprintf("%X", value)})
	// In base64 it may follow anything, such as a user's name. These are the letters that do not depend on that.
	for before := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := encoding.EncodeToString(append(make([]byte, before), value...))
			forms = append(forms, form{text: encoded[(8*before+5)/6 : 8*(before+len(value))/6]})
		}
	}
	return slices.Compact(forms)
}

// isLineOfKey reports whether value may be a line of a private key, parts of which its certificate shares.
func isLineOfKey(value string) bool {
	return (len(value) == 64 || len(value) == 70) && strings.ContainsAny(value, upperCase) &&
		endOfRun(value, 0, isBase64) == len(value)
}

func gramAt(text string, at int) (gram uint64) {
	text = text[at : at+gramBytes]
	return uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
		uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
}

func hashOf(gram uint64) uint64 { return gram * 0x9E3779B97F4A7C15 >> (64 - filterBits) }

func (x *index) add(f *form) {
	if len(f.text) < minPiece {
		return
	}
	last := len(f.text) - gramBytes
	for at := 0; at <= last; at++ {
		// A form that counts only whole is met at one of its last places.
		if at > last-stride || f.hasPieces && min(at, last-at) < maxIndexedBytes {
			gram := gramAt(f.text, at)
			x.grams[gram] = append(x.grams[gram], gramPlace{f, at})
			x.filter[hashOf(gram)/64] |= 1 << (hashOf(gram) % 64)
		}
	}
}

func (x *index) find(text string) (spans []Span) {
	for at := 0; at+gramBytes <= len(text); at += stride {
		gram := gramAt(text, at)
		if hash := hashOf(gram); x.filter[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		for _, place := range x.grams[gram] {
			if span, isSecret := place.matchAt(text, at); isSecret {
				spans = append(spans, span)
			}
		}
	}
	for _, p := range x.patterns {
		if strings.Contains(text, p.core) {
			for _, match := range p.regexp().FindAllStringIndex(text, -1) {
				spans = append(spans, Span{Start: match[0], End: match[1]})
			}
		}
	}
	return ordered(spans)
}

// matchAt follows a gram that stands at a place in text as far as the form goes on, both ways.
func (p gramPlace) matchAt(text string, at int) (span Span, isSecret bool) {
	before, after := 0, gramBytes
	for before < min(at, p.at) && text[at-before-1] == p.text[p.at-before-1] {
		before++
	}
	for after < min(len(text)-at, len(p.text)-p.at) && text[at+after] == p.text[p.at+after] {
		after++
	}
	span = Span{Start: at - before, End: at + after}
	piece := text[span.Start:span.End]
	return span, len(piece) == len(p.text) || p.hasPieces && len(piece) >= minPiece && looksRandom(piece)
}

// patternOf matches value with each of its signs as it is, or as a URL, JSON, HTML or a shell escapes it.
func patternOf(value string) pattern {
	var source strings.Builder
	for _, char := range value {
		literal := regexp.QuoteMeta(string(char))
		if char < 0x80 && isAlphanumeric(byte(char)) {
			source.WriteString(literal)
			continue
		}
		var inURL strings.Builder
		for _, part := range []byte(string(char)) {
			fmt.Fprintf(&inURL, `%%(?:25)?%02x`, part)
		}
		fmt.Fprintf(&source, `(?:\\*%s|(?i:%s|\\+(?:u%04x|x%02[3]x)|&#x?[[:xdigit:]]+;|&[a-z]+;)|\+)`,
			literal, &inURL, char)
	}
	runs := strings.FieldsFunc(value, func(char rune) bool { return char >= 0x80 || !isAlphanumeric(byte(char)) })
	longest := slices.MaxFunc(append(runs, ""), func(a, b string) int { return len(a) - len(b) })
	return pattern{longest, lazy.Regexp(source.String())}
}
