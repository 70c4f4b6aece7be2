package proc

import (
	"errors"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// tree is a child and its descendants: a job object, which Windows ends when we die.
// Nothing may break away from it: given the chance, every child of Git Bash and of Node would.
type tree struct{ job windows.Handle }

func startTree(cmd *exec.Cmd) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{job}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	// It starts suspended so that it can have no children before it is in the job.
	cmd.SysProcAttr.CreationFlags = windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW
	err = t.limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		err = t.adopt(cmd.Process.Pid)
		if err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		t.release()
		return nil, err
	}
	return t, nil
}

func (t *tree) limit(flags uint32) error {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return err
}

func (t *tree) adopt(pid int) error {
	process, err := windows.OpenProcess(
		windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process) //nolint:errcheck // nothing to do about it
	if err := windows.AssignProcessToJobObject(t.job, process); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(process)); status != 0 {
		return errors.New("could not resume the new process")
	}
	return nil
}

func (t *tree) noteStrays(int) {} // nothing can leave the job
func (t *tree) terminate()     { t.kill() }
func (t *tree) kill()          { _ = windows.TerminateJobObject(t.job, 1) }

// release stops watching, and leaves alone whatever still runs.
func (t *tree) release() {
	_ = t.limit(0)
	_ = windows.CloseHandle(t.job)
}

// StartDetached starts a program that outlives us, and our client's job if that allows it.
func StartDetached(command func() *exec.Cmd) (cmd *exec.Cmd, err error) {
	for _, breakaway := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} {
		cmd = command()
		flags := windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP | breakaway
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags}
		err = cmd.Start()
		if err == nil {
			break
		}
	}
	return cmd, err
}
