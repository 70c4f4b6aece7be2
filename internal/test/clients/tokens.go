package clients

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const countTokens = `const { countTokens } = require(process.argv[1]);
const texts = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map(text => countTokens(text, { disallowedSpecial: new Set() }))));`

// Tokens counts the input of each request with gpt-tokenizer (o200k_base), which is installed beside the clients.
func Tokens(ctx context.Context, programs string, requests []Request) (counts []int, err error) {
	var inputs []string
	for _, request := range requests {
		texts := slices.Clone(request.Texts)
		for _, name := range slices.Sorted(maps.Keys(request.Tools)) {
			texts = append(texts, request.Tools[name].Raw)
		}
		inputs = append(inputs, strings.Join(texts, "\n"))
	}
	cmd := exec.CommandContext(ctx, "node", "-e", countTokens, filepath.Join(programs, "..", "gpt-tokenizer"))
	cmd.Stdin = strings.NewReader(encode(inputs))
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("counting tokens: %w", err)
	}
	return counts, json.Unmarshal(output, &counts)
}
