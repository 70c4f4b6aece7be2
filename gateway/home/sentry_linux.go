package home

import (
	"errors"
	"path/filepath"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel queues an inotify event before the write that caused it returns.
// An empty queue therefore proves what seven stats would, in one system call.
// That holds only for plain paths on a local disk; anywhere else, and while
// calls are rare, the sentry stays off and the stats decide.
const (
	busySnapshots = 30 // within a second

	fileEvents     = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF
	folderEvents   = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MOVE_SELF
	ancestorEvents = unix.IN_MOVE_SELF
)

var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC,
}

type sentry struct {
	queue       int // the inotify descriptor, once open
	open, armed bool
	unfit       bool
	busySince   time.Time
	busyCount   int
}

// quiet reports that no file has changed since arm.
func (s *sentry) quiet() bool {
	if !s.armed {
		return false
	}
	var queued int32
	_, _, errno := syscall.RawSyscall(unix.SYS_IOCTL, uintptr(s.queue), unix.TIOCINQ, uintptr(unsafe.Pointer(&queued)))
	s.armed = errno == 0 && queued == 0
	return s.armed
}

func (s *sentry) trip() { s.armed = false }

func (s *sentry) arm(paths ...string) {
	if time.Since(s.busySince) > time.Second {
		s.busySince = time.Now()
		s.busyCount = 0
	}
	s.busyCount++
	if s.unfit || s.busyCount < busySnapshots {
		return
	}
	s.busyCount = 0
	if !s.open {
		var err error
		s.queue, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err != nil {
			s.unfit = true
			return
		}
		s.open = true
	}
	for events := make([]byte, 4096); ; {
		if _, err := unix.Read(s.queue, events); err != nil {
			break
		}
	}
	s.armed = !slices.ContainsFunc(paths, func(path string) bool { return !s.watch(path, fileEvents, folderEvents) })
	s.unfit = !s.armed
}

// watch covers path from the root down. One that does not exist is covered by the nearest folder that does.
func (s *sentry) watch(path string, own, parents uint32) bool {
	var info unix.Stat_t
	err := unix.Lstat(path, &info)
	missing := errors.Is(err, unix.ENOENT)
	if missing {
		parents = folderEvents
	}
	if parent := filepath.Dir(path); parent != path && !s.watch(parent, parents, ancestorEvents) {
		return false
	}
	var disk unix.Statfs_t
	err = unix.Lstat(path, &info)
	if errors.Is(err, unix.ENOENT) {
		return missing
	}
	if err != nil || info.Mode&unix.S_IFMT == unix.S_IFLNK ||
		own != ancestorEvents && (unix.Statfs(path, &disk) != nil || !slices.Contains(localFileSystems, uint32(disk.Type))) {
		return false
	}
	_, err = unix.InotifyAddWatch(s.queue, path, own|unix.IN_MASK_ADD)
	return err == nil
}
