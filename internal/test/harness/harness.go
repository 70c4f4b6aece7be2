// Package harness lets tests use the built program as its users do: as a child
// process, with a home and an environment of its own. It shares no code with the product.
package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Patience bounds every wait. It is long because it only decides when a broken test gives up.
const Patience = 60 * time.Second

// M is a JSON object.
type M = map[string]any

var binDir string

// ProgramsVariable may name a folder in which BuildInto has left the programs, for tests that run where Go cannot.
const ProgramsVariable = "TOOLFUNNEL_TEST_PROGRAMS"

// FixturePackage is the scriptable MCP server.
const FixturePackage = "toolfunnel/internal/test/harness/fixture"

// Main runs a package's tests, and then removes the programs that were built for them.
func Main(m *testing.M) {
	binDir = os.Getenv(ProgramsVariable)
	if binDir != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "toolfunnel-test-")
	if err == nil {
		binDir, err = filepath.EvalSymlinks(dir) // the program names itself by its real path
	}
	if err != nil {
		panic(err)
	}
	code := m.Run()
	os.RemoveAll(binDir)
	os.Exit(code)
}

// BuildInto compiles one of the module's programs below dir, unless it is there, and returns its path.
func BuildInto(dir, pkg string, flags ...string) (string, error) {
	name := filepath.Base(pkg) + map[string]string{"windows": ".exe"}[runtime.GOOS]
	path := filepath.Join(dir, strings.Join(flags, ""), name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	output, err := exec.Command("go", append(append([]string{"build", "-o", path}, flags...), pkg)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return path, nil
}

var built sync.Map

// Build compiles one of the module's programs, once, and returns its path.
func Build(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	build, _ := built.LoadOrStore(fmt.Sprint(pkg, flags), sync.OnceValues(func() (string, error) {
		return BuildInto(binDir, pkg, flags...)
	}))
	path, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Binary is the toolfunnel executable. It detects races if the tests do.
func Binary(t testing.TB) string { return Build(t, "toolfunnel", raceFlags...) }

// FixtureBinary is the scriptable MCP server of package fixture.
func FixtureBinary(t testing.TB) string { return Build(t, FixturePackage) }

// NPM is the path of a file among the packages of testdata/npm. Without them the test is skipped.
func NPM(t testing.TB, path string) string {
	t.Helper()
	modules := os.Getenv("TOOLFUNNEL_TEST_NPM")
	if modules == "" {
		t.Skip("needs the npm packages that `make test` installs")
	}
	return filepath.Join(modules, path)
}

// Home is a config home, with a user's home folder and a project folder beside it.
type Home struct {
	Dir, User, Project string
	// Env is the whole environment of the processes that are started from now on.
	Env []string
	// Plain runs the program without the race detector, which is too slow for huge messages.
	Plain bool
	// BuildFlags are those of the plain program.
	BuildFlags []string

	t         testing.TB
	upstreams []M
}

// NewHome makes the folders. The config home is seeded by the first process to use it.
func NewHome(t testing.TB) *Home {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	// The space is there because macOS has one in its config folder.
	h := &Home{t: t, Dir: filepath.Join(root, "config home"), User: filepath.Join(root, "user"),
		Project: filepath.Join(root, "project")}
	h.Write(filepath.Join(h.User, ".keep"), "")
	h.Write(filepath.Join(h.Project, ".keep"), "")
	h.Env = []string{
		"PATH=" + os.Getenv("PATH"), "SystemRoot=" + os.Getenv("SystemRoot"), "HOME=" + h.User, "USERPROFILE=" + h.User,
		"APPDATA=" + filepath.Join(h.User, "AppData"), "TOOLFUNNEL_HOME=" + h.Dir, "SHELL=/bin/sh",
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(root, "no-bus"), "GORACE=atexit_sleep_ms=0",
	}
	return h
}

// Path is the place of a file of the config home. An absolute name stays as it is.
func (h *Home) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.Dir, name)
}

// Write replaces a file with a string as it is, or with anything else as JSON.
func (h *Home) Write(name string, content any) {
	h.t.Helper()
	text, isText := content.(string)
	if !isText {
		text = JSON(content)
	}
	path := h.Path(name)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path+".new", []byte(text), 0o600)
	}
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		h.t.Fatal(err)
	}
}

// Read returns a file's content, or "" if there is none.
func (h *Home) Read(name string) string {
	data, _ := os.ReadFile(h.Path(name))
	return string(data)
}

