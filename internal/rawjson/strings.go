package rawjson

import "bytes"

// A Found is one string within a value.
type Found struct {
	Raw Value // still encoded
	// Key is the name of the member that holds it, through any arrays. For a name, it is that of its object.
	Key    string
	IsName bool

	end int
}

// EachString calls visit for every name and string in v, in order, and stops at its first error.
func EachString(v Value, visit func(Found) error) error {
	return Scan(v, false, func(s *Scanner) error { return s.eachString("", visit) })
}

func (s *Scanner) eachString(key string, visit func(Found) error) error {
	next := func(isName bool) (Value, error) {
		value, err := s.Value()
		if err == nil && value.Kind() == '"' {
			err = visit(Found{Raw: value, Key: key, IsName: isName, end: int(s.decoder.InputOffset())})
		}
		return value, err
	}
	switch s.Kind() {
	case '[':
		return s.within(']', func() error { return s.eachString(key, visit) })
	case '{':
		return s.within('}', func() error {
			name, err := next(true)
			if err != nil {
				return err
			}
			return s.eachString(Text(name), visit)
		})
	}
	_, err := next(false)
	return err
}

// MapStrings returns v with every name and string passed through change, which is also
// told the Key of a value. All else keeps its bytes.
func MapStrings(v Value, change func(key, text string) string) Value {
	var mapped bytes.Buffer
	copied := 0
	_ = EachString(v, func(found Found) error { // v is valid, since it has been parsed before
		text := Text(found.Raw)
		if found.IsName {
			found.Key = ""
		}
		if changed := change(found.Key, text); changed != text {
			mapped.Write(v[copied : found.end-len(found.Raw)])
			mapped.Write(Quote(changed))
			copied = found.end
		}
		return nil
	})
	if copied == 0 {
		return v
	}
	return append(mapped.Bytes(), v[copied:]...)
}

// RefuseNull returns a TypeError if one of the named members is null. Decoding
// takes null for the default, which is no safe guess for a field that guards something.
func RefuseNull(object Object, names ...string) error {
	for _, member := range object.Only(names...) {
		if member.Value.Kind() == 'n' {
			return &TypeError{Path: member.Name, Want: "given a value, or left out, and not null"}
		}
	}
	return nil
}
