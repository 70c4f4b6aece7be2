package desktop

import (
	"cmp"
	"fmt"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// maxShownChars bounds a result on its way to the page.
const maxShownChars = 200_000

func clientName(name string) string {
	return visible.Text(visible.Brief(cmp.Or(name, "Unnamed client"), 60))
}

// shownJSON lays text out if it is JSON.
func shownJSON(text string) string {
	if value := rawjson.Value(text); len(text) <= maxShownChars && rawjson.IsValid(value) {
		text = rawjson.Indent(value)
	}
	if chars := []rune(text); len(chars) > maxShownChars {
		return fmt.Sprintf("%s\n\n[The window shows only this start. Another %s follow.]", string(chars[:maxShownChars]),
			visible.Count(len(chars)-maxShownChars, "character"))
	}
	return text
}
