package catalog

import (
	"fmt"
	"strings"

	"toolfunnel/internal/rawjson"
)

const maxKeyDepth = 6

// keys are the property names of a schema. Many servers read keys without
// regard to case, so "Force" would get past a rule on "force" and still count.
type keys struct {
	properties map[string]*keys
	items      *keys
}

// keysOf is nil for a schema that names none.
func keysOf(schema rawjson.Object, depth int) *keys {
	if schema == nil || depth > maxKeyDepth {
		return nil
	}
	k := &keys{properties: map[string]*keys{}, items: keysOf(schema.Object("items"), depth+1)}
	for _, property := range schema.Object("properties") {
		k.properties[property.Name] = keysOf(rawjson.Members(property.Value), depth+1)
	}
	if len(k.properties) == 0 && k.items == nil {
		return nil
	}
	return k
}

// check refuses a key that differs from a declared one only in case.
func (k *keys) check(value rawjson.Value) error {
	if k == nil {
		return nil
	}
	if k.items != nil {
		for _, item := range rawjson.Items(value) {
			if err := k.items.check(item); err != nil {
				return err
			}
		}
	}
	for _, member := range rawjson.Members(value) {
		if nested, declared := k.properties[member.Name]; declared {
			if err := nested.check(member.Value); err != nil {
				return err
			}
			continue
		}
		for name := range k.properties {
			if strings.EqualFold(name, member.Name) {
				return fmt.Errorf("write %q, not %q", name, member.Name)
			}
		}
	}
	return nil
}
