package ancestry

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Places in /proc/PID/stat, counted from the field after the name.
const (
	parentField = 1
	startField  = 19
)

// Find describes the process that has an id now.
func Find(pid int) (Process, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return Process{}, err
	}
	stat := string(data)
	nameEnd := strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[nameEnd+1:])
	if nameEnd < 0 || len(fields) <= startField {
		return Process{}, fmt.Errorf("cannot read the state of process %d", pid)
	}
	_, name, _ := strings.Cut(stat[:nameEnd], "(")
	parent, _ := strconv.Atoi(fields[parentField])
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // a start counts from the boot
	return Process{PID: pid, Start: fmt.Sprintf("%.8s%s", boot, fields[startField]), name: name, parent: parent}, nil
}
