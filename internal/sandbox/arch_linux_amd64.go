package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// olderPathCalls are those that newer architectures do without.
func olderPathCalls() []pathCall {
	return []pathCall{
		{number: unix.SYS_OPEN, flags: 1},
		{number: unix.SYS_CREAT, writes: true},
		{number: unix.SYS_MKDIR, writes: true, isNew: true},
		{number: unix.SYS_UNLINK, writes: true},
		{number: unix.SYS_RMDIR, writes: true},
		{number: unix.SYS_RENAME, writes: true, second: 1},
		{number: unix.SYS_RENAMEAT, isAt: true, writes: true, second: 3},
	}
}
