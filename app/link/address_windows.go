package link

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"syscall"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"toolfunnel/internal/paths"
)

func address(home, name string) string {
	digest := sha256.Sum256([]byte(strings.ToLower(paths.Real(home)) + suffix(name)))
	return fmt.Sprintf(`\\.\pipe\toolfunnel-%x`, digest[:12])
}

func dial(address string) (net.Conn, error) {
	conn, err := winio.DialPipe(address, nil)
	if err != nil {
		return nil, err
	}
	if err := checkOwner(conn); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// checkOwner refuses a pipe that another user made first, and could approve calls through.
func checkOwner(conn net.Conn) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	handle := windows.Handle(conn.(interface{ Fd() uintptr }).Fd())
	security, err := windows.GetSecurityInfo(handle, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	if owner, _, err := security.Owner(); err != nil || owner == nil || !owner.Equals(user.User.Sid) {
		return errors.New("the app's pipe belongs to another user")
	}
	return nil
}

func listen(address string) (net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	onlyUser := fmt.Sprintf("O:%[1]sD:P(A;;GA;;;%[1]s)", user.User.Sid)
	return winio.ListenPipe(address, &winio.PipeConfig{
		SecurityDescriptor: onlyUser, InputBufferSize: 64 << 10, OutputBufferSize: 4 << 10,
	})
}

// startDetached starts a program that outlives us, and our client's job if that allows it.
func startDetached(command func() *exec.Cmd) (cmd *exec.Cmd, err error) {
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
