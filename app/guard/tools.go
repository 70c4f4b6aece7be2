package guard

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/gate"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

// A reader gives the call of a client's own tool the name and the arguments by which rules know it.
type reader func(payload) (name string, args rawjson.Object, err error)

// whole reads a path as the client would, since its working folder need not be its project.
func (p payload) whole(path string) string {
	path = paths.ExpandTilde(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.cwd(), path)
}

// paths reads an argument that has one path, or a list of them.
func (p payload) paths(key string) (all []string, err error) {
	for path := range rawjson.Strings(p.input.Get(key)) {
		all = append(all, p.whole(path))
	}
	if all == nil {
		return nil, missing(key)
	}
	return all, nil
}

func missing(key string) error { return fmt.Errorf("they have no text called %q", key) }

func shell(folderKey string) reader {
	return func(p payload) (string, rawjson.Object, error) {
		command := p.input.Get("command")
		if command.Kind() != '"' {
			return gate.ClientShell, nil, missing("command")
		}
		return gate.ClientShell, rawjson.Of("command", command, "cwd", p.whole(p.input.Text(folderKey))), nil
	}
}

func read(key string) reader {
	return func(p payload) (string, rawjson.Object, error) {
		all, err := p.paths(key)
		return gate.ClientRead, rawjson.Of("paths", all), err
	}
}

// search is a tool that looks through a folder, perhaps only in the files that fit a pattern.
func search(folderKey, patternKey string) reader {
	return func(p payload) (string, rawjson.Object, error) {
		path := p.whole(p.input.Text(folderKey))
		if pattern := p.input.Text(patternKey); pattern != "" {
			path = filepath.Join(path, pattern)
		}
		return gate.ClientRead, rawjson.Of("paths", []string{path}), nil
	}
}

// newTextKeys are where the clients' editors have the text that they put in.
var newTextKeys = []string{"content", "new_string", "newString", "new_source"}

func write(key string) reader {
	return func(p payload) (string, rawjson.Object, error) {
		all, err := p.paths(key)
		texts := p.input.Only(newTextKeys...)
		for _, edit := range p.input.Objects("edits") {
			texts = append(texts, edit.Only(newTextKeys...)...)
		}
		content := strings.Join(slices.Collect(rawjson.Strings(texts.Value())), "\n")
		return gate.ClientWrite, rawjson.Of("paths", all, "content", content), err
	}
}

// patchHeaders name the files of a patch in OpenAI's format.
var patchHeaders = []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}

// patch has the files that a patch names, and as its content the lines that it adds.
func patch(key string) reader {
	return func(p payload) (string, rawjson.Object, error) {
		var all []string
		var added strings.Builder
		for line := range strings.Lines(p.input.Text(key)) {
			if text, isAdded := strings.CutPrefix(line, "+"); isAdded {
				added.WriteString(text)
				continue
			}
			for _, header := range patchHeaders {
				if path, isHeader := strings.CutPrefix(strings.TrimSpace(line), header); isHeader {
					all = append(all, p.whole(strings.TrimSpace(path)))
				}
			}
		}
		if all == nil {
			return gate.ClientWrite, nil, errors.New("the patch names no file")
		}
		return gate.ClientWrite, rawjson.Of("paths", all, "content", added.String()), nil
	}
}

// fetch has the tool's address, or else those in its prompt. A search of the web has none.
func fetch(p payload) (string, rawjson.Object, error) {
	urls := []string{p.input.Text("url")}
	if urls[0] == "" {
		urls = regexp.MustCompile(`(?i)https?://\S+`).FindAllString(p.input.Text("prompt"), -1)
	}
	return gate.ClientFetch, rawjson.Of("urls", append([]string{}, urls...)), nil
}
