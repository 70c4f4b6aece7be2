package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// process is a running gateway or fixture. Its CPU time and memory come from Linux's /proc.
type process struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  *os.File
	logPath string
	exited  chan struct{}
	stop    func()
}

// command runs in folder, which is also its HOME, and inherits nothing but PATH.
func (t *trial) command(folder string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, words[0], words[1:]...)
	cmd.Dir = folder
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + folder, "USERPROFILE=" + folder,
		"DO_NOT_TRACK=1", "HEADLESS=true", "MCPPROXY_TELEMETRY=false", "MCPPROXY_DISABLE_AUTO_UPDATE=true",
	}
	return cmd
}

// start starts a process that ends with the trial at the latest.
func (t *trial) start(folder string, words ...string) (*process, error) {
	stderr, err := os.CreateTemp(t.folder, "stderr")
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	p := &process{cmd: t.command(folder, words...), logPath: stderr.Name(), exited: make(chan struct{})}
	p.stdin, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	var childStdout *os.File
	p.stdout, childStdout, err = os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	p.cmd.Stdout = childStdout
	p.cmd.Stderr = stderr
	p.stop = sync.OnceFunc(p.end)
	p.cmd.Cancel = func() error { go p.stop(); return nil }
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, p.stdout.Close())
	}
	go func() {
		_ = p.cmd.Wait() // how it ends is not measured
		close(p.exited)
	}()
	t.processes = append(t.processes, p)
	return p, nil
}

// end asks first, so that a gateway can save its cache, and then kills whatever is left of the tree.
func (p *process) end() {
	var tree []*os.Process
	for _, pid := range family(p.cmd.Process.Pid) {
		if member, err := os.FindProcess(pid); err == nil {
			tree = append(tree, member)
		}
	}
	p.stdin.Close()
	if !p.exitsWithin(200 * time.Millisecond) {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		p.exitsWithin(2 * time.Second)
	}
	for _, member := range tree {
		_ = member.Kill() // most have ended already
		_ = member.Release()
	}
	<-p.exited
	p.stdout.Close()
}

func (p *process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// explain adds the end of the process's stderr to an error.
func (p *process) explain(err error) error {
	text, _ := os.ReadFile(p.logPath)
	if err == nil || len(text) == 0 {
		return err
	}
	return fmt.Errorf("%w; its stderr ends: %s", err, text[max(0, len(text)-400):])
}

// family is pid and all its descendants.
func family(pid int) []int {
	pids := []int{pid}
	for _, children := range threadFiles(pid, "children") {
		for field := range strings.FieldsSeq(children) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, family(child)...)
			}
		}
	}
	return pids
}

func threadFiles(pid int, name string) (contents []string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, name))
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			contents = append(contents, string(text))
		}
	}
	return contents
}

// cpuSeconds is the process's own time on a CPU, without its children's. It is 0 where unknown.
func (p *process) cpuSeconds() float64 {
	if p == nil {
		return 0
	}
	return cpuSecondsOf(p.cmd.Process.Pid)
}

func cpuSecondsOf(pids ...int) (seconds float64) {
	for _, pid := range pids {
		for _, stat := range threadFiles(pid, "schedstat") {
			var nanoseconds float64
			if _, err := fmt.Sscan(stat, &nanoseconds); err == nil {
				seconds += nanoseconds / 1e9
			}
		}
	}
	return seconds
}

// awaitIdle waits, for 20 s at most, until the whole tree passes a window with next to no work.
func (p *process) awaitIdle(window time.Duration) {
	if p == nil {
		return
	}
	for start := time.Now(); time.Since(start) < 20*time.Second; {
		pids := family(p.cmd.Process.Pid)
		before := cpuSecondsOf(pids...)
		if p.exitsWithin(window) || cpuSecondsOf(pids...)-before < window.Seconds()/20 {
			return
		}
	}
}

// pss is the proportional set size of some processes, in bytes.
func pss(pids ...int) result {
	var total float64
	for _, pid := range pids {
		total += memoryOf(pid, "Pss")
	}
	if total == 0 {
		return result{}
	}
	return single(total)
}

// memoryOf is one figure of a process's smaps_rollup, in bytes. It is 0 for one that has just ended.
func memoryOf(pid int, field string) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	_, after, _ := strings.Cut(string(text), "\n"+field+":")
	var kibibytes float64
	_, _ = fmt.Sscan(after, &kibibytes)
	return kibibytes * 1024
}

func loadAverage() string {
	text, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return "unknown"
	}
	average, _, _ := strings.Cut(string(text), " ")
	return average
}
