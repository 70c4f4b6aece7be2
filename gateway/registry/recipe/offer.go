// Package recipe turns what a publisher wrote, a server.json or a bundle's manifest, into
// questions for the user and then into an upstream's entry. It runs nothing and fetches nothing.
package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry/bundle"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/proc"
)

// The kinds of a Way.
const (
	NPM    = "npm"
	PyPI   = "pypi"
	OCI    = "oci"
	NuGet  = "nuget"
	Bundle = "bundle"
	Remote = "remote"
)

// The formats of an Input. Any other is text.
const (
	Boolean = "boolean"
	Number  = "number"
	Path    = "filepath"
)

// MissingRuntime is the problem of a way whose program is not on this computer.
const MissingRuntime problem.Code = "missing-runtime"

// Offer is one version of a server.
type Offer struct {
	Name, Version, Description string
	// Registry is the address of the one that lists it. Without one, nobody vouches for Name.
	Registry string
	// Status is as in package registry, and StatusMessage is why.
	Status, StatusMessage string
	Ways                  []*Way
}

// Way is one package or remote of an offer.
type Way struct {
	Key     string // its kind, with a number if the offer has several of that kind
	Kind    string
	Package string // its name without a version, or an address
	Inputs  []Input
	// Problem is why it cannot be installed.
	Problem error
	// Download is the address and hash of a bundle that is yet to be fetched. See WithBundle.
	Download, SHA256 string
	// Bundle is the file that must be unpacked to Folder, with Programs made executable.
	Bundle   *bundle.Bundle
	Folder   string
	Programs []string

	command        string
	launcher, args []slot // before and after the package
	spec           []string
	env, headers   []slot
	transport, url string
	notes          []string
}

// Input is a question for the user.
type Input struct {
	Key         string   `json:"key"`
	Title       string   `json:"title,omitzero"`
	Description string   `json:"description,omitzero"`
	Format      string   `json:"format,omitzero"`
	Required    bool     `json:"required,omitzero"`
	Secret      bool     `json:"secret,omitzero"`
	Repeated    bool     `json:"repeated,omitzero"` // its answer has a value on each line
	Default     string   `json:"default,omitzero"`
	Placeholder string   `json:"placeholder,omitzero"`
	Choices     []string `json:"choices,omitempty" page:"raw"`

	least, most     *float64
	isAuthorization bool // a whole Authorization header
	inURL           bool
}

// slot is an argument, a variable or a header.
type slot struct {
	name  string // of an argument, its flag if it has one
	value string // with {{KEY}} for each input
	// isSwitch lets the value true stand for the flag alone, and false for its absence.
	isSwitch bool
}

func mark(key string) string { return "{{" + key + "}}" }

func unusable(format string, args ...any) *problem.Error {
	return problem.InField("via", format, args...).
		WithCure("tell its publisher; or, if you trust it, add it by hand as its README says")
}

// Input returns the input with the given key, or nil.
func (w *Way) Input(key string) *Input {
	if at := slices.IndexFunc(w.Inputs, func(input Input) bool { return input.Key == key }); at >= 0 {
		return &w.Inputs[at]
	}
	return nil
}

// ask adds an input, under another key if its own is taken, and returns its mark.
func (w *Way) ask(input Input) string {
	if len(w.Inputs) == maxInputs {
		w.fail(unusable("it has more than the limit of %d inputs", maxInputs))
	}
	if !w.fits(input.Default) || w.Problem != nil {
		return ""
	}
	base := cmp.Or(onlyPlain(input.Key, "_.-", '_'), "value")
	input.Key = base
	for n := 2; w.Input(input.Key) != nil; n++ {
		other := w.Input(input.Key)
		if input.Description != "" && other.Description == input.Description && other.Format == input.Format &&
			other.Default == input.Default {
			other.Required = other.Required || input.Required
			other.Secret = other.Secret || input.Secret
			return mark(other.Key)
		}
		input.Key = fmt.Sprint(base, "-", n)
	}
	// A choice becomes the user's own answer, in which variables are allowed.
	input.Choices = slices.DeleteFunc(input.Choices, func(choice string) bool { return strings.Contains(choice, "${") })
	w.Inputs = append(w.Inputs, input)
	return mark(input.Key)
}

// onlyPlain replaces all but ASCII letters, digits and the given characters, and cuts the text short.
func onlyPlain(text, also string, filler rune) string {
	text = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(also, r) {
			return r
		}
		return filler
	}, text)
	return text[:min(len(text), 80)]
}

// normalName is what all spellings of a name share.
func normalName(name string) string { return strings.ToLower(onlyPlain(name, "", -1)) }

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func isFlag(word string) bool { return matches(`^--?[A-Za-z][\w-]*$`, word) }

