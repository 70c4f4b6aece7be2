//go:build unix

package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// tree is a child and its descendants: a process group.
type tree struct {
	group  int
	strays []*os.Process // descendants that left the group
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	if err := watchdog.ready(); err != nil {
		return nil, fmt.Errorf("starting a watchdog: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watchdog.watch(cmd.Process.Pid)
	return &tree{group: cmd.Process.Pid}, nil
}

// noteStrays remembers the descendants of pid while they can still be traced
// to it. Only Linux lists them; elsewhere the group is all that we can end.
func (t *tree) noteStrays(pid int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			if group, err := syscall.Getpgid(child); err == nil && group != t.group {
				if stray, err := os.FindProcess(child); err == nil {
					t.strays = append(t.strays, stray)
				}
			}
			t.noteStrays(child)
		}
	}
}

func (t *tree) terminate() { t.signal(syscall.SIGTERM) }
func (t *tree) kill()      { t.signal(syscall.SIGKILL) }

// An error from a signal only means that there was nobody left to get it.
func (t *tree) signal(signal syscall.Signal) {
	_ = syscall.Kill(-t.group, signal)
	for _, stray := range t.strays {
		_ = stray.Signal(signal)
	}
}

// release stops watching, and leaves alone whatever still runs.
func (t *tree) release() {
	watchdog.forget(t.group)
	for _, stray := range t.strays {
		_ = stray.Release()
	}
}

// StartDetached starts a program that outlives us and our terminal.
func StartDetached(command func() *exec.Cmd) (*exec.Cmd, error) {
	cmd := command()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}
