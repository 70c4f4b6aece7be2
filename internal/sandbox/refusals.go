package sandbox

import (
	"bytes"
	"os"
	"slices"
	"time"

	"toolfunnel/internal/rawjson"
)

// Kind is what sort of thing was refused.
type Kind string

// The kinds of Refusal.
const (
	Read    Kind = "read"    // a file or a folder
	Write   Kind = "write"   // likewise
	Connect Kind = "connect" // a host, with its port if it came to that
	Socket  Kind = "socket"  // a socket of another program, by its path
	Listen  Kind = "listen"  // an address at which other computers could have reached it
)

// Refusal is something that a sandbox has kept from its child. The child chooses the target, so it is mere text.
type Refusal struct {
	Time   time.Time `json:"time"`
	Kind   Kind      `json:"kind"`
	Target string    `json:"target"`
}

// Refusals reads a policy's report: each refusal since a moment once, the latest last.
func Refusals(report string, since time.Time) (refusals []Refusal) {
	data, _ := os.ReadFile(report) // without it, nothing has been refused
	seen := map[Refusal]bool{}
	for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
		var r Refusal
		if rawjson.Unmarshal(line, &r) != nil || r.Time.Before(since) {
			continue
		}
		if what := (Refusal{Kind: r.Kind, Target: r.Target}); !seen[what] {
			seen[what] = true
			refusals = append(refusals, r)
		}
	}
	slices.Reverse(refusals)
	return refusals
}
