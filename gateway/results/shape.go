package results

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// The limits of a shape.
const (
	maxShapeBytes = 1500
	maxShapeDepth = 6
	maxShapeKeys  = 60
	sampledItems  = 30
	sampleChars   = 32
)

// shapeOf sketches JSON in few words: every key, a sample of each value, and the length of each list.
func shapeOf(document string) string {
	root := []gjson.Result{gjson.Parse(document)}
	shape := sketch(root, 1)
	for depth := 2; depth <= maxShapeDepth; depth++ {
		deeper := sketch(root, depth)
		if len(deeper) > maxShapeBytes || deeper == shape {
			break
		}
		shape = deeper
	}
	return shape
}

// sketch describes the values that stand in the same place of several items by the first that says something.
func sketch(values []gjson.Result, depth int) string {
	at := slices.IndexFunc(values, func(v gjson.Result) bool { return v.Type != gjson.Null && v.Raw != "[]" })
	switch value := values[max(at, 0)]; {
	case value.IsArray():
		return sketchList(value, values, depth)
	case value.IsObject():
		return sketchObject(values, depth)
	case value.Type == gjson.String:
		return sample(value.Str)
	default:
		return fmt.Sprintf("%.*s", sampleChars, value.Raw)
	}
}

func sample(text string) string { return string(rawjson.Quote(visible.Brief(text, sampleChars))) }

func sketchList(first gjson.Result, values []gjson.Result, depth int) string {
	var items []gjson.Result
	for _, value := range values {
		if value.IsArray() {
			value.ForEach(func(_, item gjson.Result) bool {
				items = append(items, item)
				return len(items) < sampledItems
			})
		}
	}
	switch {
	case len(items) == 0:
		return "[]"
	case depth == 0:
		return "[…]"
	case items[0].IsArray():
		depth--
	}
	return fmt.Sprintf("[%d × %s]", first.Get("#").Int(), sketch(items, depth))
}

func sketchObject(values []gjson.Result, depth int) string {
	if depth == 0 {
		return "{…}"
	}
	var keys []string
	fields := map[string][]gjson.Result{}
	for _, value := range values {
		if value.IsObject() {
			value.ForEach(func(key, field gjson.Result) bool {
				if fields[key.Str] == nil {
					keys = append(keys, key.Str)
				}
				fields[key.Str] = append(fields[key.Str], field)
				return len(keys) <= maxShapeKeys
			})
		}
	}
	var parts []string
	size := 0
	for i, key := range keys {
		if i == maxShapeKeys || size > maxShapeBytes {
			parts = append(parts, "…")
			break
		}
		parts = append(parts, sample(key)+": "+sketch(fields[key], depth-1))
		size += len(parts[i])
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
