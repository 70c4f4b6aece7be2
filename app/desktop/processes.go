//go:build desktop || dev || bindings

package desktop

import (
	"slices"

	"github.com/shirou/gopsutil/v4/process"
)

// maxProcesses bounds the work for an upstream that has started very many.
const maxProcesses = 50

func (w *window) processTree(pid int) []Process {
	var tree []Process
	if pid == 0 {
		return tree
	}
	for queue := []*process.Process{{Pid: int32(pid)}}; len(queue) > 0 && len(tree) < maxProcesses; queue = queue[1:] {
		p := queue[0]
		memory, err := p.MemoryInfo()
		if err != nil || slices.ContainsFunc(tree, func(seen Process) bool { return seen.PID == int(p.Pid) }) {
			continue // it has just ended
		}
		name, _ := p.Name()
		children, _ := p.Children()
		tree = append(tree, Process{int(p.Pid), name, memory.RSS})
		queue = append(queue, children...)
	}
	return tree
}
