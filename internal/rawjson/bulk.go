package rawjson

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"sort"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// longString is the length from which a string's content is checked here and not by the decoder.
	longString = 4 << 10
	// bulkLookout is how far to look for the next long string before leaving the rest to the decoder.
	bulkLookout = 16 << 10
)

// ScanBulk is Scan for data that may be mostly long strings, as large results
// are. The decoder takes a string byte by byte, so it is given an outline of
// the JSON with those emptied. Values still point into data.
func ScanBulk(data []byte, unique bool, read func(*Scanner) error) error {
	outline, emptied := hollow(data)
	if emptied == nil {
		return Scan(data, unique, read)
	}
	err := Scan(outline, unique, func(s *Scanner) error {
		s.whole = data
		s.gaps = emptied
		defer func() {
			s.whole = nil
			s.gaps = nil
		}()
		return read(s)
	})
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		syntax.ByteOffset = int64(emptied.inWhole(int(syntax.ByteOffset)))
	}
	return err
}

// A gap is an emptied string: where its content was in the outline, and how
// many bytes have been left out up to its end.
type gap struct{ at, missing int }

type gaps []gap

// inWhole turns an offset in the outline into one in the whole.
func (g gaps) inWhole(offset int) int {
	if before := sort.Search(len(g), func(i int) bool { return g[i].at >= offset }); before > 0 {
		return offset + g[before-1].missing
	}
	return offset
}

// hollow empties the long strings that are valid and are not names.
func hollow(data []byte) (outline []byte, emptied gaps) {
	copied := 0
	for at := 0; len(data)-at > longString && at-copied < bulkLookout; {
		quote := bytes.IndexByte(data[at:], '"')
		if quote < 0 {
			break
		}
		start := at + quote + 1
		end := stringEnd(data, start)
		if end < 0 {
			break
		}
		at = end + 1
		if end-start >= longString && !bytes.HasPrefix(bytes.TrimLeft(data[at:], " \t\r\n"), []byte{':'}) {
			outline = append(outline, data[copied:start]...)
			copied = end
			emptied = append(emptied, gap{len(outline), end - len(outline)})
		}
	}
	if emptied == nil {
		return data, nil
	}
	return append(outline, data[copied:]...), emptied
}

// stringEnd finds the quote that closes the string whose content starts at i, or -1 if it is not valid.
func stringEnd(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i < len(data) {
		if len(data)-i >= 8 {
			// Eight bytes at a time: the lowest bit set marks the first quote, backslash or control character.
			word := binary.LittleEndian.Uint64(data[i:])
			quotes, backslashes := word^('"'*ones), word^('\\'*ones)
			special := ((quotes - ones) | (backslashes - ones) | (word - ' '*ones)) &^ word & highs
			if special == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(special) / 8
		}
		switch char := data[i]; {
		case char == '"':
			return i
		case char < ' ' || i+1 == len(data):
			return -1
		case char != '\\':
			i++
		case shortEscapes[data[i+1]]:
			i += 2
		case data[i+1] == 'u' && len(data)-i >= 6 && isHex(data[i+2]) && isHex(data[i+3]) && isHex(data[i+4]) &&
			isHex(data[i+5]):
			i += 6
		default:
			return -1
		}
	}
	return -1
}

var shortEscapes = [256]bool{'"': true, '\\': true, '/': true, 'b': true, 'f': true, 'n': true, 'r': true, 't': true}

func isHex(char byte) bool { return char-'0' < 10 || (char|0x20)-'a' < 6 }
