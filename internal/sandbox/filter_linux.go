package sandbox

import "golang.org/x/sys/unix"

// The verdicts of a seccomp filter.
const (
	allow  = unix.SECCOMP_RET_ALLOW
	ask    = unix.SECCOMP_RET_USER_NOTIF // the supervisor decides
	refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS) // programs then take an older way
)

// rule gives a system call a verdict if all its conditions hold. The first such rule counts.
// With none, the call is allowed.
type rule struct {
	call    uint32
	verdict uint32
	when    []condition
}

// condition holds if an argument, under a mask, has a value.
type condition struct{ argument, mask, value uint32 }

func is(argument, value uint32) condition { return condition{argument, ^uint32(0), value} }
func has(argument, bit uint32) condition  { return condition{argument, bit, bit} }

func on(call, verdict uint32, when ...condition) rule { return rule{call, verdict, when} }

func rules(abi int) (all []rule) {
	all = append(all, fileRules(abi)...)
	all = append(all, socketRules()...)
	return append(all,
		// These would do what the filter forbids, unseen.
		on(unix.SYS_IO_URING_SETUP, absent), on(unix.SYS_OPENAT2, absent),
		// Once we are gone, a supervisor of its own could let its connections through.
		on(unix.SYS_SECCOMP, refuse, has(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)),
		// With this it could make our reading of its memory wait for ever.
		on(unix.SYS_USERFAULTFD, absent),
		// The user's keys, and memory that their other programs share.
		on(unix.SYS_KEYCTL, absent), on(unix.SYS_ADD_KEY, absent), on(unix.SYS_REQUEST_KEY, absent),
		on(unix.SYS_SHMGET, absent), on(unix.SYS_SHMAT, absent), on(unix.SYS_SHMCTL, absent),
		on(unix.SYS_MSGGET, absent), on(unix.SYS_MSGSND, absent), on(unix.SYS_MSGRCV, absent),
		on(unix.SYS_MSGCTL, absent),
	)
}

// fileRules have the supervisor watch, so that it can name what Landlock refuses.
func fileRules(abi int) (all []rule) {
	for _, call := range pathCalls() {
		if call.flags > 0 {
			flags := uint32(call.flags)
			all = append(all, on(call.number, allow, has(flags, unix.O_PATH)))
			if abi < truncateABI { // it would empty a file that is only opened for reading, or for neither
				const mask = unix.O_TRUNC | unix.O_ACCMODE
				all = append(all, on(call.number, refuse, condition{flags, mask, unix.O_TRUNC}),
					on(call.number, refuse, condition{flags, mask, mask}))
			}
		}
		all = append(all, on(call.number, ask))
	}
	if abi < truncateABI {
		all = append(all, on(unix.SYS_TRUNCATE, refuse))
	}
	return all
}

// socketRules leave only sockets that must connect before they send.
func socketRules() (all []rule) {
	const typeMask = 0xf
	stream := condition{1, typeMask, unix.SOCK_STREAM}
	for _, call := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		all = append(all, on(call, allow, is(0, unix.AF_UNIX), stream),
			on(call, allow, is(0, unix.AF_UNIX), condition{1, typeMask, unix.SOCK_SEQPACKET}))
	}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		all = append(all, on(unix.SYS_SOCKET, allow, is(0, family), stream, is(2, 0)),
			on(unix.SYS_SOCKET, allow, is(0, family), stream, is(2, unix.IPPROTO_TCP)))
	}
	return append(all,
		on(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE)), // to list the interfaces
		on(unix.SYS_SOCKET, refuse), on(unix.SYS_SOCKETPAIR, refuse),
		on(unix.SYS_CONNECT, ask), on(unix.SYS_LISTEN, ask),
		// TCP Fast Open connects as it sends, and a routing header sends a packet elsewhere first.
		on(unix.SYS_SENDTO, refuse, has(3, unix.MSG_FASTOPEN)), on(unix.SYS_SENDMSG, refuse, has(2, unix.MSG_FASTOPEN)),
		on(unix.SYS_SENDMMSG, refuse, has(3, unix.MSG_FASTOPEN)),
		on(unix.SYS_SETSOCKOPT, refuse, is(1, unix.IPPROTO_IPV6), is(2, unix.IPV6_RTHDR)),
	)
}

// Places in the kernel's struct seccomp_data. Each argument takes 8 bytes, of which the lower half comes first.
const (
	numberOffset    = 0
	archOffset      = 4
	argumentsOffset = 16
)

// x32Calls is where amd64 numbers the calls of its 32-bit mode.
const x32Calls = 0x4000_0000

// compile turns rules into classic BPF. A call of another architecture would have other numbers, so it is refused.
func compile(rules []rule) []unix.SockFilter {
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skipUnless := func(value uint32, count int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(count)}
	}
	end := func(verdict uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: verdict}
	}

	program := []unix.SockFilter{
		load(archOffset), {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}, end(absent),
		load(numberOffset), {Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: x32Calls, Jf: 1}, end(absent),
	}
	const perCondition = 3
	for _, r := range rules {
		program = append(program, load(numberOffset), skipUnless(r.call, perCondition*len(r.when)+1))
		for i, c := range r.when {
			program = append(program, load(argumentsOffset+8*c.argument),
				unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: c.mask},
				skipUnless(c.value, perCondition*(len(r.when)-i-1)+1))
		}
		program = append(program, end(r.verdict))
	}
	return append(program, end(allow))
}
