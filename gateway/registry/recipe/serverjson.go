package recipe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/lazy"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/visible"
)

// The limits of an entry.
const (
	MaxEntryBytes = 1 << 20
	maxWays       = 50
	maxInputs     = 200
	// A value is multiplied by the places that use it, so these keep a small entry from making a huge command.
	maxValueBytes = 4096
	maxUses       = 50
)

// field reads a member by its name, or by the snake_case that it had before the schema of 2025-09-16.
func field(object gjson.Result, name string) gjson.Result {
	if value := object.Get(name); value.Exists() {
		return value
	}
	var snake strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return object.Get(snake.String())
}

func parse(data []byte, what string) (gjson.Result, error) {
	if len(data) > MaxEntryBytes {
		return gjson.Result{}, problem.InField("from", "%s is larger than the limit of 1 MiB", what)
	}
	plain, err := jsonfile.Standard(slices.Clone(data))
	if err != nil {
		return gjson.Result{}, problem.InField("from", "%s cannot be read: %w", what, err)
	}
	return gjson.ParseBytes(plain), nil
}

// serverIn also takes an entry as a registry wraps it.
func serverIn(root gjson.Result) gjson.Result {
	if inner := root.Get("server"); inner.Get("name").Exists() {
		return inner
	}
	return root
}

// IsServerJSON tells a server.json from a client's settings.
func IsServerJSON(data []byte) bool {
	root, _ := parse(data, "") // what cannot be read has no members
	server := serverIn(root)
	return server.Get("name").Str != "" && (server.Get("packages").IsArray() || server.Get("remotes").IsArray())
}

// FromServerJSON reads an entry of a registry.
func FromServerJSON(data []byte) (*Offer, error) {
	root, err := parse(data, "the server.json")
	if err != nil {
		return nil, err
	}
	server := serverIn(root)
	offer := offerOf(server)
	packages, remotes := server.Get("packages").Array(), server.Get("remotes").Array()
	switch {
	case len(packages)+len(remotes) == 0:
		return nil, problem.InField("from", "%s lists no package and no remote", cmp.Or(offer.Name, "the server.json")).
			WithCure("see its README for how to start it")
	case len(packages)+len(remotes) > maxWays:
		return nil, problem.InField("from", "%s lists more than the limit of %d packages and remotes", offer.Name, maxWays)
	}
	for _, entry := range packages {
		offer.add(readPackage(entry, offer.Version))
	}
	for _, entry := range remotes {
		offer.add(readRemote(entry))
	}
	return offer, nil
}

// offerOf reads what a server.json and a manifest have in common.
func offerOf(root gjson.Result) *Offer {
	return &Offer{
		Name: line(root.Get("name").Str, 200), Version: line(root.Get("version").String(), 255),
		Description: line(root.Get("description").Str, 300),
	}
}

// line is a stranger's text on one line of bounded length.
func line(text string, limit int) string {
	return visible.Head(strings.Join(strings.Fields(text), " "), limit)
}

func inputOf(key string, declared gjson.Result) Input {
	input := Input{
		Key: key, Description: line(declared.Get("description").Str, 500), Format: declared.Get("format").Str,
		Required: isRequired(declared), Secret: field(declared, "isSecret").Bool(),
		Default: declared.Get("default").String(), Placeholder: line(declared.Get("placeholder").String(), 200),
	}
	for _, choice := range declared.Get("choices").Array() {
		input.Choices = append(input.Choices, choice.String())
	}
	input.guessSecret()
	return input
}

// guessSecret is for the publishers that do not mark their passwords.
func (i *Input) guessSecret() {
	isText := !slices.Contains([]string{Boolean, Number, Path}, i.Format) && i.Choices == nil
	i.Secret = i.Secret || isText && i.Default == "" && redact.NamesSecret(i.Key)
}

func isRequired(declared gjson.Result) bool {
	return field(declared, "isRequired").Bool() || declared.Get("required").Bool()
}

var braces = lazy.Regexp(`\$?\{\{?[\w.-]+\}\}?`)

