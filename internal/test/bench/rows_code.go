package main

import (
	"fmt"
	"slices"
	"time"
)

// program times toolfunnel_run_code, once it has seen it give the right answer.
func (t *trial) program(source, want string, limit time.Duration) ([]line, error) {
	_, c, err := t.open(ours, setup{upstreams: []upstream{t.plainFixture()}})
	if err != nil {
		return nil, err
	}
	call := newCall("toolfunnel_run_code", object{"code": source})
	got, err := texts(c, call)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(got, []string{want}) {
		return nil, fmt.Errorf("the program gave %.300q", got)
	}
	measured := interleave(t.rounds, spaced(load(c, nil, call, 1)))
	return []line{{results: results{ours: measured[0]}, goal: atMost(limit.Seconds())}}, nil
}

func emptyProgram(t *trial) ([]line, error) {
	return t.program("return 6 * 7", "42", 15*time.Millisecond)
}

// issuesIn5MB is how many of the tasks' issues make 5 MB of JSON.
const issuesIn5MB = 6600

func reducingProgram(t *trial) ([]line, error) {
	source := fmt.Sprintf("const issues = (await tools.%s_%s({issues: %d})).json;\n%s\nreturn counts.bug;",
		generatedID(0), payloadTool, issuesIn5MB, tally)
	return t.program(source, fmt.Sprint(issuesIn5MB/3), 300*time.Millisecond)
}
