package oauth

import (
	"net/http"
	"slices"
	"strings"
)

// challenge is what a Bearer WWW-Authenticate header says.
type challenge struct {
	Error       string   `json:"-"`
	Scopes      []string `json:"scopes,omitempty"`
	MetadataURL string   `json:"metadataUrl,omitempty"`
}

// parseChallenge reads the Bearer challenge among any others (RFC 9110 11.6.1).
func parseChallenge(header http.Header) challenge {
	var c challenge
	bearer := false
	rest := strings.Join(header.Values("WWW-Authenticate"), ",")
	for {
		rest = strings.TrimLeft(rest, " \t,")
		if rest == "" {
			return c
		}
		var name, value string
		name, rest = cutAny(rest, " \t,=")
		after, isParam := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
		if !isParam {
			bearer = strings.EqualFold(name, "Bearer")
			continue
		}
		value, rest = cutValue(strings.TrimLeft(after, " \t"))
		if !bearer {
			continue
		}
		switch strings.ToLower(name) {
		case "error":
			c.Error = value
		case "scope":
			c.Scopes = strings.Fields(value)
		case "resource_metadata":
			c.MetadataURL = value
		}
	}
}

func cutAny(text, stops string) (before, rest string) {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

func cutValue(text string) (value, rest string) {
	if !strings.HasPrefix(text, `"`) {
		return cutAny(text, " \t,")
	}
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(unquoted), text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return string(unquoted), ""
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
