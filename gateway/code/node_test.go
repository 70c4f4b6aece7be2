package code_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"toolfunnel/gateway/code"
)

// inNode runs its argument as the body of an async function, and prints the value when all is done.
const inNode = `let value;
process.on("exit", status => status || value === undefined || console.log(typeof value === "string" ? value : JSON.stringify(value)));
(async () => {}).constructor(process.argv[1])().then(returned => (value = returned));`

// Each line of plain.txt is a program, which must log, return and fail as it does in Node.
func TestPlainProgramsRunAsInNode(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("it needs Node")
	}
	programs, err := os.ReadFile("testdata/plain.txt")
	if err != nil {
		t.Fatal(err)
	}
	for source := range strings.Lines(string(programs)) {
		node := exec.Command("node", "-e", inNode, source)
		node.Env = []string{"LANG=en_US.UTF-8"}
		want, nodeErr := node.Output()
		report := code.Run(t.Context(), program(source))
		main, logs := report.Output()
		got := strings.TrimSpace(logs + "\n" + main)
		if got != strings.TrimSpace(string(want)) || (report.Err == nil) != (nodeErr == nil) {
			t.Errorf("%sgave %s, %v\nNode: %s, %v", source, got, report.Err, want, nodeErr)
		}
	}
}
