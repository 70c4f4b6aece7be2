package socket

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"toolfunnel/internal/paths"
)

// Address names a pipe of a home.
func Address(home, name string) string {
	digest := sha256.Sum256([]byte(strings.ToLower(paths.Real(home)) + suffix(name)))
	return fmt.Sprintf(`\\.\pipe\toolfunnel-%x`, digest[:12])
}

// Dial connects, unless another user could be listening.
func Dial(address string) (net.Conn, error) {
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
		return errors.New("ToolFunnel's pipe belongs to another user")
	}
	return nil
}

// Listen makes a pipe that only our user can open.
func Listen(address string) (net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	onlyUser := fmt.Sprintf("O:%[1]sD:P(A;;GA;;;%[1]s)", user.User.Sid)
	listener, err := winio.ListenPipe(address, &winio.PipeConfig{
		SecurityDescriptor: onlyUser, InputBufferSize: 64 << 10, OutputBufferSize: 4 << 10,
	})
	if err == nil {
		useUpPlaceholder(address)
	}
	return listener, err
}

// useUpPlaceholder connects to the instance with which a listener holds its name, and which it never reads.
// Windows refuses that. Wine would give it to the first client, which would then wait for ever.
func useUpPlaceholder(address string) {
	name, err := windows.UTF16PtrFromString(address)
	if err != nil {
		return
	}
	const access = windows.GENERIC_READ | windows.GENERIC_WRITE
	if handle, err := windows.CreateFile(name, access, 0, nil, windows.OPEN_EXISTING, 0, 0); err == nil {
		_ = windows.CloseHandle(handle)
	}
}
