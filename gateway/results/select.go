package results

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/rawjson"
)

// A path can copy its input many times over, so its form and the size of its work are limited.
const (
	maxBrackets  = 3
	maxCommas    = 24
	maxPathBytes = 1000
	maxWorkBytes = 512 << 20
)

// CheckPath refuses a path that could build an answer far larger than any input.
func CheckPath(path string) error {
	brackets := strings.Count(path, "[") + strings.Count(path, "{")
	if len(path) > maxPathBytes || brackets > maxBrackets || strings.Count(path, ",") > maxCommas ||
		strings.Count(path, "@dig")+strings.Count(path, "@group") > 1 ||
		strings.Contains(path, "@tostr") || strings.Contains(path, "@pretty") {
		return fmt.Errorf("select is too complex: use at most %d bytes, %d brackets, %d commas and one @dig or @group, "+
			"and no @tostr or @pretty", maxPathBytes, maxBrackets, maxCommas)
	}
	for _, parts := range longComparison().FindAllStringSubmatch(path, -1) {
		if isBare := parts[1] != ""; isBare && !strings.Contains(parts[0], `"`) {
			return errors.New("select can compare an integer of 16 or more digits only with a field, as in #(id==N)")
		}
	}
	return nil
}

// growth is the most that path could multiply the size of document by.
func growth(path, document string) float64 {
	factor := 1.0
	if brackets := strings.Count(path, "[") + strings.Count(path, "{"); brackets > 0 {
		for range brackets { // the commas multiply most when they are shared evenly
			factor *= 1 + float64(strings.Count(path, ","))/float64(brackets)
		}
	}
	// A literal or a new key is written once for each item, and an item can be two bytes long.
	if strings.Contains(path, "#") && strings.ContainsAny(path, "!{") {
		factor += float64(len(path)) / 2
	}
	if strings.Contains(path, "@dig") {
		factor *= float64(1 + rawjson.Depth(rawjson.View(document)))
	}
	if strings.Contains(path, "@group") { // writes each key once for each item
		longest := 0
		for text := range rawjson.Strings(rawjson.View(document)) {
			longest = max(longest, len(text))
		}
		factor *= 1 + float64(longest)/2
	}
	return factor
}

// longComparison finds a query's comparison with an integer that a double may not hold.
var longComparison = sync.OnceValue(func() *regexp.Regexp {
	gjson.AddModifier("compare", compare)
	return regexp.MustCompile(`(\(?)\s*(==|!=|<=|>=|<|>|=)\s*"?(-?\d{16,})"?\s*\)`)
})

// exactly makes such comparisons exact, since gjson makes them between doubles.
func exactly(path string) string {
	return longComparison().ReplaceAllStringFunc(path, func(match string) string {
		parts := longComparison().FindStringSubmatch(match)
		if parts[1] != "" { // gjson applies no path to an item that is a single value
			return match
		}
		return ".@compare:" + parts[3] + parts[2] + "0)"
	})
}

// compare gives -1, 0 or 1 as a value is below, at or above an integer.
func compare(json, integer string) string {
	value := gjson.Parse(json)
	text := value.Str
	if value.Type != gjson.String {
		text = value.Raw
	}
	a, isInteger := new(big.Int).SetString(text[:min(len(text), maxPathBytes+1)], 10)
	b, valid := new(big.Int).SetString(integer, 10)
	switch {
	case !value.Exists() || !valid:
		return ""
	case isInteger:
		return strconv.Itoa(a.Cmp(b))
	case value.Type == gjson.Number:
		return strconv.Itoa(big.NewFloat(value.Num).Cmp(new(big.Float).SetInt(b)))
	}
	return strconv.Itoa(strings.Compare(text, integer))
}

var errNotJSON = errors.New("select needs JSON, and this result is not")

// pick returns, as JSON, what path names in the first of documents that has it. A list
// of nothing is an answer, but may also come of a wrong name, so it comes with an error too.
// So does an answer that lacks one of several fields.
func pick(documents []string, path string) (part string, err error) {
	if len(documents) == 0 {
		return "", errNotJSON
	}
	exact := exactly(strings.TrimPrefix(path, "$.")) // JSONPath's habit
	for i, document := range documents {
		if growth(path, document)*float64(len(document)) > maxWorkBytes {
			return "", fmt.Errorf("select %q is too complex for a result of this size", path)
		}
		found := gjson.Get(document, exact).Raw
		if hasValues(found) {
			return found, absentFields(document, exact)
		}
		if i == 0 {
			part = found
		}
	}
	if part == "" {
		return "", fmt.Errorf("select %q matches nothing", path)
	}
	return part, fmt.Errorf("select %q found no values", path)
}

func hasValues(json string) bool { return strings.Trim(json, "[]{},") != "" }

// absentFields names those of a path's fields, as in {id,title}, that gjson has left out everywhere. It may be nil.
func absentFields(document, path string) error {
	before, fields := splitFields(path)
	absent := slices.DeleteFunc(fields, func(field string) bool {
		return hasValues(gjson.Get(document, before+"{"+field+"}").Raw)
	})
	if len(absent) == 0 {
		return nil
	}
	return fmt.Errorf("select found nothing for %s", strings.Join(absent, ", "))
}

// splitFields takes a path apart at its first list of fields.
func splitFields(path string) (before string, fields []string) {
	depth, start, inText := 0, 0, false
	for i := 0; i < len(path); i++ {
		switch c := path[i]; {
		case c == '\\':
			i++
		case c == '"' || inText:
			inText = inText != (c == '"')
		case c == '(' || c == '{' || c == '[':
			depth++
			if depth == 1 && c != '(' && (i == 0 || path[i-1] == '.' || path[i-1] == '|') {
				before = path[:i]
				start = i + 1
			}
		case c == ',' && depth == 1 && start > 0:
			fields = append(fields, path[start:i])
			start = i + 1
		case c == ')' || c == '}' || c == ']':
			depth--
			if depth == 0 && start > 0 {
				return before, append(fields, path[start:i])
			}
		}
	}
	return "", nil
}
