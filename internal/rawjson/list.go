package rawjson

import (
	"bytes"
	"math"
	"slices"
)

// A longer array is split only on demand, since its parts may take many times its own size.
const maxSplitEarly = 100

// list is an array, and the objects in it.
type list struct {
	whole   Value
	objects []Object
}

// list reads an array, and keeps up to limit of its objects. The result is never nil.
func (s *Scanner) list(limit int) (*list, error) {
	l := new(list)
	start := s.decoder.InputOffset()
	err := s.within(']', func() error {
		if s.Kind() != '{' || len(l.objects) == limit {
			_, err := s.Value()
			return err
		}
		object, err := s.Object()
		l.objects = append(l.objects, object)
		return err
	})
	end := s.decoder.InputOffset()
	l.whole = bytes.TrimLeft(s.data[start:end:end], ": \t\r\n")
	return l, err
}

// Objects splits an array and the objects in it, in one pass. It leaves out the items that are no objects.
func Objects(v Value) []Object {
	var l *list
	if v.Kind() != '[' {
		return nil
	}
	if Scan(v, false, func(s *Scanner) (err error) { l, err = s.list(math.MaxInt); return err }) != nil {
		return nil
	}
	return l.objects
}

// Objects returns those in the array called name.
func (o Object) Objects(name string) []Object {
	m := o.member(name)
	// Anyone may have set Value since. If nobody has, the two share their bytes, and compare at once.
	if m.list != nil && len(m.list.objects) < maxSplitEarly && bytes.Equal(m.list.whole, m.Value) {
		return slices.Clone(m.list.objects)
	}
	return Objects(m.Value)
}
