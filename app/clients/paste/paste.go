// Package paste reads whatever a README offers for installing a server: a snippet of
// a client's settings, a command such as `claude mcp add`, or an install link. It runs nothing.
package paste

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/markdown"
	"toolfunnel/internal/problem"
)

// Limits of what is pasted.
const (
	maxBytes   = 1 << 20
	maxServers = 200
	maxBlocks  = 200
	maxDepth   = 6
)

// Server is an entry as some client would hold it.
type Server struct {
	Name  string // "" if the text gives none
	Entry gjson.Result
}

// Read returns the servers in text. Of several code blocks it takes the first that has any.
func Read(text string) ([]Server, error) {
	if len(text) > maxBytes {
		return nil, invalid("the snippet is larger than 1 MiB").WithCure("paste only the server's entry")
	}
	var failure error
	all := markdown.Blocks(strings.NewReplacer("\ufeff", "", "\u00a0", " ").Replace(text)) // as copied from a web page
	if len(all) > maxBlocks {
		return nil, invalid("the snippet has more than %d code blocks", maxBlocks).WithCure("paste only the server's")
	}
	for _, block := range all {
		servers, err := readBlock(block)
		switch {
		case len(servers) > maxServers:
			return nil, invalid("the snippet holds more than %d servers", maxServers).WithCure("paste fewer")
		case len(servers) > 0:
			return servers, nil
		}
		failure = cmp.Or(failure, err)
	}
	if failure != nil {
		return nil, failure
	}
	return nil, invalid("the snippet holds no server").
		WithCure(`paste the part with "command" or "url" in it, an "mcp add" line or an install link`)
}

func invalid(format string, args ...any) *problem.Error {
	return problem.New(problem.Invalid, format, args...).WithField("snippet")
}

func readBlock(text string) ([]Server, error) {
	opening := firstLine(text)
	if !strings.HasPrefix(opening, "{") && !strings.HasPrefix(opening, `"`) {
		if servers, err := readCommands(text); len(servers) > 0 || err != nil {
			return servers, err
		}
		if servers, err := readLinks(text); len(servers) > 0 || err != nil {
			return servers, err
		}
		if server, found := readBareLine(text); found {
			return []Server{server}, nil
		}
	}
	root, err := parseSettings(text, opening)
	if err != nil {
		return nil, invalid("the snippet cannot be read: %w", err)
	}
	return serversIn("", root, 0), nil
}

// firstLine is the first that is neither empty nor a comment.
func firstLine(text string) string {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.Trim(line, ".…,") != "" && line[0] != '#' && !strings.HasPrefix(line, "//") {
			return line
		}
	}
	return ""
}

func parseSettings(text, opening string) (gjson.Result, error) {
	// A README writes ... for the reader's other settings. The line stays, so that errors name the right one.
	text = regexp.MustCompile(`(?m)^[ \t]*(\.\.\.|…)[\w .]*,?[ \t]*\r?$`).ReplaceAllString(text, "")
	key, _, assigns := strings.Cut(opening, "=")
	isTable := regexp.MustCompile(`^\[\[?[\w"']`).MatchString(opening)
	syntax := serverlist.YAML
	switch {
	case strings.HasPrefix(opening, "{"), strings.HasPrefix(opening, "/*"), strings.HasPrefix(opening, "[") && !isTable:
		syntax = serverlist.JSON
	case strings.HasPrefix(opening, `"`):
		syntax = serverlist.JSON
		text = "{" + text + "\n}"
	case isTable, assigns && !strings.Contains(key, ":"):
		syntax = serverlist.TOML
	}
	return serverlist.Read(syntax, []byte(text))
}

// serversIn looks below value, which stands under name, for entries: whatever key a client keeps them under.
func serversIn(name string, value gjson.Result, depth int) (servers []Server) {
	if isEntry(value) {
		return []Server{{Name: cmp.Or(name, value.Get("name").Str, value.Get("id").Str), Entry: value}}
	}
	if depth == maxDepth || value.Type != gjson.JSON {
		return nil
	}
	for key, inner := range value.ForEach {
		switch {
		case slices.Contains([]string{"hooks", "statusLine", "inputs", "repository", "author"}, key.Str):
		case key.Str == "config":
			servers = append(servers, serversIn(cmp.Or(value.Get("name").Str, name), inner, depth+1)...)
		default:
			servers = append(servers, serversIn(key.Str, inner, depth+1)...)
		}
	}
	return servers
}

func isEntry(value gjson.Result) bool {
	paths := []string{
		"command", "command.0", "command.path", "cmd", "url", "httpUrl", "serverUrl", "uri",
		"transport.command", "transport.url",
	}
	return value.IsObject() && slices.ContainsFunc(paths, func(path string) bool { return value.Get(path).Str != "" })
}