// valueOf gives the value of a variable, header or argument, and asks for what it leaves open.
// With undeclared, braces that name no variable are asked for too.
func (w *Way) valueOf(key string, holder gjson.Result, template string, undeclared bool) string {
	if template == "" {
		input := inputOf(key, holder)
		input.Repeated = field(holder, "isRepeated").Bool()
		return w.ask(input)
	}
	if !w.fits(template) {
		return ""
	}
	own := inputOf(key, holder)
	variables := holder.Get("variables").Map()
	marks := map[string]string{}
	value := braces().ReplaceAllStringFunc(template, func(found string) string {
		name := strings.Trim(found, "${}")
		declared, isDeclared := variables[name]
		switch {
		case !isDeclared && !undeclared && !own.Secret, !w.fits(declared.Get("value").String()):
			return found
		case declared.Get("value").String() != "":
			return declared.Get("value").String()
		case marks[name] != "":
			return marks[name]
		}
		input := inputOf(name, declared)
		if found == template && key != "" {
			input.Key = key
		}
		input.Description = cmp.Or(input.Description, own.Description)
		input.Required = input.Required || own.Required || !isDeclared && key == ""
		input.Secret = input.Secret || own.Secret && (!isDeclared || found == template)
		input.Repeated = field(holder, "isRepeated").Bool() && len(marks) == 0
		marks[name] = w.ask(input)
		return marks[name]
	})
	w.fits(value)
	return value
}

// fits fails the way if a value is past the limits.
func (w *Way) fits(value string) bool {
	fits := len(value) <= maxValueBytes && strings.Count(value, "\n") < maxUses &&
		len(braces().FindAllStringIndex(value, maxUses+1)) <= maxUses
	if !fits {
		w.fail(unusable("one of its values passes the limit of %d bytes, or of %d lines or variables",
			maxValueBytes, maxUses))
	}
	return fits
}

// pairs reads variables or headers.
func (w *Way) pairs(list gjson.Result, undeclared bool) (slots []slot) {
	for _, holder := range w.bounded(list) {
		if name := holder.Get("name").Str; name != "" {
			slots = append(slots, slot{name: name, value: w.valueOf(name, holder, holder.Get("value").String(), undeclared)})
		}
	}
	return slots
}

func (w *Way) bounded(list gjson.Result) []gjson.Result {
	items := list.Array()
	if len(items) > maxInputs {
		w.fail(unusable("it has more than the limit of %d arguments, variables or headers", maxInputs))
		return nil
	}
	return items
}

func (w *Way) fail(err error) { w.Problem = cmp.Or(w.Problem, err) }

func readRemote(entry gjson.Result) *Way {
	address := entry.Get("url").Str
	w := &Way{Kind: Remote, Package: line(address, 2000)}
	switch kind := cmp.Or(entry.Get("type").Str, field(entry, "transportType").Str); kind {
	case "streamable-http", "streamable", "http":
		w.transport = home.HTTP
	case "sse":
		w.transport = home.SSE
	default:
		w.fail(unusable("its transport %.40q is unknown", kind))
	}
	if !matches(`^(https?://[^\s/]|\{[\w.-]+\})\S*$`, address) {
		w.fail(unusable("%.200q is not an http:// or https:// address", address))
		return w
	}
	w.url = w.valueOf("", entry, address, true)
	host := regexp.MustCompile(`^(\w+://)?[^/?]*`).FindString(w.url)
	for i, input := range w.Inputs {
		w.Inputs[i].inURL = !strings.HasPrefix(w.url, mark(input.Key))
		w.Inputs[i].Required = input.Required || strings.Contains(host, mark(input.Key))
	}
	w.headers = w.pairs(entry.Get("headers"), true)
	for _, header := range w.headers {
		if input := w.only(header.value); input != nil && strings.EqualFold(header.name, "Authorization") {
			input.isAuthorization = true
		}
	}
	return w
}

// only returns the input that is all of a value, or nil.
func (w *Way) only(value string) *Input {
	key := strings.Trim(value, "{}")
	if value != mark(key) {
		return nil
	}
	return w.Input(key)
}
