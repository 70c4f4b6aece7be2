package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// upstream is a server to attach to a gateway.
type upstream struct {
	id       string
	command  []string
	env      map[string]string
	url      string // instead of a command
	landmark string // a tool that, once a search finds it, shows that the server's tools are known
}

func payloadDefinition() tool {
	return tool{payloadTool, "Return so many bytes of text.", encode(object{
		"type":       "object",
		"properties": object{"bytes": object{"type": "integer"}, "note": object{"type": "string"}},
	})}
}

// fixture is an upstream that lists tools, after taking boot to start.
func (t *trial) fixture(id string, tools []tool, boot time.Duration) (upstream, error) {
	path := filepath.Join(t.folder, fmt.Sprintf("%s-%d.json", id, len(tools)))
	longest := slices.MaxFunc(tools, func(a, b tool) int { return cmp.Compare(len(a.Name), len(b.Name)) })
	return upstream{
		id:       id,
		command:  []string{t.self, fixtureCommand, "-boot", boot.String()},
		env:      map[string]string{toolsVariable: path},
		landmark: longest.Name,
	}, os.WriteFile(path, encode(object{"tools": tools}), 0o600)
}

// plainFixture is the upstream of the rows that only make calls.
func (t *trial) plainFixture() upstream {
	return upstream{id: generatedID(0), command: []string{t.self, fixtureCommand}, landmark: payloadTool}
}

func generatedID(n int) string { return fmt.Sprintf("server%03d", n) }

// generatedFixtures makes upstreams whose tools are as large as real ones, about 700 B each.
// Every run gets the same ones, and a longer list starts with the shorter.
func (t *trial) generatedFixtures(count, toolsEach int, boot time.Duration) ([]upstream, error) {
	prose := newProse()
	var all []upstream
	for n := range count {
		tools := []tool{payloadDefinition()}
		for len(tools) < toolsEach {
			properties := object{}
			for range 3 {
				properties[prose.words(2, "_")] = object{"type": "string", "description": prose.words(10, " ")}
			}
			tools = append(tools, tool{
				Name:        fmt.Sprintf("%s_%d", prose.words(3, "_"), len(tools)),
				Description: prose.words(10, " ") + ". " + prose.words(prose.random.IntN(50), " "),
				InputSchema: encode(object{"type": "object", "properties": properties}),
			})
		}
		u, err := t.fixture(generatedID(n), tools, boot)
		if err != nil {
			return nil, err
		}
		all = append(all, u)
	}
	return all, nil
}

// prose makes up words whose frequencies follow Zipf's law, as those of real text do.
type prose struct {
	random *rand.Rand
	rank   *rand.Zipf
}

func newProse() prose {
	random := rand.New(rand.NewPCG(1, 2))
	return prose{random, rand.NewZipf(random, 1.2, 5, 30_000)}
}

func (p prose) words(count int, separator string) string {
	const consonants, vowels = "bcdfghlmnprstvw", "aeiou"
	const syllables = len(consonants) * len(vowels)
	words := make([]string, count)
	for i := range words {
		for n := int(p.rank.Uint64())*7 + syllables; n > 0; n /= syllables {
			words[i] += string([]byte{consonants[n%len(consonants)], vowels[n%syllables/len(consonants)]})
		}
	}
	return strings.Join(words, separator)
}
