package rawjson

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func TestScanBulkAgreesWithScan(t *testing.T) {
	good := []string{"a", " ", "é", "\xff", "\x7f", "\xa2", ":", `\"`, `\\`, `\/`, `\n`, `\u00e9`, `\uD83D`, "1234567", strings.Repeat("x", longString)}
	bad := []string{`"`, `\`, `\x`, `\u12g4`, `\u12`, "\n", "\x00", "\x1f"}
	rapid.Check(t, func(t *rapid.T) {
		text := func() string {
			pieces := rapid.SliceOfN(rapid.SampledFrom(good), 0, 12).Draw(t, "pieces")
			if rapid.Bool().Draw(t, "long") {
				pieces = append([]string{good[len(good)-1]}, pieces...)
			}
			if rapid.IntRange(0, 9).Draw(t, "spoil") == 5 {
				pieces = append(pieces, rapid.SampledFrom(bad).Draw(t, "fault"), rapid.SampledFrom(good).Draw(t, "after"))
			}
			return `"` + strings.Join(pieces, "") + `"`
		}
		data := []byte(`{"a":` + text() + `,` + text() + ` : [` + text() + `,{"b":` + text() + `}],"c":1,"d":` + text() + `}`)

		var want, got Object
		unique := rapid.Bool().Draw(t, "unique")
		wantErr := Scan(data, unique, func(s *Scanner) (err error) { want, err = s.Object(); return err })
		gotErr := ScanBulk(data, unique, func(s *Scanner) (err error) { got, err = s.Object(); return err })
		if cause(gotErr) != cause(wantErr) || wantErr == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("they differ: %v against %v", gotErr, wantErr)
		}
	})
}

// cause is as much of an error as a client is told.
func cause(err error) string {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Sprint(syntax.Err, syntax.ByteOffset)
	}
	return fmt.Sprint(err)
}

func TestOnlyLongValuesAreEmptied(t *testing.T) {
	long := strings.Repeat(`é\"`, longString)
	if outline, _ := hollow([]byte(`{"a":"` + long + `","b":["short","` + long + `"]}`)); string(outline) != `{"a":"","b":["short",""]}` {
		t.Errorf("the outline is %.100s", outline)
	}
}
