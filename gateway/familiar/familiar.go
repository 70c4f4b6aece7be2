// Package familiar remembers which tools are used in each project, so that a model need not search for them.
// It keeps names only. All of it is best effort: without it, a task starts with a search.
package familiar

import (
	"crypto/sha256"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

// Dir is where a home keeps the files.
const Dir = "cache/familiar"

// maxUses is the length at which a file loses its older half.
const maxUses = 1000

// Uses is one project's file. It has a line for each session in which a tool ran. Lines are
// only appended, so that gateways need no lock and a call waits for no disk.
type Uses struct{ path string }

// In returns the uses of a project. Each subject of a team's tokens has its own.
func In(h *home.Home, projectDir, subject string) Uses {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q", paths.Real(projectDir), subject))
	return Uses{h.Path(fmt.Sprintf("%s/%x.jsonl", Dir, key[:12]))}
}

// Add records that a session has run a tool.
func (u Uses) Add(tool string) {
	if jsonfile.MakeFolder(filepath.Dir(u.path)) != nil {
		return
	}
	file, err := os.OpenFile(u.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	jsonfile.GiveToFolderOwner(u.path)
	_, _ = file.WriteString(string(rawjson.Quote(tool)) + "\n")
}

// Ranked returns the tools, most used first. A tool moves up only when its count has
// doubled, so that the order seldom changes and clients' prompt caches hold.
func (u Uses) Ranked() (tools []string) {
	data, _ := os.ReadFile(u.path)
	lines := slices.Collect(strings.Lines(string(data)))
	if len(lines) > maxUses {
		lines = lines[len(lines)-maxUses/2:]
		_ = jsonfile.WriteAtomic(u.path, []byte(strings.Join(lines, "")))
	}
	counts := map[string]uint{}
	for _, line := range lines {
		var tool string
		if rawjson.Unmarshal([]byte(line), &tool) != nil {
			continue
		}
		counts[tool]++
		if counts[tool] == 1 {
			tools = append(tools, tool)
		}
	}
	slices.SortStableFunc(tools, func(a, b string) int { return bits.Len(counts[b]) - bits.Len(counts[a]) })
	return tools
}
