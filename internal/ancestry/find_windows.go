package ancestry

import (
	"errors"
	"path/filepath"
	"strconv"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Find describes the process that has an id now.
func Find(pid int) (Process, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Process{}, err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // it was only read
	var created, unused windows.Filetime
	var basics windows.PROCESS_BASIC_INFORMATION
	path := make([]uint16, windows.MAX_LONG_PATH)
	length := uint32(len(path))
	err = errors.Join(
		windows.GetProcessTimes(handle, &created, &unused, &unused, &unused),
		windows.QueryFullProcessImageName(handle, 0, &path[0], &length),
		windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&basics),
			uint32(unsafe.Sizeof(basics)), nil),
	)
	return Process{
		PID: pid, Start: strconv.FormatInt(created.Nanoseconds(), 10),
		name: filepath.Base(windows.UTF16ToString(path)), parent: int(basics.InheritedFromUniqueProcessId),
	}, err
}
