package sandbox

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	rights "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"toolfunnel/internal/paths"
)

// The versions of Landlock that bring something that we use.
const (
	leastABI    = 2 // before it, no file can move between folders, which uv needs
	truncateABI = 3
	ioctlABI    = 5
	scopeABI    = 6
)

// abiCap is set at link time by tests, which so stand in for an older kernel.
var abiCap string

// system is what a confinement holds on Linux.
type system struct {
	handedOver []*os.File // to the launcher: the ruleset, and its end of the status pipe
	status     *os.File   // on which the launcher names the filter's listener, or says what has failed
	supervisor *supervisor
}

// Check returns nil if this system has what a sandbox needs.
func Check() error {
	_, err := landlockABI()
	return err
}

func landlockABI() (int, error) {
	abi, err := rights.LandlockGetABIVersion()
	if limit, unset := strconv.Atoi(abiCap); unset == nil {
		abi = min(abi, limit)
	}
	switch {
	case auditArch == 0:
		return 0, unavailable("ToolFunnel has a sandbox only for amd64 and arm64 processors")
	case err != nil:
		return 0, unavailable("its kernel has Landlock switched off, or a container blocks it (%v)", err)
	case abi < leastABI:
		return 0, unavailable("its kernel is older than Linux 5.19")
	}
	return abi, nil
}

// confine puts our launcher before the command. It confines itself, and then becomes the command.
func (c *Confinement) confine(cmd *exec.Cmd) error {
	abi, err := landlockABI()
	if err != nil {
		return err
	}
	ruleset, err := c.files.ruleset(abi)
	if err != nil {
		return fmt.Errorf("granting its files: %w", err)
	}
	c.system.handedOver = []*os.File{ruleset}
	status, launchersEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	c.system.status = status
	c.system.handedOver = append(c.system.handedOver, launchersEnd)
	cmd.ExtraFiles = c.system.handedOver
	cmd.Args = append([]string{"toolfunnel", launchCommand, strconv.Itoa(abi), cmd.Path}, cmd.Args...)
	cmd.Path, err = paths.SmallExecutable()
	if _, gone := os.Stat(cmd.Path); gone != nil { // an upgrade has removed it
		cmd.Path = "/proc/self/exe"
	}
	return err
}

// ruleset leaves the network to the supervisor, since Landlock knows only ports.
func (a fileAccess) ruleset(abi int) (*os.File, error) {
	config := landlock.Config{HandledAccessFS: landlock.V2.HandledAccessFS}
	if abi >= truncateABI {
		config.HandledAccessFS |= rights.AccessFSTruncate
	}
	if abi >= ioctlABI {
		config.HandledAccessFS |= rights.AccessFSIoctlDev
	}
	if abi >= scopeABI {
		config.Scoped = rights.ScopeSignal | rights.ScopeAbstractUnixSocket
	}
	const reading = rights.AccessFSExecute | rights.AccessFSReadFile | rights.AccessFSReadDir
	const ofFiles = rights.AccessFSExecute | rights.AccessFSReadFile | rights.AccessFSWriteFile |
		rights.AccessFSTruncate | rights.AccessFSIoctlDev
	var rules []landlock.Rule
	grant := func(access landlock.AccessFSSet, granted []string) {
		for _, path := range granted {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				rules = append(rules, landlock.PathAccess(access, path))
			} else if err == nil {
				rules = append(rules, landlock.PathAccess(access&ofFiles, path))
			}
		}
	}
	grant(rights.AccessFSReadDir, a.list)
	grant(reading, a.read)
	grant(config.HandledAccessFS&^(rights.AccessFSMakeChar|rights.AccessFSMakeBlock), a.write)
	fd, _, err := config.NewRulesetFD(rules...)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "ruleset"), nil
}

// Started begins to supervise the child. If it fails, the child has run nothing, and the caller must end it.
func (c *Confinement) Started(pid int) error {
	c.system.closeHandedOver()
	defer c.system.status.Close()                                  // the launcher waits for that
	status, _ := bufio.NewReader(c.system.status).ReadString('\n') // a launcher that has died says nothing
	number, err := strconv.Atoi(strings.TrimSpace(status))
	if err != nil {
		return unavailable("%s", cmp.Or(strings.TrimSpace(status), "the process that sets it up ended without saying why"))
	}
	listener, err := borrow(pid, number)
	if errors.Is(err, unix.EPERM) {
		return unavailable("it does not let a program supervise its own children (kernel.yama.ptrace_scope is above 1)")
	}
	if err != nil {
		return unavailable("its system calls cannot be supervised (%v)", err)
	}
	c.system.supervisor, err = supervise(listener, c)
	return err
}

// borrow gives us a descriptor for the same open file as one of a process's.
func borrow(pid, fd int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, fd, 0)
}

func (s *system) closeHandedOver() {
	for _, file := range s.handedOver {
		file.Close()
	}
	s.handedOver = nil
}

func (s *system) close() {
	s.closeHandedOver()
	s.status.Close() // which may be nil
	if s.supervisor != nil {
		s.supervisor.close()
	}
}
