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

// The watchdog leads the child's process group and reads a pipe from us. If we
// die, however abruptly, the pipe closes and it ends the group.
const watchdogScript = `trap '' TERM HUP INT; read line; kill -s TERM 0; sleep 1; kill -s KILL 0`

// tree is a child and its descendants: a process group.
type tree struct {
	group    int
	watchdog *exec.Cmd
	lifeline *os.File
	strays   []*os.Process // descendants that left the group
}

func startTree(cmd *exec.Cmd, watched bool) (*tree, error) {
	t := new(tree)
	if watched {
		if err := t.startWatchdog(); err != nil {
			return nil, fmt.Errorf("starting a watchdog: %w", err)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: t.group}
	if err := cmd.Start(); err != nil {
		t.release()
		return nil, err
	}
	if !watched {
		t.group = cmd.Process.Pid
	}
	return t, nil
}

func (t *tree) startWatchdog() error {
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	defer read.Close()
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "toolfunnel-watchdog")
	watchdog.Stdin = read
	watchdog.Dir = "/"
	watchdog.Env = []string{"PATH=/bin:/usr/bin"}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := watchdog.Start(); err != nil {
		write.Close()
		return err
	}
	t.group = watchdog.Process.Pid
	t.watchdog = watchdog
	t.lifeline = write
	return nil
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
	if t.watchdog != nil {
		_ = t.watchdog.Process.Kill()
		_ = t.watchdog.Wait()
		t.lifeline.Close()
	}
	for _, stray := range t.strays {
		_ = stray.Release()
	}
}
