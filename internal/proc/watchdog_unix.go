//go:build unix

package proc

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// The watchdog reads a pipe from us, on which each line lists our children's process
// groups. If we die, however abruptly, the pipe closes and it ends those of the last line.
const watchdogScript = `trap '' TERM HUP INT; while read -r line; do groups=$line; done; ` +
	`[ -z "$groups" ] || { kill -s TERM -- $groups; sleep 1; kill -s KILL -- $groups; }`

// watchdog is the one such process for all our children. It starts with the first.
var watchdog watcher

type watcher struct {
	mu       sync.Mutex
	groups   []int
	lifeline *os.File
}

func (w *watcher) ready() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lifeline != nil {
		return nil
	}
	return w.startLocked()
}

func (w *watcher) startLocked() error {
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	defer read.Close()
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "toolfunnel-watchdog")
	cmd.Stdin = read
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/bin:/usr/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		write.Close()
		return err
	}
	go func() { _ = cmd.Wait() }()
	w.lifeline = write
	return nil
}

func (w *watcher) watch(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = append(w.groups, group)
	w.reportLocked()
}

func (w *watcher) forget(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = slices.DeleteFunc(w.groups, func(other int) bool { return other == group })
	w.reportLocked()
}

func (w *watcher) reportLocked() {
	var line []byte
	for _, group := range w.groups {
		line = fmt.Appendf(line, "-%d ", group)
	}
	line = append(line, '\n')
	if _, err := w.lifeline.Write(line); err == nil {
		return
	}
	w.lifeline.Close() // someone has killed it
	w.lifeline = nil
	if w.startLocked() == nil {
		_, _ = w.lifeline.Write(line)
	}
}
