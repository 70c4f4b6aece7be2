package redact

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"toolfunnel/internal/rawjson"
)

// Mark stands in a result where a secret stood. Unlike Mask, nothing else writes it.
const Mark = "[secret hidden by ToolFunnel]"

// HasMark reports whether a string within value holds Mark.
func HasMark(value rawjson.Value) bool {
	maySpell := bytes.Contains(value, []byte("ToolFunnel")) || mayEscapeLetters(value)
	return maySpell && holds(value, func(text string) bool { return strings.Contains(text, Mark) })
}

// mayEscapeLetters reports whether value may spell a letter or a digit as an escape, which no encoder does by itself.
func mayEscapeLetters(value rawjson.Value) bool { return bytes.Contains(value, []byte(`\u00`)) }

func holds(value rawjson.Value, test func(string) bool) bool {
	for text := range rawjson.Strings(value) {
		if test(text) {
			return true
		}
	}
	return false
}

// MarkShapes returns value with Mark in place of all that is shaped like a token or a private key.
func MarkShapes(value rawjson.Value) rawjson.Value { return markIn(value, Shapes) }

// MarkSpans returns text with Mark in place of each span.
func MarkSpans(text string, spans []Span) string {
	return Replace(text, spans, func(_, _ string) string { return Mark })
}

// markIn marks what find finds in the texts of a JSON value. Images and other blobs stay whole.
func markIn(value rawjson.Value, find func(string) []Span) rawjson.Value {
	if len(find(string(value))) == 0 && !bytes.Contains(value, []byte(`\/`)) { // most values need no decoding
		return value
	}
	return rawjson.MapStrings(value, func(key, text string) string {
		spans := find(text)
		if len(spans) == 0 || isBlob(key, text) && spans[0].End-spans[0].Start < len(text)-minPiece {
			return text
		}
		return MarkSpans(text, spans)
	})
}

func isBlob(key, text string) bool {
	return (key == "data" || key == "blob") && len(text)%4 == 0 && endOfRun(text, 0, isBase64) == len(text)
}

// Known hides the tokens that are known by their values. It only grows. The zero value has none.
type Known struct {
	adding sync.Mutex
	index  atomic.Pointer[index]
}

// KnownOf knows just the given values.
func KnownOf(values ...string) *Known {
	known := new(Known)
	known.Add(values...)
	return known
}

// Add takes values that have been found to be tokens, as by Tokens or Declared.
func (k *Known) Add(values ...string) {
	k.adding.Lock()
	defer k.adding.Unlock()
	var known []string
	if x := k.index.Load(); x != nil {
		known = x.values
	}
	all := slices.DeleteFunc(slices.Concat(known, values), func(value string) bool { return len(value) < minLength })
	slices.Sort(all)
	if all := slices.Compact(all); len(all) > len(known) {
		k.index.Store(newIndex(all))
	}
}

func (k *Known) isEmpty() bool { return k.index.Load() == nil }

// Find gives the places of the tokens in text, in any everyday spelling, and of any long piece of a random one.
func (k *Known) Find(text string) []Span {
	if k.isEmpty() {
		return nil
	}
	return k.index.Load().find(text)
}

// HideInText returns text with Mark in place of each token.
func (k *Known) HideInText(text string) string { return MarkSpans(text, k.Find(text)) }

// Hide is HideInText for each string of a JSON value.
func (k *Known) Hide(value rawjson.Value) rawjson.Value {
	if k.isEmpty() {
		return value
	}
	return markIn(value, k.Find)
}

// HideIn is Hide for the members of an object.
func (k *Known) HideIn(object rawjson.Object) rawjson.Object {
	if k.isEmpty() {
		return object
	}
	object = slices.Clone(object)
	for i, member := range object {
		object[i].Value = k.Hide(member.Value)
	}
	return object
}

// Texts is an error that has texts of its own, beside or within its message.
type Texts interface {
	error
	// MapTexts returns a copy in which each has been passed through change.
	MapTexts(change func(string) string) error
}

// HideInError returns err without the tokens. It is err itself if that holds none.
func (k *Known) HideInError(err error) error {
	if err == nil || k.isEmpty() {
		return err
	}
	isChanged := false
	hide := func(text string) string {
		hidden := k.HideInText(text)
		isChanged = isChanged || hidden != text
		return hidden
	}
	hidden := &hiddenError{message: hide(err.Error()), original: err}
	if within, has := errors.AsType[Texts](err); has {
		hidden.within = within.MapTexts(hide)
	}
	switch _, isOutermost := err.(Texts); { //nolint:errorlint // one that is wrapped has lost its place in the message
	case !isChanged:
		return err
	case isOutermost:
		return hidden.within
	}
	return hidden
}

// hiddenError is still of the kind of its original, but gives out none of its texts.
type hiddenError struct {
	message          string
	within, original error
}

func (e *hiddenError) Error() string        { return e.message }
func (e *hiddenError) Unwrap() error        { return e.within }
func (e *hiddenError) Is(target error) bool { return errors.Is(e.original, target) }

// IsIn reports whether a string within value holds a token, however it is escaped.
func (k *Known) IsIn(value rawjson.Value) bool {
	isFound := func(text string) bool { return len(k.Find(text)) > 0 }
	return !k.isEmpty() && (mayEscapeLetters(value) || isFound(string(value))) && holds(value, isFound)
}
