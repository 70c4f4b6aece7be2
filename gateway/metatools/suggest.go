package metatools

import (
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry"
)

const (
	maxSuggestions = 3
	// maxSuggestionBytes leaves a name and version no room for a sentence.
	maxSuggestionBytes = 100
)

// suggest names servers in the copy of the registry that are called after what no tool here mentions.
// It gives no descriptions, since nobody has chosen to trust their authors, and names each server once in a session.
func (s *Server) suggest(c *catalog.Catalog, queries []string) (notes []string) {
	var words []string
	for _, query := range queries {
		words = append(words, c.Unmatched(query)...)
	}
	words = slices.DeleteFunc(words, func(word string) bool {
		_, asked := s.suggested.Load(word)
		isIts := func(u *home.Upstream) bool { return strings.Contains(strings.ToLower(u.ID), word) }
		return asked || slices.ContainsFunc(c.Servers.Upstreams, isIts) // which is then off, or has failed
	})
	if len(words) == 0 || c.Profile.Limits() { // a profile hides what may well be installed
		return nil
	}
	var found []string
	for _, server := range registry.Of(s.Gate.Home).Suggest(strings.Join(queries, " "), words, maxSuggestions) {
		if name := server.Name + "@" + server.Version; len(name) <= maxSuggestionBytes && !strings.Contains(name, " ") {
			found = append(found, name)
		}
	}
	if len(found) == 0 {
		return nil
	}
	for _, word := range words {
		s.suggested.Store(word, true)
	}
	how := "they can add it with `toolfunnel upstreams add --registry NAME`"
	if tool, err := c.Find("tf_mcp_add"); err == nil && tool.Enabled {
		how = "run tf_mcp_add with id and registry; they are asked to approve"
	}
	return []string{fmt.Sprintf("Not installed, in a registry where anyone can publish: %s. If the user wants one, %s.",
		strings.Join(found, ", "), how)}
}
