package oauth

import (
	"net/http"
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
)

// challenge is what a Bearer WWW-Authenticate header says.
type challenge struct {
	Error       string   `json:"-"`
	Scopes      []string `json:"scopes,omitempty"`
	MetadataURL string   `json:"metadataUrl,omitempty"`
}

// challengePart matches a scheme's name, or a parameter's name with "=" and its quoted or bare value.
var challengePart = lazy.Regexp(`([^\s,=]+)(?:\s*(=)\s*(?:"((?:\\.|[^"\\])*)"?|([^\s,]*)))?`)

// parseChallenge reads the Bearer challenge among any others (RFC 9110 11.6.1).
func parseChallenge(header http.Header) (c challenge) {
	unescape := strings.NewReplacer(`\\`, `\`, `\`, "")
	isBearer := false
	for _, part := range challengePart().FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		name, isParameter, value := strings.ToLower(part[1]), part[2] != "", unescape.Replace(part[3])+part[4]
		switch {
		case !isParameter:
			isBearer = name == "bearer"
		case !isBearer:
		case name == "error":
			c.Error = value
		case name == "scope":
			c.Scopes = strings.Fields(value)
		case name == "resource_metadata":
			c.MetadataURL = value
		}
	}
	return c
}

// union joins lists of scopes in order, without repeats.
func union(lists ...[]string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(scope string) bool {
		repeat := seen[scope]
		seen[scope] = true
		return repeat
	})
}