// Publisher is the namespace of a name, without the parts that say nothing: "acme" for io.github.acme/x.
func Publisher(name string) string {
	namespace, _, found := strings.Cut(name, "/")
	if !found {
		return ""
	}
	if account, isAccount := strings.CutPrefix(namespace, "io.github."); isAccount {
		return account
	}
	_, domain, _ := strings.Cut(namespace, ".")
	return cmp.Or(domain, namespace)
}

// ShortName is a server's name without its namespace and the words that every server has, or else its publisher's.
func ShortName(name string) string {
	for _, text := range []string{name[strings.LastIndexByte(name, '/')+1:], Publisher(name)} {
		words := strings.FieldsFunc(strings.ToLower(onlyPlain(text, "", '-')), func(r rune) bool { return r == '-' })
		words = slices.DeleteFunc(words, func(word string) bool { return word == "mcp" || word == "server" })
		if short := strings.Join(words, "-"); short != "" {
			return short[:min(len(short), 40)]
		}
	}
	return "server"
}

func (o *Offer) add(w *Way) {
	w.Key = w.Kind
	for n := 2; slices.ContainsFunc(o.Ways, func(other *Way) bool { return other.Key == w.Key }); n++ {
		w.Key = fmt.Sprint(w.Kind, "-", n)
	}
	o.Ways = append(o.Ways, w)
}

// Best is the first way that can be used here: a package, whose version is pinned, before a remote.
func (o *Offer) Best() *Way {
	rank := func(w *Way) int {
		switch {
		case w.Problem != nil:
			return 3
		case w.Runtime() != nil:
			return 2
		case w.Download != "":
			return 1
		}
		return 0
	}
	return slices.MinFunc(o.Ways, func(a, b *Way) int { return rank(a) - rank(b) })
}

// Choose returns the way with the given key. Without one it returns the best, unless that would be a guess.
func (o *Offer) Choose(key string) (*Way, error) {
	var choices []string
	var reasons []error
	for _, w := range o.Ways {
		if w.Key == key {
			return w, w.Problem
		}
		if w.Problem != nil {
			reasons = append(reasons, fmt.Errorf("%s: %w", w.Key, w.Problem))
		} else {
			choices = append(choices, fmt.Sprintf("%s (%.200s)", w.Key, w.Package))
		}
	}
	best := o.Best()
	isOtherProduct := func(w *Way) bool {
		return w.Kind == Remote && w.Problem == nil && w.transport == best.transport && w.Package != best.Package
	}
	switch {
	case len(choices) == 0:
		return nil, problem.InField("via", "%s cannot be installed:\n%w", o.Name, errors.Join(reasons...))
	case key != "":
		return nil, unusable("%s is not offered as %q", o.Name, key).
			WithCure("give --via one of %s", strings.Join(choices, ", "))
	case best.Kind == Remote && slices.ContainsFunc(o.Ways, isOtherProduct):
		return nil, unusable("%s has several remotes, which may be different products", o.Name).
			WithCure("give --via one of\n  %s", strings.Join(choices, "\n  "))
	}
	return best, nil
}

// Successor returns the way that follows on from an installed one, or nil.
func (o *Offer) Successor(installed *home.Installed) *Way {
	sameKind := slices.DeleteFunc(slices.Clone(o.Ways), func(w *Way) bool { return w.Kind != installed.Via })
	if at := slices.IndexFunc(sameKind, func(w *Way) bool { return w.Package == installed.Package }); at >= 0 {
		return sameKind[at]
	}
	if len(sameKind) == 1 {
		return sameKind[0]
	}
	return nil
}

// Runtime says which program the way needs that this computer lacks, or returns nil.
func (w *Way) Runtime() error {
	if w.command == "" || strings.HasPrefix(w.command, home.OwnDir) || strings.Contains(w.command, "{{") ||
		isInstalled(w.command) {
		return nil
	}
	cure := "install it, and put it on your PATH"
	switch w.command {
	case "npx", "node":
		cure = "install Node.js, from https://nodejs.org"
	case "uvx", "uv":
		cure = "install uv, from https://docs.astral.sh/uv"
	case "python", "python3":
		cure = "install Python, from https://www.python.org"
	case "docker":
		cure = "install Docker, from https://docs.docker.com/get-docker"
	case "dnx":
		cure = "install the .NET 10 SDK, from https://dotnet.microsoft.com/download"
	}
	return problem.New(MissingRuntime, "it needs %.100s, which is not on this computer", w.command).WithCure("%s", cure)
}

func isInstalled(program string) bool {
	_, err := proc.Command{Program: program}.Locate()
	return err == nil
}
