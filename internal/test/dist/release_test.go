// Package dist uses the files of `make dist` as their users do. It runs by
// `make test-dist` only, as does TestDebianPackage among the tests of the window.
package dist

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/macho"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

type M = harness.M

func TestMain(m *testing.M) { harness.Main(m) }

// release is the path of the release file whose name ends so.
func release(t *testing.T, ending string) string {
	t.Helper()
	prefix := os.Getenv("TOOLFUNNEL_TEST_RELEASE")
	if prefix == "" {
		t.Skip("run by `make test-dist`")
	}
	return prefix + ending
}

func version(t *testing.T) string {
	return strings.TrimPrefix(filepath.Base(release(t, "")), "toolfunnel-")
}

// attempt runs a command in an environment; nil is our own.
func attempt(env []string, command ...string) (string, error) {
	// A file, since a pipe would be held open by whatever the command leaves running.
	output, err := os.CreateTemp("", "toolfunnel-output-")
	if err != nil {
		return "", err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = env
	cmd.Dir = os.TempDir()
	cmd.Stdout = output
	cmd.Stderr = output
	err = cmd.Run()
	text, _ := os.ReadFile(output.Name())
	return string(text), err
}

func run(t *testing.T, env []string, command ...string) string {
	t.Helper()
	output, err := attempt(env, command...)
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, output)
	}
	return output
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// unpack returns the executable from a platform's archive.
func unpack(t *testing.T, platform string) string {
	t.Helper()
	dir := t.TempDir()
	if strings.HasPrefix(platform, "windows") {
		run(t, nil, "unzip", "-q", release(t, "-"+platform+".zip"), "-d", dir)
		return filepath.Join(dir, "toolfunnel.exe")
	}
	run(t, nil, "tar", "-xzf", release(t, "-"+platform+".tar.gz"), "-C", dir)
	return filepath.Join(dir, "toolfunnel")
}

func TestChecksums(t *testing.T) {
	files, _ := filepath.Glob(release(t, "-*"))
	harness.Equal(t, len(files), 9)
	sums, _ := os.ReadFile(filepath.Join(filepath.Dir(release(t, "")), "SHA256SUMS"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		harness.Contains(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(file)))
	}
}

func TestArchives(t *testing.T) {
	own := unpack(t, "linux-"+runtime.GOARCH)
	h := harness.NewHome(t)
	harness.Equal(t, run(t, h.Env, own, "--version"), "toolfunnel "+version(t)+"\n")
	pack := []string{own, "pack", "--format", "npm"}
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, processor := range []string{"amd64", "arm64"} {
			program := unpack(t, system+"-"+processor)
			info, err := buildinfo.ReadFile(program)
			if err != nil {
				t.Fatal(err)
			}
			harness.Contains(t, info.String(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0")
			notices := h.Read(filepath.Join(filepath.Dir(program), "THIRD-PARTY-NOTICES.txt"))
			for _, module := range info.Deps {
				harness.Contains(t, notices, module.Path+"@"+module.Version)
			}
			pack = append(pack, "--executable", program)
		}
	}
	harness.Contains(t, run(t, h.Env, pack...), "darwin-arm64, darwin-x64, linux-arm64, linux-x64, win32-arm64, win32-x64")
	harness.Equal(t, h.Exists("dist/my-mcp/bin/THIRD-PARTY-NOTICES.txt"), true)
}

// The macOS app's executable is a universal one, and a pack takes each processor's part.
func TestPackWithAUniversalExecutable(t *testing.T) {
	h := harness.NewHome(t)
	intel := h.Read(unpack(t, "darwin-amd64"))
	arm := h.Read(unpack(t, "darwin-arm64"))
	const headerSize = 48
	header, _ := binary.Append(nil, binary.BigEndian, []uint32{
		macho.MagicFat, 2,
		uint32(macho.CpuAmd64), 3, headerSize, uint32(len(intel)), 0,
		uint32(macho.CpuArm64), 0, uint32(headerSize + len(intel)), uint32(len(arm)), 0,
	})
	h.Write("universal", string(header)+intel+arm)
	run(t, h.Env, unpack(t, "linux-"+runtime.GOARCH), "pack", "--format", "npm", "--executable", h.Path("universal"))
	harness.Equal(t, h.Read("dist/my-mcp/bin/darwin-x64/toolfunnel") == intel, true)
	harness.Equal(t, h.Read("dist/my-mcp/bin/darwin-arm64/toolfunnel") == arm, true)
}

// cursorEntry is the command line that Cursor would start.
func cursorEntry(t *testing.T, h *harness.Home, userHome string) []string {
	t.Helper()
	entry := gjson.Get(h.Read(filepath.Join(userHome, ".cursor", "mcp.json")), "mcpServers.toolfunnel")
	if !entry.Exists() {
		t.Fatal("Cursor is not connected")
	}
	command := []string{entry.Get("command").Str}
	for _, arg := range entry.Get("args").Array() {
		command = append(command, arg.Str)
	}
	return command
}

// Only the layout of the macOS app can be had here, with the Linux executable in it.
func TestEntryOutlivesAMovedApp(t *testing.T) {
	h := harness.NewHome(t)
	app := filepath.Join(h.User, "Downloads", "ToolFunnel.app")
	run(t, nil, "install", "-D", unpack(t, "linux-"+runtime.GOARCH), filepath.Join(app, "Contents", "MacOS", "toolfunnel"))
	run(t, h.Env, filepath.Join(app, "Contents", "MacOS", "toolfunnel"), "clients", "connect", "cursor")
	run(t, nil, "mv", app, h.Project)
	harness.Contains(t, h.Connect(harness.Options{Command: cursorEntry(t, h, h.User)}).Tools(), "toolfunnel_run_tool")
}
