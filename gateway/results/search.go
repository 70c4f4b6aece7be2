package results

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// search shows the surroundings of each match from offset on, ignoring case, with the offsets to read from.
func (h *held) search(needle string, offset, limit int) string {
	pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(needle))
	if err != nil {
		return "The search text is too long."
	}
	from := bytesOf(h.text, offset)
	var report strings.Builder
	counted := from
	for i, match := range pattern.FindAllStringIndex(h.text[from:], maxMatches+1) {
		start, end := from+match[0], from+match[1]
		offset += utf8.RuneCountInString(h.text[counted:start])
		counted = start
		around := strings.ToValidUTF8(h.text[max(0, start-matchContext):min(len(h.text), end+matchContext)], "")
		if i == maxMatches || i > 0 && report.Len()+len(around) > limit {
			fmt.Fprintf(&report, "There are more: search again with offset %d.", offset)
			break
		}
		fmt.Fprintf(&report, "offset %d: %s\n", offset, around)
	}
	if report.Len() == 0 {
		return fmt.Sprintf("No match for %.200q.", needle)
	}
	return report.String()
}
