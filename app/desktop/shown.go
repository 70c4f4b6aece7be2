package desktop

import (
	"cmp"
	"fmt"
	"unicode/utf8"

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
	if rest := utf8.RuneCountInString(text) - maxShownChars; rest > 0 {
		return fmt.Sprintf("%.*s\n\n[The window shows only this start. Another %s follow.]", maxShownChars, text,
			visible.Count(rest, "character"))
	}
	return text
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
