package redact

import (
	"bytes"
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
	return maySpell(value, "ToolFunnel") && holds(value, func(text string) bool { return strings.Contains(text, Mark) })
}

// maySpell reports whether core stands in value, or it has escapes that could spell core.
func maySpell(value rawjson.Value, core string) bool {
	return bytes.Contains(value, []byte(core)) || bytes.Contains(value, []byte(`\u00`))
}

func holds(value rawjson.Value, test func(string) bool) bool {
	for text := range rawjson.Strings(value) {
		if test(text) {
			return true
		}
	}
	return false
}

// MarkShapes returns value with Mark in place of all that is shaped like a token or a private key.
func MarkShapes(value rawjson.Value) rawjson.Value {
	return rawjson.MapStrings(value, func(_, text string) string { return MarkSpans(text, Shapes(text)) })
}

// MarkSpans returns text with Mark in place of each span.
func MarkSpans(text string, spans []Span) string {
	return Replace(text, spans, func(_, _ string) string { return Mark })
}

// Known is secrets that are known by their exact values. It only grows. The zero value has none.
type Known struct {
	adding  sync.Mutex
	secrets atomic.Pointer[[]secret] // longest first, so that one which holds another is hidden whole
}

type secret struct {
	spellings []string
	core      string // its longest run of letters and digits, which no encoder escapes
}

func (k *Known) all() []secret {
	if secrets := k.secrets.Load(); secrets != nil {
		return *secrets
	}
	return nil
}

// IsEmpty reports whether there is nothing to hide.
func (k *Known) IsEmpty() bool { return len(k.all()) == 0 }

// Add leaves out the values that are Trivial.
func (k *Known) Add(values ...string) {
	k.adding.Lock()
	defer k.adding.Unlock()
	secrets := slices.Clip(k.all()) // so that adding copies it
	for _, value := range values {
		value = strings.TrimSpace(value)
		isKnown := slices.ContainsFunc(secrets, func(s secret) bool { return s.spellings[0] == value })
		if isKnown || Trivial(value) {
			continue
		}
		spellings := append(Spellings(value), strings.ReplaceAll(value, "/", `\/`))
		runs := strings.FieldsFunc(value, func(char rune) bool {
			return !strings.ContainsRune(lowerCase+upperCase+digits, char)
		})
		secrets = append(secrets, secret{slices.Compact(spellings), LongestFirst(append(runs, ""))[0]})
	}
	if len(secrets) == len(k.all()) {
		return
	}
	slices.SortStableFunc(secrets, func(a, b secret) int { return len(b.spellings[0]) - len(a.spellings[0]) })
	k.secrets.Store(&secrets)
}

// HideInText returns text with Mark in place of each secret.
func (k *Known) HideInText(text string) string { return hideAll(k.all(), text) }

func hideAll(secrets []secret, text string) string {
	for _, s := range secrets {
		for _, spelling := range s.spellings {
			text = strings.ReplaceAll(text, spelling, Mark)
		}
	}
	return text
}

// Hide is HideInText for each string of a JSON value.
func (k *Known) Hide(value rawjson.Value) rawjson.Value {
	var present []secret
	for _, s := range k.all() {
		if bytes.Contains(value, []byte(s.core)) {
			present = append(present, s)
		}
	}
	if present == nil {
		return value
	}
	return rawjson.MapStrings(value, func(_, text string) string { return hideAll(present, text) })
}

// HideIn is Hide for the members of an object.
func (k *Known) HideIn(object rawjson.Object) rawjson.Object {
	if k.IsEmpty() {
		return object
	}
	object = slices.Clone(object)
	for i, member := range object {
		object[i].Value = k.Hide(member.Value)
	}
	return object
}

// IsIn reports whether a string within value holds a secret, however it is escaped.
func (k *Known) IsIn(value rawjson.Value) bool {
	secrets := k.all()
	return slices.ContainsFunc(secrets, func(s secret) bool { return maySpell(value, s.core) }) &&
		holds(value, func(text string) bool { return hideAll(secrets, text) != text })
}
