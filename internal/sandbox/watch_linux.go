package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"toolfunnel/internal/paths"
)

// pathCall is a system call that names a file.
type pathCall struct {
	number uint32
	isAt   bool // each path follows the descriptor of the folder that it starts from
	flags  int  // the argument with the flags of an open, if it is one
	second int  // the argument with a second path, if it has one
	writes bool
	isNew  bool // it fails anyway if the file is there
}

func pathCalls() []pathCall {
	return append([]pathCall{
		{number: unix.SYS_OPENAT, isAt: true, flags: 2},
		{number: unix.SYS_EXECVE},
		{number: unix.SYS_MKDIRAT, isAt: true, writes: true, isNew: true},
		{number: unix.SYS_UNLINKAT, isAt: true, writes: true},
		{number: unix.SYS_RENAMEAT2, isAt: true, writes: true, second: 3},
	}, olderPathCalls()...)
}

// Runners look for these wherever they start, and do as well without them.
var (
	searchedNames = strings.Fields(`package.json node_modules .npmrc .python-version .tool-versions pyproject.toml
		uv.toml __pycache__`)
	searchedFolders = strings.Fields(`/proc /sys /dev/tty /dev/pts /dev/fd /dev/stdin /dev/stdout /dev/stderr`)
)

// watch notes a file that Landlock is about to refuse. It decides nothing, since the child could change the path
// once we have read it.
func (s *supervisor) watch(r *request, call pathCall) {
	first := 0
	if call.isAt {
		first = 1
	}
	if call.flags > 0 {
		flags := r.args[call.flags]
		call.writes = flags&unix.O_ACCMODE != unix.O_RDONLY || flags&(unix.O_CREAT|unix.O_TRUNC) != 0
	}
	path := s.readPath(r, r.args[first])
	if path == resolverFile && call.flags > 0 && !call.writes && s.giveResolverFile(r) {
		return
	}
	s.judgePath(r, call, path, first)
	if call.second > 0 {
		s.judgePath(r, call, s.readPath(r, r.args[call.second]), call.second)
	}
	s.respond(response{id: r.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

func (s *supervisor) mayUse(path string, writes bool) bool {
	return isWithinAny(s.files.write, path) || !writes && isWithinAny(s.files.read, path)
}

func (s *supervisor) judgePath(r *request, call pathCall, path string, argument int) {
	if path == "" {
		return
	}
	if !filepath.IsAbs(path) {
		start := "cwd"
		if call.isAt && int32(r.args[argument-1]) != unix.AT_FDCWD {
			start = fmt.Sprint("fd/", int32(r.args[argument-1]))
		}
		folder, err := os.Readlink(fmt.Sprintf("/proc/%d/%s", r.thread, start))
		if err != nil {
			return
		}
		path = folder + "/" + path
	}
	path = filepath.Clean(path)
	if s.mayUse(path, call.writes) || isSearched(path) || !wouldReach(path, call) {
		return
	}
	path = paths.Real(path)
	switch {
	case s.mayUse(path, call.writes) || !call.writes && slices.Contains(s.files.list, path):
	case call.writes:
		s.reporter.note(Write, path)
	default:
		s.reporter.note(Read, path)
	}
}

func isSearched(path string) bool {
	isOfPackage := strings.Contains(path, "/node_modules/") // a package that is being loaded needs its files
	return slices.Contains(searchedNames, filepath.Base(path)) && !isOfPackage ||
		filepath.Base(filepath.Dir(path)) == "__pycache__" || isWithinAny(searchedFolders, path)
}

// wouldReach reports whether the call would get as far as Landlock, and not fail for a file that is missing or there.
func wouldReach(path string, call pathCall) bool {
	if _, err := os.Lstat(path); err == nil {
		return !call.isNew
	}
	_, err := os.Stat(filepath.Dir(path))
	return call.writes && err == nil
}

// giveResolverFile answers an open with a file that sends every lookup to our own name server.
func (s *supervisor) giveResolverFile(r *request) bool {
	fd, err := unix.MemfdCreate("resolv.conf", unix.MFD_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if _, err := unix.Pwrite(fd, []byte(resolverSettings), 0); err != nil {
		return false
	}
	added := addedFile{id: r.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, ours: uint32(fd), newFlags: unix.O_CLOEXEC}
	return s.control(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&added)) == nil
}
