package harness

import (
	"bufio"
	"context"
	"strings"
)

// Login runs `upstreams login` to its end, and has browse play the browser at each address that it prints.
func (h *Home) Login(id string, browse func(address string)) Output {
	h.t.Helper()
	h.binary() // building is not part of the time limit
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	cmd := h.Command(ctx, "upstreams", "login", id, "--no-browser")
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	printed, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		h.t.Fatal(err)
	}
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		stderr.WriteString(lines.Text() + "\n")
		if strings.HasPrefix(lines.Text(), "http") {
			browse(lines.Text())
		}
	}
	_ = cmd.Wait() // the code says how it ended
	checkStderr(h.t, stderr.String())
	return Output{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}
