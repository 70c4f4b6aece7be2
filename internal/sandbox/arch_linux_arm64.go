package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

func olderPathCalls() []pathCall {
	return []pathCall{{number: unix.SYS_RENAMEAT, isAt: true, writes: true, second: 3}}
}
