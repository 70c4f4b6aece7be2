package pack

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/internal/redact"
)

// A line that holds this is its author's word that what looks like a secret there is none.
const notSecret = "not-a-secret"

// findSecrets refuses a pack with a secret in a script, a command or any other
// text. Code cannot be rewritten safely, so its author has to take it out.
func (p *packer) findSecrets() {
	known := p.knownSecrets()
	userHome, _ := os.UserHomeDir()
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		data := p.files[name].data
		if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
			data = bytes.ReplaceAll(data, []byte{0}, nil) // UTF-16, as PowerShell writes; secrets are ASCII
		}
		isOwnText := !vendored(name) && bytes.IndexByte(data, 0) < 0
		at := indexOfAny(data, known)
		if at < 0 && isOwnText {
			at = indexOfLikelySecret(data)
		}
		if at >= 0 {
			p.refuse("%s seems to hold a secret: read it from an environment variable instead, or, if it is none, "+
				"write %s on that line", where(name, data, at), notSecret)
		} else if isOwnText && userHome != filepath.Dir(userHome) {
			if at := indexOfAny(data, []string{p.home.Dir, userHome + string(filepath.Separator)}); at >= 0 {
				p.warn("%s names a path of this computer", where(name, data, at))
			}
		}
	}
	if text := []byte(p.Description + "\n" + p.Author); indexOfAny(text, known) >= 0 || indexOfLikelySecret(text) >= 0 {
		p.refuse("the description or author seems to hold a secret: take it out")
	}
}

// knownSecrets are those of the upstreams, of the keychain and of our environment.
func (p *packer) knownSecrets() []string {
	known := slices.Clone(p.values.literals)
	stored, _ := p.home.Secrets().List() // without a keychain there is nothing in it to leak
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(stored, p.values.keychain...)))) {
		if value, err := p.home.Secrets().Get(name); err == nil {
			known = append(known, value)
		}
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if redact.HintsAtSecret(name) && !filepath.IsAbs(value) && strings.ContainsAny(value, "0123456789") {
			known = append(known, value)
		}
	}
	return slices.DeleteFunc(known, redact.Trivial)
}

// indexOfAny also finds a value that is escaped.
func indexOfAny(data []byte, values []string) int {
	for _, value := range values {
		for _, form := range redact.Spellings(value) {
			for from := 0; ; {
				at := bytes.Index(data[from:], []byte(form))
				if at < 0 {
					break
				}
				from += at
				if !excused(data, from) {
					return from
				}
				from += len(restOfLine(data, from)) + 1
				from = min(from, len(data))
			}
		}
	}
	return -1
}

func indexOfLikelySecret(data []byte) int {
	for _, span := range redact.InCode(string(data)) {
		if !excused(data, span.Start) {
			return span.Start
		}
	}
	return -1
}

func restOfLine(data []byte, at int) []byte {
	rest, _, _ := bytes.Cut(data[at:], []byte("\n"))
	return rest
}

func excused(data []byte, at int) bool {
	return bytes.Contains(restOfLine(data, bytes.LastIndexByte(data[:at], '\n')+1), []byte(notSecret))
}

// where names a place by its line, or in a file that we laid out anew by its entry.
func where(name string, data []byte, at int) string {
	if !slices.Contains(rewritten, name) && strings.Contains(name, "/") {
		return fmt.Sprint(name, ":", bytes.Count(data[:at], []byte("\n"))+1)
	}
	entry := data[max(0, bytes.LastIndex(data[:at], []byte("\n    {"))):]
	if id := regexp.MustCompile(`\n {6}"id": (".*")`).FindSubmatch(entry); id != nil {
		return "the entry " + string(id[1]) + " of " + name
	}
	return name
}
