package pins

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/internal/rawjson"
)

// Digest identifies what a definition says. Key order and white space do not count.
func Digest(definition rawjson.Object) string {
	sum := sha256.Sum256(canonical(definition))
	return hex.EncodeToString(sum[:16])
}

var pinnedFields = []string{
	"name", "title", "description", "inputSchema", "outputSchema", "annotations", "promptArguments",
}

func canonical(definition rawjson.Object) rawjson.Value {
	decoded, _ := rawjson.Decode(definition.Only(pinnedFields...).Value()) // valid since parsing
	return rawjson.Marshal(normalize(decoded, ""))
}

func normalize(value any, key string) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = normalize(member, name)
		}
	case []any:
		for i, item := range v {
			v[i] = normalize(item, key)
		}
		if key == "required" { // a set, which some servers list in any order
			slices.SortFunc(v, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	case string:
		if key == "description" || key == "title" {
			return strings.Join(strings.Fields(v), " ")
		}
	case float64:
		return max(-1e308, min(v, 1e308)) // JSON has no infinity
	}
	return value
}