// Exists reports whether there is such a file.
func (h *Home) Exists(name string) bool {
	_, err := os.Stat(h.Path(name))
	return err == nil
}

// Hooks writes the manifest. A hook is an enabled PreToolUse one unless it says otherwise.
func (h *Home) Hooks(hooks ...M) {
	for _, hook := range hooks {
		for name, value := range (M{"event": "PreToolUse", "enabled": true}) {
			if _, given := hook[name]; !given {
				hook[name] = value
			}
		}
	}
	h.Write("hooks/hooks.manifest.json", M{"version": 1, "hooks": append([]M{}, hooks...)})
}

// Upstream adds an entry to expose.json, or replaces the one with its id. Expose rows replace the earlier ones.
func (h *Home) Upstream(entry M, expose ...M) {
	at := len(h.upstreams)
	for i, other := range h.upstreams {
		if other["id"] == entry["id"] {
			at = i
		}
	}
	h.upstreams = append(h.upstreams[:at:at], append([]M{entry}, h.upstreams[min(at+1, len(h.upstreams)):]...)...)
	h.Write("mcp/expose.json", M{"version": 1, "upstreams": h.upstreams, "expose": append([]M{}, expose...)})
}

// FixtureEntry is an upstream that runs the fixture with the given flags.
func (h *Home) FixtureEntry(id string, flags ...string) M {
	return M{"id": id, "command": FixtureBinary(h.t),
		"args": append([]string{"-name", id, "-log", h.fixtureLog(id)}, flags...)}
}

// Fixture adds FixtureEntry as an upstream.
func (h *Home) Fixture(id string, flags ...string) { h.Upstream(h.FixtureEntry(id, flags...)) }

func (h *Home) fixtureLog(id string) string { return filepath.Join(h.User, id+".jsonl") }

// Received returns the messages with the given method that a fixture has had, over all its lives.
// Each start counts as a message with the method "start" and a pid.
func (h *Home) Received(id, method string) (messages []gjson.Result) {
	for line := range strings.Lines(h.Read(h.fixtureLog(id))) {
		if message := gjson.Parse(line); message.Get("method").Str == method {
			messages = append(messages, message)
		}
	}
	return messages
}

func (h *Home) binary() string {
	if h.Plain {
		return Build(h.t, "toolfunnel", h.BuildFlags...)
	}
	return Binary(h.t)
}

// Command prepares the program, in the project folder.
func (h *Home) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, h.binary(), args...)
	cmd.Env = h.Env
	cmd.Dir = h.Project
	cmd.WaitDelay = time.Second
	return cmd
}

// Output is how a command ended.
type Output struct {
	Code           int
	Stdout, Stderr string
}

// JSON parses stdout.
func (o Output) JSON() gjson.Result { return gjson.Parse(o.Stdout) }

// Feed runs the program with the given input, to its end.
func (h *Home) Feed(stdin string, args ...string) Output {
	h.t.Helper()
	h.binary() // building is not part of the time limit
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	cmd := h.Command(ctx, args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		h.t.Fatalf("toolfunnel %q: %v\n%s", args, err, &stderr)
	}
	checkStderr(h.t, stderr.String())
	return Output{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Try runs the program with no input.
func (h *Home) Try(args ...string) Output { return h.Feed("", args...) }

// Run is Try for a command that must succeed.
func (h *Home) Run(args ...string) Output {
	h.t.Helper()
	output := h.Try(args...)
	if output.Code != 0 {
		h.t.Fatalf("toolfunnel %q exited with %d:\n%s%s", args, output.Code, output.Stdout, output.Stderr)
	}
	return output
}

func checkStderr(t testing.TB, stderr string) {
	if strings.Contains(stderr, "DATA RACE") || strings.Contains(stderr, "goroutine ") {
		t.Errorf("the program raced or crashed:\n%s", stderr)
	}
}

// Raw is JSON to be sent byte for byte.
func Raw(text string) json.RawMessage { return json.RawMessage(text) }

// JSON encodes value.
func JSON(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// Eventually waits until holds returns true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Contains fails the test unless text holds every one of parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// Lacks fails the test if text holds any of parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q must not be in:\n%.3000s", part, text)
		}
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.3000s\nwant %.3000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Alive reports whether a process runs. One that only waits to be reaped does not.
func Alive(pid int) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !bytes.HasPrefix(bytes.TrimSpace(state), []byte("Z"))
}
