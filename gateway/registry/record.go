package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// The statuses of a version.
const (
	Active     = "active"
	Deprecated = "deprecated"
	Deleted    = "deleted" // often as spam or malware
)

// Server is what a search shows of a version. Every field is one short line.
type Server struct {
	Name        string `json:"name"` // namespace/name; the registry has checked that the namespace is the publisher's
	Version     string `json:"version"`
	Status      string `json:"status"`
	Ways        string `json:"ways"` // the kinds, with commas between them
	Title       string `json:"title,omitzero"`
	Description string `json:"description"`
	Message     string `json:"statusMessage,omitzero"`
}

// Record is a version, with what is needed to install it.
type Record struct {
	Server
	entry    string // its packages and remotes, as an object on one line
	isLatest bool
}

// IsName reports whether text has the form of a server's name, which then is safe to put anywhere.
func IsName(text string) bool {
	namespace, rest, _ := strings.Cut(text, "/")
	return isPlain(namespace, "._-") && isPlain(rest, "._-") && len(text) <= 200 && text[0] != '-'
}

func isPlain(text, also string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(also, r)
	})
}

func short(text string, limit int) string { return visible.Line(visible.Head(text, limit)) }

func recordOf(item gjson.Result) (r Record, usable bool) {
	server := item.Get("server")
	official := item.Get(`_meta.io\.modelcontextprotocol\.registry/official`)
	r.Server = Server{
		Name: strings.Clone(server.Get("name").Str), Version: short(server.Get("version").Str, 255), Status: Active,
		Title: short(server.Get("title").Str, 100), Description: short(server.Get("description").Str, 300),
		Message: short(official.Get("statusMessage").Str, 300),
	}
	for _, status := range []string{Deprecated, Deleted} {
		if official.Get("status").Str == status {
			r.Status = status
		}
	}
	r.isLatest = official.Get("isLatest").Type != gjson.False
	packages, remotes := server.Get("packages"), server.Get("remotes")
	var kinds []string
	for _, entry := range packages.Array() {
		if kind := recipe.KindOf(entry); !slices.Contains(kinds, kind) && len(kinds) < 8 {
			kinds = append(kinds, kind)
		}
	}
	if remotes.Get("0").Exists() {
		kinds = append(kinds, recipe.Remote)
	}
	r.Ways = strings.Join(kinds, ",")
	r.entry = string(rawjson.Compact(rawjson.Value(
		`{"packages":` + cmp.Or(packages.Raw, "[]") + `,"remotes":` + cmp.Or(remotes.Raw, "[]") + `}`)))
	return r, IsName(r.Name) && r.Version != "" && len(r.entry) <= recipe.MaxEntryBytes
}

// Offer reads a record of this registry for installing.
func (r Registry) Offer(record *Record) (*recipe.Offer, error) {
	entry := append(rawjson.Of("name", record.Name, "version", record.Version, "description", record.Description),
		rawjson.Members(rawjson.Value(record.entry))...)
	offer, err := recipe.FromServerJSON(entry.Value())
	if err != nil {
		return nil, err
	}
	offer.Registry = r.URL
	offer.Status = record.Status
	offer.StatusMessage = record.Message
	return offer, nil
}
