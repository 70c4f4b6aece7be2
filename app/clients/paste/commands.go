package paste

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/shell"
)

// An option of `mcp add`. Clients share one table: none gives another's option a different meaning.
type option struct {
	field string // of the entry; "" for what does not concern the server
	takes argument
}

type argument int

const (
	nothing argument = iota
	word
	pairs // NAME=VALUE or NAME: VALUE, and any that follow
	list  // with commas
	number
	wordList // with commas, of which \, is text, or as JSON
)

var options = map[string]option{
	"-s": {"", word}, "--scope": {"", word}, "--workspace": {}, "--global": {}, "--web": {},

	// An import names these as fields that it has left out.
	"--trust": {"--trust", nothing}, "-c": {"-c", word}, "--auth": {"--auth", word}, "--enable": {"--enable", word},
	"--disable": {"--disable", word}, "--oauth-client-registration": {"--oauth-client-registration", word},

	"-t": {"type", word}, "--transport": {"type", word}, "--type": {"type", word}, "--url": {"url", word},
	"-e": {"env", pairs}, "--env": {"env", pairs}, "-H": {"headers", pairs}, "--header": {"headers", pairs},
	"--bearer-token-env-var": {"bearer_token_env_var", word},
	"--timeout":              {"timeoutMs", number},
	"--description":          {"description", word},
	"--include-tools":        {"includeTools", list}, "--tools": {"includeTools", list},
	"--exclude-tools": {"excludeTools", list},

	"--client-id": {"oauth.clientId", word}, "--oauth-client-id": {"oauth.clientId", word},
	"--oauth-client-secret": {"oauth.clientSecret", word}, "--callback-port": {"oauth.callbackPort", number},
	"--client-secret":  {"oauth.clientSecret", nothing},
	"--oauth-resource": {"oauth.resource", word},
}

// namingOptions are for a client that takes the name and the command as options. Elsewhere they are the server's.
var namingOptions = map[string]option{
	"--name": {"name", word}, "--command": {"command", word}, "--args": {"args", wordList}, "--agent": {"", word},
	"--force": {}, "--disabled": {"disabled", nothing},
}

// readCommands reads each `CLIENT mcp add`, `mcp add-json` and `code --add-mcp` among the lines of text.
func readCommands(text string) (servers []Server, err error) {
	start := regexp.MustCompile(`([\w.-]+)[ \t]+(mcp[ \t]+add(-json)?|--add-mcp)[ \t=]`)
	for len(servers) <= maxServers {
		match := start.FindStringSubmatchIndex(text)
		if match == nil {
			break
		}
		program := text[match[2]:match[3]]
		takesJSON := match[6] >= 0 || text[match[4]] == '-'
		rest := text[match[1]:]
		if match[0] > 0 && text[match[0]-1] == '`' { // inline code
			rest, _, _ = strings.Cut(rest, "`")
		}
		words, end, err := commandWords(rest)
		if err != nil {
			return nil, err
		}
		text = text[match[1]+end:]
		var found []Server
		if takesJSON {
			found, err = readJSONArguments(words)
		} else {
			found, err = readAdd(program, words)
		}
		if err != nil {
			return nil, err
		}
		servers = append(servers, found...)
	}
	return servers, nil
}

