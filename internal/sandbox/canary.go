package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"
)

var errNone = errors.New("no error")

// canary runs inside a sandbox, and returns nil if that holds it to its grants.
func canary(grantedFile, grantedAddress, otherFile, otherAddress string) error {
	if _, err := os.ReadFile(grantedFile); err != nil {
		return fmt.Errorf("a file that was granted could not be read: %w", err)
	}
	if err := dial(grantedAddress); err != nil {
		return fmt.Errorf("a port that was granted could not be reached: %w", err)
	}
	if _, err := os.ReadFile(otherFile); !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("a file that was not granted was not refused (%w)", cmp.Or(err, errNone))
	}
	if err := dial(otherAddress); !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("a port that was not granted was not refused (%w)", cmp.Or(err, errNone))
	}
	return nil
}

func dial(address string) error {
	conn, err := net.DialTimeout("tcp", address, 10*time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}
