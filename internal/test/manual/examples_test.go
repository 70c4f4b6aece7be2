//go:build unix

package manual

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"toolfunnel/internal/test/harness"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	savedFile  = regexp.MustCompile("(?ms)Save this as `([^`]+)`:\n\n```\\w+\n(.*?)^```")
	// These need the network, a publisher's file or a display, or do not end.
	cannotRunHere = regexp.MustCompile(
		`https://|\.mcpb|--registry|--http|--ui|upstreams (search|outdated|upgrade|login|logout)`)
	// These work only where the system can confine a server, which internal/test/sandbox tests.
	needsSandbox = regexp.MustCompile(`--(sandbox|read|network)\b`)
	denial       = regexp.MustCompile(`(?m)^Denied by the hook |: deny$`)
	subcommand   = regexp.MustCompile(`^toolfunnel( [a-z]+){0,2}`)
)

// TestExamplesRun runs each page's `toolfunnel` examples in order, on a scratch home. One that ends in `# denied` must
// be denied, and any other must succeed.
func TestExamplesRun(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		text := read(t, page)
		commands := examples(text)
		if len(commands) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			h := readersHome(t)
			for _, file := range savedFile.FindAllStringSubmatch(text, -1) {
				h.Write(filepath.Join(h.Project, file[1]), file[2])
			}
			for _, command := range commands {
				if cannotRunHere.MatchString(command) || needsSandbox.MatchString(command) {
					checkSpelling(t, h, command)
				} else {
					checkRun(t, h, command)
				}
			}
		})
	}
}

func examples(text string) (commands []string) {
	for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
		for line := range strings.Lines(block[1]) {
			if strings.HasPrefix(line, "toolfunnel ") {
				commands = append(commands, strings.TrimSpace(line))
			}
		}
	}
	return commands
}

// readersHome has two clients, the folders that the examples name, and an npx that is the demo server.
func readersHome(t *testing.T) *harness.Home {
	h := harness.NewHome(t)
	servers := harness.M{"github": harness.M{"command": "npx", "args": []string{"-y", "server-github"}}}
	h.Write(filepath.Join(h.User, ".cursor/mcp.json"), harness.M{"mcpServers": servers})
	h.Write(filepath.Join(h.User, ".claude.json"), "{}")
	h.Write(filepath.Join(h.User, ".claude/settings.json"), "{}")
	for _, folder := range []string{"notes", "private", "infra", "bin"} {
		must(t, os.Mkdir(filepath.Join(h.User, folder), 0o700))
	}
	bin := filepath.Join(h.User, "bin")
	must(t, os.Symlink(harness.Build(t, "toolfunnel"), filepath.Join(bin, "toolfunnel")))
	must(t, os.WriteFile(filepath.Join(bin, "npx"), []byte("#!/bin/sh\nexec toolfunnel demo-upstream\n"), 0o700))
	h.Env = append(h.Env, "PATH="+bin+":"+os.Getenv("PATH"))
	return h
}

func checkRun(t *testing.T, h *harness.Home, command string) {
	// A reader would answer its question at a terminal.
	command = strings.Replace(command, "toolfunnel setup", "toolfunnel setup --yes", 1)
	output, err := shell(t, h, command)
	t.Logf("$ %s\n%s", command, output)
	switch {
	case strings.HasSuffix(command, "# denied"):
		if err == nil || !denial.MatchString(output) {
			t.Errorf("no hook denied %s", command)
		}
	case err != nil:
		t.Errorf("%s: %v", command, err)
	}
}

// checkSpelling asks for the command's help, which fails on a flag that it does not have.
func checkSpelling(t *testing.T, h *harness.Home, command string) {
	name := subcommand.FindString(command)
	output, err := shell(t, h, strings.Replace(command, name, name+" --help", 1))
	if err != nil || !strings.Contains(output, "Usage:\n  "+name+" ") {
		t.Errorf("%s is no command:\n%s", command, output)
	}
}

func shell(t *testing.T, h *harness.Home, command string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Env = h.Env
	cmd.Dir = h.Project
	cmd.Stdin = strings.NewReader("what-the-reader-types\n")
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	return string(output), err
}
