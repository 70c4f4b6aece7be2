package clients

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/redact"
)

const maxPastedSize = 1 << 20

// pastedLayouts are the forms in which a README may give its server.
var pastedLayouts = []string{
	"mcpServers", "mcp.servers", "servers", "mcp", "context_servers", "mcp_servers", "extensions", "@this",
}

// readPasted reads servers from a README's snippet for any client: a whole file,
// a few of its lines or one bare entry, with or without its code fence. A name,
// if given, is for the only server in it.
func (m *Manager) readPasted(snippet, name string) ([]*Server, error) {
	root, err := parsePasted(snippet)
	if err != nil {
		return nil, err
	}
	servers := pastedServers(root)
	switch {
	case len(servers) == 0:
		return nil, errors.New(`the snippet holds no server: paste the part with "command" or "url" in it`)
	case name != "" && len(servers) > 1:
		return nil, fmt.Errorf("the snippet holds %d servers, which cannot all be called %q: leave the name out",
			len(servers), name)
	case name == "" && slices.ContainsFunc(servers, func(s *Server) bool { return s.Name == "" }):
		return nil, errors.New("the snippet does not name its server: give it an id")
	}
	for _, s := range servers {
		s.Name = cmp.Or(name, s.Name)
		if isToolFunnel(serverlist.Entry{Name: s.Name, Value: s.entry}) {
			s.skip(errors.New("it is ToolFunnel itself"))
			continue
		}
		m.convert(&client{variables: pastedVariables}, s)
		if s.upstream != nil {
			s.upstream.MapText(func(field, key, text string) string {
				if redact.IsPlaceholder(text) {
					if field == "env" || field == "headers" {
						field += "." + key
					}
					s.note("Replace the placeholder in %s.", field)
				}
				return text
			})
			for _, secret := range variablesIn(s.upstream, "secret") {
				s.note("It needs a secret: `toolfunnel secrets set %s`.", secret)
			}
		}
	}
	return servers, nil
}

func parsePasted(snippet string) (gjson.Result, error) {
	if len(snippet) > maxPastedSize {
		return gjson.Result{}, errors.New("the snippet is larger than 1 MiB: paste only the server's entry")
	}
	snippet = strings.TrimPrefix(snippet, "\ufeff")
	if before, fenced, found := strings.Cut("\n"+snippet, "\n```"); found && !strings.Contains(before, "{") {
		_, fenced, _ = strings.Cut(fenced, "\n")
		snippet, _, _ = strings.Cut(fenced, "```")
	}
	// The first line that is no comment tells the syntax.
	var opening string
	for line := range strings.Lines(snippet) {
		opening = strings.TrimSpace(line)
		if opening != "" && opening[0] != '#' && !strings.HasPrefix(opening, "//") {
			break
		}
	}
	key, _, assigns := strings.Cut(opening, "=")
	syntax := serverlist.YAML
	switch {
	case strings.HasPrefix(opening, "{"), strings.HasPrefix(opening, "/*"):
		syntax = serverlist.JSON
	case strings.HasPrefix(opening, `"`):
		syntax = serverlist.JSON
		snippet = "{" + snippet + "\n}"
	case strings.HasPrefix(opening, "["), assigns && !strings.Contains(key, ":"):
		syntax = serverlist.TOML
	}
	root, err := serverlist.Read(syntax, []byte(snippet))
	if err != nil {
		return root, fmt.Errorf("the snippet cannot be read: %w", err)
	}
	return root, nil
}

func pastedServers(root gjson.Result) (servers []*Server) {
	isServer := func(entry gjson.Result) bool {
		command, _ := commandLine(entry)
		return command != "" || first(entry, urlKeys...).Str != ""
	}
	if isServer(root) {
		return []*Server{{Name: root.Get("name").Str, entry: root}}
	}
	for _, path := range pastedLayouts {
		for key, entry := range root.Get(path).ForEach {
			if isServer(entry) {
				servers = append(servers, &Server{Name: cmp.Or(key.Str, entry.Get("name").Str), entry: entry})
			}
		}
		if len(servers) > 0 {
			break
		}
	}
	return servers
}
