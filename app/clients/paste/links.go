package paste

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/rawjson"
)

// An install link is known by what stands before its query.
var installLink = []string{
	`cursor://anysphere\.cursor-deeplink/mcp/install`, `https://(www\.)?cursor\.com(/[a-z-]+)?/install-mcp`,
	`vscode(-insiders)?:/*mcp/(install|by-name/[^\s?)"]+)`, `https://(insiders\.)?vscode\.dev/redirect(/mcp/install)?`,
	`vsweb\+mcp:/install`, `https://aka\.ms/vs/mcp-install`, `https://vs-open\.link/mcp-install`,
	`lmstudio://add_mcp`, `https://lmstudio\.ai/install-mcp`, `https://kiro\.dev/launch/mcp/add`,
	`https://block\.github\.io/goose/extension`, `goose://extension`,
}

// readLinks reads the first install link in text that holds a server. A README's other buttons install the same one.
func readLinks(text string) ([]Server, error) {
	const maxLinks = 20
	links := regexp.MustCompile(`(?:` + strings.Join(installLink, "|") + `)(\?(\{.*\}|[^\s"<>]*))?`)
	var failure error
	for _, link := range links.FindAllString(strings.ReplaceAll(text, "&amp;", "&"), maxLinks) {
		servers, err := readLink(withoutMarkdown(link))
		if len(servers) > 0 {
			return servers, nil
		}
		failure = cmp.Or(failure, err, error(invalid("the install link holds no server").WithCure("copy all of it")))
	}
	return nil, failure
}

// withoutMarkdown ends a link at a bracket that it has not opened.
func withoutMarkdown(link string) string {
	depth := 0
	for at, char := range link {
		switch char {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth < 0 {
			return link[:at]
		}
	}
	return strings.TrimRight(link, "'`.,")
}

func readLink(link string) ([]Server, error) {
	address, query, _ := strings.Cut(link, "?")
	if _, name, byName := strings.Cut(address, "mcp/by-name/"); byName {
		return nil, invalid("the link only names %s in a registry", name).WithCure("paste the server's entry or command")
	}
	if inner, redirects := strings.CutPrefix(query, "url="); redirects && strings.HasSuffix(address, "/redirect") {
		return readLink(unescape(strings.TrimSuffix(inner, "&quality=insiders")))
	}
	if whole := unescape(query); strings.HasPrefix(whole, "{") {
		return serversInLink("", whole)
	}
	fields := url.Values{}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		fields.Add(name, unescape(value))
	}
	name := strings.ReplaceAll(cmp.Or(fields.Get("id"), fields.Get("name")), "+", " ")
	if strings.HasSuffix(address, "extension") {
		return withOtherFields(gooseServer(name, fields), fields), nil
	}
	config := fields.Get("config")
	if !strings.HasPrefix(config, "{") {
		standard := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(unescape(config))
		decoded, err := base64.RawStdEncoding.DecodeString(standard)
		if err != nil {
			return nil, invalid("the install link is damaged").WithCure("copy all of it")
		}
		config = string(decoded)
	}
	servers, err := serversInLink(name, config)
	return withOtherFields(servers, fields), err
}

// withOtherFields puts a link's remaining parameters into its servers' entries, where each is read or named.
func withOtherFields(servers []Server, fields url.Values) []Server {
	read := []string{"", "id", "name", "config", "inputs", "quality", "description", "cmd", "url", "arg", "env", "header"}
	for i, s := range servers {
		members := rawjson.Members([]byte(s.Entry.Raw))
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if !slices.Contains(read, name) && !strings.HasPrefix(name, "utm_") && members.Get(name) == nil {
				members = members.With(name, rawjson.Quote(fields.Get(name)))
			}
		}
		servers[i].Entry = gjson.ParseBytes(members.Value())
	}
	return servers
}

// unescape leaves + alone, since links hold base64 and JSON with it unescaped.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func serversInLink(name, config string) ([]Server, error) {
	root, err := serverlist.Read(serverlist.JSON, []byte(config))
	if err != nil {
		return nil, invalid("the install link is damaged: %w", err).WithCure("copy all of it")
	}
	return serversIn(name, root, 0), nil
}

func gooseServer(name string, fields url.Values) []Server {
	e := entry{"description": fields.Get("description")}
	if start := cmp.Or(fields.Get("cmd"), fields.Get("url")); start != "" {
		e.start(slices.Concat([]string{start}, fields["arg"]))
	}
	// Each of these is a name and a description of its value, which Goose then asks for.
	for parameter, field := range map[string]string{"env": "env", "header": "headers"} {
		for _, pair := range fields[parameter] {
			variable, _, _ := strings.Cut(pair, "=")
			e.object(field)[variable] = "${input:" + variable + "}"
		}
	}
	return serversIn(name, gjson.ParseBytes(rawjson.Marshal(e)), 0)
}
