package rawjson

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JavaScript cuts strings between surrogates, so invalid UTF-8 is always let through.
var (
	strict  = jsontext.AllowInvalidUTF8(true)
	lenient = json.JoinOptions(strict, jsontext.AllowDuplicateNames(true))
)

// ErrNotObject is returned where an object was expected.
var ErrNotObject = errors.New("not a JSON object")

// Scanner validates JSON in one pass. The values it returns point into its input.
type Scanner struct {
	decoder jsontext.Decoder
	input   bytes.Buffer // the decoder reads a Buffer in place, without copying
	data    []byte
}

var scanners = sync.Pool{New: func() any { return new(Scanner) }}

// Scan calls read, which must consume the one value in data. With unique set,
// a name that repeats within an object, at any depth, is an error.
func Scan(data []byte, unique bool, read func(*Scanner) error) error {
	s := scanners.Get().(*Scanner)
	options := lenient
	if unique {
		options = strict
	}
	s.data = data
	s.input = *bytes.NewBuffer(data[:len(data):len(data)])
	s.decoder.Reset(&s.input, options)
	err := read(s)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err == nil && len(bytes.TrimSpace(data[s.decoder.InputOffset():])) > 0 {
		err = errors.New("more text follows the JSON value")
	}
	s.data = nil
	s.input = bytes.Buffer{}
	s.decoder.Reset(&s.input)
	scanners.Put(s)
	return err
}

// Kind is the first byte of the next value, with '0' for any number.
func (s *Scanner) Kind() byte { return byte(s.decoder.PeekKind()) }

// Value reads the next value.
func (s *Scanner) Value() (Value, error) {
	value, err := s.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(s.decoder.InputOffset())
	return s.data[end-len(value) : end : end], nil
}

// Fields reads an object, calling read to consume the value of each member.
func (s *Scanner) Fields(read func(name string) error) error {
	if s.Kind() != '{' {
		if _, err := s.Value(); err != nil {
			return err
		}
		return ErrNotObject
	}
	return s.within('}', func() error {
		name, err := s.decoder.ReadToken()
		if err != nil {
			return err
		}
		return read(name.String())
	})
}

func (s *Scanner) within(closer byte, read func() error) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	for s.Kind() != closer {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return err
}

// Object reads an object. The result is never nil without an error.
// It splits the arrays with the given names on the way, so that Object.Objects need not read them again.
func (s *Scanner) Object(lists ...string) (Object, error) {
	object := make(Object, 0, 4)
	err := s.Fields(func(name string) (err error) {
		member := Member{Name: name}
		if slices.Contains(lists, name) && s.Kind() == '[' {
			member.list, err = s.list(maxSplitEarly)
			member.Value = member.list.whole
		} else {
			member.Value, err = s.Value()
		}
		object = append(object, member)
		return err
	})
	if err != nil {
		return nil, err
	}
	return object, nil
}

// Check reports why data is not one JSON value with unique names.
func Check(data []byte) error {
	return Scan(data, true, func(s *Scanner) error {
		_, err := s.Value()
		return err
	})
}

// Members splits an object. It returns nil for anything else.
func Members(v Value) (object Object) {
	if v.Kind() != '{' {
		return nil
	}
	if Scan(v, false, func(s *Scanner) (err error) { object, err = s.Object(); return err }) != nil {
		return nil
	}
	return object
}

// Items splits an array. It returns nil for anything else.
func Items(v Value) []Value {
	items, _ := ItemsUpTo(v, math.MaxInt)
	return items
}

// ErrTooMany means that an array has more items than were asked for.
var ErrTooMany = errors.New("too many items")

// ItemsUpTo is Items for an array of at most limit items.
func ItemsUpTo(v Value, limit int) (items []Value, err error) {
	if v.Kind() != '[' {
		return nil, nil
	}
	err = Scan(v, false, func(s *Scanner) error {
		return s.within(']', func() error {
			if len(items) == limit {
				return ErrTooMany
			}
			item, err := s.Value()
			items = append(items, item)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// Decode turns v into maps, slices and scalars. Whole numbers that fit stay exact, as int.
func Decode(v Value) (decoded any, err error) {
	err = Scan(v, false, func(s *Scanner) (err error) { decoded, err = s.decode(); return err })
	return decoded, err
}

func (s *Scanner) decode() (any, error) {
	switch s.Kind() {
	case '{':
		object := map[string]any{}
		return object, s.Fields(func(name string) (err error) { object[name], err = s.decode(); return err })
	case '[':
		items := []any{}
		err := s.within(']', func() error {
			item, err := s.decode()
			items = append(items, item)
			return err
		})
		return items, err
	}
	token, err := s.decoder.ReadToken()
	switch {
	case err != nil || token.Kind() == 'n':
		return nil, err
	case token.Kind() == '"':
		return token.String(), nil
	case token.Kind() != '0':
		return token.Bool(), nil
	}
	if whole, err := strconv.Atoi(token.String()); err == nil {
		return whole, nil
	}
	number, _ := strconv.ParseFloat(token.String(), 64) // out of range gives ±Inf, which still compares
	return number, nil
}

// Strings yields every name and string in v, decoded, until yield returns false.
func Strings(v Value) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		_ = Scan(v, false, func(s *Scanner) error {
			for {
				token, err := s.decoder.ReadToken()
				if err != nil || token.Kind() == '"' && !yield(token.String()) {
					return nil
				}
			}
		})
	}
}

// Equal reports whether a and b are the same value, whatever their key order and spelling.
func Equal(a, b Value) bool {
	first, errA := Decode(a)
	second, errB := Decode(b)
	return errA == nil && errB == nil && reflect.DeepEqual(first, second)
}

// Same is Equal for two of our own values, as they would be written.
func Same(a, b any) bool { return Equal(Marshal(a), Marshal(b)) }

// IsValid reports whether v is one JSON value, in which names may repeat.
func IsValid(v Value) bool { return v.IsValid(lenient) }

// Depth is how deeply v nests, as far as it is valid.
func Depth(v Value) (deepest int) {
	_ = Scan(v, false, func(s *Scanner) (err error) {
		for ; err == nil; _, err = s.decoder.ReadToken() {
			deepest = max(deepest, s.decoder.StackDepth())
		}
		return err
	})
	return deepest
}