// commandWords reads up to the end of one command, which is at end.
func commandWords(text string) (texts []string, end int, err error) {
	const longest = 32 << 10
	// PowerShell and cmd.exe continue a line with marks of their own.
	line := regexp.MustCompile(" [`^]\r?\n").ReplaceAllStringFunc(text[:min(len(text), longest)],
		func(found string) string {
			return ` \` + found[2:]
		})
	words, err := shell.ScanTyped(line)
	for _, w := range words {
		if w.Operator && w.Text == "&" && w.Start == end {
			return nil, 0, invalid("a shell would end the command at its &").WithCure("put that address in quotes")
		}
		if w.Operator {
			return texts, w.Start, nil
		}
		texts = append(texts, w.In(line))
		end = w.End
	}
	if len(text) > longest {
		return nil, 0, invalid("the command is longer than 32 KiB").WithCure("paste the server's entry instead")
	}
	if err != nil {
		return nil, 0, invalid("the command cannot be read: %w", err)
	}
	return texts, end, nil
}

func readJSONArguments(words []string) (servers []Server, err error) {
	name := ""
	for i := 0; i < len(words); i++ {
		switch text := strings.TrimSpace(words[i]); {
		case strings.HasPrefix(text, "{"):
			root, err := serverlist.Read(serverlist.JSON, []byte(text))
			if err != nil { // quoted twice, for PowerShell
				root, _ = serverlist.Read(serverlist.JSON, []byte(strings.ReplaceAll(text, `\"`, `"`)))
			}
			if !root.IsObject() {
				return nil, invalid("the command's JSON cannot be read: %w", err)
			}
			servers = append(servers, serversIn(name, root, 0)...)
		case options[text].takes != nothing:
			i++
		case !strings.HasPrefix(text, "-"):
			name = text
		}
	}
	return servers, nil
}

// entry is a server in the making.
type entry map[string]any

func (e entry) server(name string) Server {
	return Server{Name: name, Entry: gjson.ParseBytes(rawjson.Marshal(e))}
}

func (e entry) object(name string) entry {
	if _, present := e[name]; !present {
		e[name] = entry{}
	}
	return e[name].(entry)
}

// start makes the entry run a command, or dial an address.
func (e entry) start(words []string) {
	if len(words) == 1 && isAddress(words[0]) {
		e["url"] = words[0]
		return
	}
	e["command"] = words[0]
	e["args"] = words[1:]
}

func isAddress(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// readAdd reads the words after `mcp add`: options, a name, and an address or a command.
func readAdd(program string, words []string) ([]Server, error) {
	e := entry{}
	var plain []string
	dashes := slices.Contains(words, "--")
	for len(words) > 0 {
		flag, attached, isAttached := strings.Cut(words[0], "=")
		o, known := options[flag]
		if naming, isNaming := namingOptions[flag]; isNaming && len(plain) == 0 {
			o = naming
			known = true
		}
		// After the command's first word only some clients go on taking options.
		inCommand := len(plain) > 1 && !isAddress(plain[1])
		isServers := inCommand && (!known || program == "codex" || slices.Contains(plain[1:], "docker") || flag == "-c")
		switch {
		case words[0] == "--":
			plain = append(plain, words[1:]...)
			words = nil
		case !strings.HasPrefix(flag, "-") || isServers && (!dashes || !known):
			plain = append(plain, words[0])
			words = words[1:]
		case !known:
			return nil, invalid("%s mcp add has the option %s, which ToolFunnel does not know", program, flag).
				WithCure("leave it out, or put -- before the server's own command")
		default:
			words = words[1:]
			if isAttached {
				words = slices.Insert(slices.Clone(words), 0, attached)
			}
			if o.field == "env" && len(words) > 0 && (program == "kiro-cli" || program == "q") { // as A=1,B=2
				words = slices.Concat(strings.Split(words[0], ","), words[1:])
			}
			var err error
			words, err = e.take(flag, o, words)
			if err != nil {
				return nil, err
			}
		}
	}
	switch name, isNamed := e["name"].(string); {
	case isNamed && len(plain) == 0 && (e["command"] != nil || e["url"] != nil):
		return []Server{e.server(name)}, nil
	case len(plain) > 1:
		e.start(plain[1:])
	case len(plain) == 0 || e["url"] == nil:
		return nil, invalid("%s mcp add lacks a name, and then a command or an address", program)
	}
	return []Server{e.server(plain[0])}, nil
}

// take reads an option's value from the front of words, and returns the rest.
func (e entry) take(flag string, o option, words []string) ([]string, error) {
	var value any = true
	if flag == "--client-secret" { // the client would ask for it
		value = "${secret:client_secret}"
	}
	if o.takes != nothing {
		if len(words) == 0 {
			return nil, invalid("the option %s lacks its value", flag)
		}
		value = words[0]
	}
	switch o.takes {
	case pairs:
		return e.takePairs(flag, o.field, words)
	case list:
		before, _ := e[o.field].([]string)
		value = slices.Concat(before, strings.Split(strings.ReplaceAll(words[0], " ", ""), ","))
	case wordList:
		before, _ := e[o.field].([]string)
		items := strings.Split(strings.ReplaceAll(words[0], `\,`, "\x00"), ",")
		for i := range items {
			items[i] = strings.ReplaceAll(items[i], "\x00", ",")
		}
		if rawjson.IsValid([]byte(words[0])) && strings.HasPrefix(words[0], "[") {
			items = slices.Collect(rawjson.Strings([]byte(words[0])))
		}
		value = slices.Concat(before, items)
	case number:
		count, err := strconv.ParseUint(words[0], 10, 32)
		if err != nil {
			return nil, invalid("the option %s needs a number", flag)
		}
		value = count
	}
	if parent, field, nested := strings.Cut(o.field, "."); nested {
		e.object(parent)[field] = value
	} else if o.field != "" {
		e[o.field] = value
	}
	if o.takes == nothing {
		return words, nil
	}
	return words[1:], nil
}

func (e entry) takePairs(flag, field string, words []string) ([]string, error) {
	pair := regexp.MustCompile(`(?s)^(\w[\w.-]*)\s*[=:]\s*(.*)$`)
	for i, text := range words {
		parts := pair.FindStringSubmatch(text)
		if parts == nil && i == 0 { // the text itself may be a secret
			return nil, invalid("the option %s needs a name and a value, as in NAME=VALUE", flag)
		}
		if parts == nil || isAddress(text) || i > 0 && field == "env" && !strings.HasPrefix(text, parts[1]+"=") {
			return words[i:], nil
		}
		e.object(field)[parts[1]] = parts[2]
	}
	return nil, nil
}

// These programs fetch a server and start it.
var launchers = []string{"npx", "bunx", "pnpx", "uvx", "dnx", "docker", "podman"}

// readBareLine reads a server's own command, or its address.
func readBareLine(text string) (Server, bool) {
	words, err := shell.Split(strings.TrimPrefix(strings.TrimSpace(text), "$ "))
	e := entry{}
	for len(words) > 0 && regexp.MustCompile(`^[A-Z_][A-Z0-9_]*=`).MatchString(words[0]) {
		name, value, _ := strings.Cut(words[0], "=")
		e.object("env")[name] = value
		words = words[1:]
	}
	isCommand := len(words) > 1 && slices.Contains(launchers, words[0])
	if err != nil || !isCommand && (len(words) != 1 || !isAddress(words[0])) {
		return Server{}, false
	}
	e.start(words)
	return e.server(guessName(words)), true
}

// guessName takes the first word of a package's or host's name that says something, or "".
func guessName(words []string) string {
	source := ""
	if address, err := url.Parse(words[0]); err == nil && address.Host != "" {
		source = strings.ReplaceAll(strings.TrimSuffix(address.Hostname(), path.Ext(address.Hostname())), ".", "/")
	}
	for i := 1; i < len(words) && source == ""; i++ {
		takesValue := slices.Contains([]string{"-e", "--env", "-v", "-p", "--name", "--from", "--mount"}, words[i-1])
		if !strings.HasPrefix(words[i], "-") && words[i] != "run" && !takesValue {
			source = regexp.MustCompile(`(.)[@:=].*`).ReplaceAllString(words[i], "$1")
		}
	}
	for _, part := range slices.Backward(strings.Split(source, "/")) {
		telling := slices.DeleteFunc(strings.Split(strings.TrimPrefix(part, "@"), "-"), func(piece string) bool {
			return slices.Contains([]string{"mcp", "server", "api", "www"}, piece)
		})
		if name := strings.Join(telling, "-"); strings.Trim(name, "0123456789") != "" {
			return name
		}
	}
	return ""
}
