//go:build conformance

// Package conformance runs the official MCP conformance suite against the built
// program. `make conformance` installs the suite and runs it. A warning counts as a failure.
//
// In the client scenarios a driver plays the AI client and the person. It sets modernOnly in the two that fail a
// client whose first request is a handshake.
//
// No scored scenario is left out. Of the unscored extensions, the tasks are not run, and these are not implemented:
// grants for a service with no user, enterprise-managed authorization, and DPoP, since tokens are bearer tokens only.
package conformance

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"

	"toolfunnel/internal/secrets/keychaintest"
)

var (
	program = flag.String("toolfunnel", "", "the program under test")
	suite   = flag.String("suite", "", "the folder of @modelcontextprotocol/conformance")
)

const legacy, modern = "2025-11-25", "2026-07-28"

// unscored are the scenarios outside the score that test what a gateway does.
var unscored = map[string][]string{
	"server " + legacy: {"server-session-lifecycle"},
	"server " + modern: {"http-header-validation", "http-custom-header-server-validation"},
	"client " + legacy: {"json-schema-2020-12-preservation"},
	"client " + modern: {"json-schema-2020-12-preservation"},
}

var scores []string

func TestMain(m *testing.M) {
	status := m.Run()
	for _, line := range scores {
		fmt.Println(line)
	}
	os.Exit(status)
}

// TestServer aims the suite at ToolFunnel wrapping the fixture. The second run
// passes only if every question, log and subscription crosses the eras.
func TestServer(t *testing.T) {
	for _, run := range []struct{ revision, fixture string }{{legacy, "legacy"}, {legacy, "modern"}, {modern, "modern"}} {
		t.Run(run.revision+"-over-"+run.fixture, func(t *testing.T) {
			url := serve(t, run.fixture)
			score(t, "server", run.revision, func(*testing.T) ([]string, []string) { return []string{"--url", url}, nil })
		})
	}
}

// TestClient makes the suite's servers ToolFunnel's remote upstream.
func TestClient(t *testing.T) {
	keychain := keychaintest.Env(t)
	for _, revision := range []string{legacy, modern} {
		t.Run(revision, func(t *testing.T) {
			score(t, "client", revision, func(t *testing.T) ([]string, []string) {
				return []string{"--command", "node driver.mjs"}, append(keychain, "TOOLFUNNEL="+*program, "TOOLFUNNEL_HOME="+t.TempDir())
			})
		})
	}
}

// score runs one scenario at a time: some measure delays.
func score(t *testing.T, leg, revision string, aim func(*testing.T) (args, env []string)) {
	var required struct{ Server, Client []string }
	data, err := os.ReadFile(filepath.Join(*suite, "requirements", revision+".yaml"))
	must(t, err)
	must(t, yaml.Unmarshal(data, &required))
	scored := map[string][]string{"server": required.Server, "client": required.Client}[leg]

	count := func(scenarios []string) (passed int) {
		for _, scenario := range scenarios {
			t.Run(scenario, func(t *testing.T) {
				args, env := aim(t)
				runScenario(t, append([]string{leg, "--scenario", scenario, "--spec-version", revision, "--force"}, args...), env)
				passed++
			})
		}
		return passed
	}
	extra := unscored[leg+" "+revision]
	scores = append(scores, fmt.Sprintf("%-36s %d of %d scored, %d of %d unscored", t.Name(), count(scored), len(scored), count(extra), len(extra)))
}

// runScenario is stricter than the score: a warning fails too.
func runScenario(t *testing.T, args, env []string) {
	results := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "node", append([]string{"--require", "./loopback.cjs", filepath.Join(*suite, "dist", "index.js")}, append(args, "-o", results)...)...)
	cmd.Env = append(cleanEnv(t), env...)
	output, runErr := cmd.CombinedOutput()

	var checks []struct{ ID, Status, Description, ErrorMessage string }
	must(t, filepath.WalkDir(results, func(path string, _ os.DirEntry, err error) error {
		if err != nil || filepath.Base(path) != "checks.json" {
			return err
		}
		data, err := os.ReadFile(path)
		must(t, err)
		return json.Unmarshal(data, &checks)
	}))
	for _, check := range checks {
		if check.Status == "FAILURE" || check.Status == "WARNING" {
			t.Errorf("%s %s: %s %s", check.Status, check.ID, check.Description, check.ErrorMessage)
		}
	}
	if runErr != nil || len(checks) == 0 || t.Failed() {
		t.Fatalf("%d checks, %v\n%s", len(checks), runErr, output)
	}
}

// serve starts ToolFunnel wrapping the fixture, and returns its URL.
func serve(t *testing.T, era string) string {
	home := t.TempDir()
	fixture, err := filepath.Abs("fixture.mjs")
	must(t, err)
	expose, err := json.Marshal(map[string]any{"upstreams": []any{map[string]any{"id": "fixture", "command": "node", "args": []string{fixture, era}}}})
	must(t, err)
	must(t, os.Mkdir(filepath.Join(home, "mcp"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, "mcp", "expose.json"), expose, 0o600))

	wrap := exec.Command(*program, "--config-dir", home, "wrap", "fixture")
	wrap.Env = cleanEnv(t)
	if output, err := wrap.CombinedOutput(); err != nil {
		t.Fatalf("wrap: %v\n%s", err, output)
	}
	gateway := exec.Command(*program, "--config-dir", home, "--http", "--port", "0")
	gateway.Env = wrap.Env
	stderr, err := gateway.StderrPipe()
	must(t, err)
	must(t, gateway.Start())
	t.Cleanup(func() {
		must(t, gateway.Process.Signal(os.Interrupt))
		must(t, gateway.Wait())
	})
	address := regexp.MustCompile(`http://\S+/mcp`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if url := address.FindString(lines.Text()); url != "" {
			go func() { _, _ = io.Copy(os.Stderr, stderr) }()
			return url
		}
		t.Log(lines.Text())
	}
	t.Fatal("the gateway printed no URL")
	return ""
}

func cleanEnv(t *testing.T) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
