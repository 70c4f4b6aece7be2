package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Stop ends the other processes that run the named executables of this program's
// folder, also those that an upgrade has renamed. Their upstreams end with them.
func Stop(names ...string) (stopped bool, err error) {
	folder, err := ownFolder()
	if err != nil {
		return false, err
	}
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return false, fmt.Errorf("cannot list the running programs: %w", err)
	}
	defer windows.CloseHandle(snapshot) //nolint:errcheck // nothing to do about it
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for end := windows.Process32First(snapshot, &entry); end == nil; end = windows.Process32Next(snapshot, &entry) {
		running := strings.ToLower(windows.UTF16ToString(entry.ExeFile[:]))
		isNamed := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(running, name) })
		if isNamed && int(entry.ProcessID) != os.Getpid() {
			ours, failure := stopIfFrom(folder, entry.ProcessID)
			stopped = stopped || ours
			err = errors.Join(err, failure)
		}
	}
	return stopped, err
}

func stopIfFrom(folder string, pid uint32) (ours bool, err error) {
	process, err := windows.OpenProcess(
		windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.PROCESS_TERMINATE|windows.SYNCHRONIZE, false, pid)
	if err != nil {
		return false, nil // it has ended, or is another user's
	}
	defer windows.CloseHandle(process) //nolint:errcheck // nothing to do about it
	image := make([]uint16, windows.MAX_LONG_PATH)
	length := uint32(len(image))
	if windows.QueryFullProcessImageName(process, 0, &image[0], &length) != nil ||
		!strings.EqualFold(filepath.Dir(windows.UTF16ToString(image)), folder) {
		return false, nil
	}
	if err := windows.TerminateProcess(process, 1); err != nil {
		return true, fmt.Errorf("cannot end process %d: %w", pid, err)
	}
	_, err = windows.WaitForSingleObject(process, 10_000) // until then its file is locked
	return true, err
}
