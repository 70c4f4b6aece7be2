package share

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/socket"
)

// HostCommand is the first argument with which our executable runs Main.
const HostCommand = "share-host"

const (
	// detachFlag has the process start the host and exit. The host is then no
	// descendant of a client, which may end its gateway's whole tree.
	detachFlag = "--detach"
	// readyLine is all that a host prints, unless it prints why it cannot serve.
	readyLine = "ready"
	// redialPause gives a host that holds the lock the time to begin or finish listening.
	redialPause = 20 * time.Millisecond
)

// Main is the host's process, given the arguments after HostCommand. It calls served after each request.
func Main(ctx context.Context, args []string, served func()) (exitCode int) {
	var err error
	switch {
	case len(args) < 2 || args[0] != protocol:
		err = errors.New("the installed ToolFunnel is another version than the one that is running: restart the client")
	case len(args) > 2 && args[2] == detachFlag:
		_, err = spawn(os.Stdout, args[1])
	default:
		err = runHost(ctx, args[1], served)
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

func runHost(ctx context.Context, home string, served func()) error {
	if err := os.MkdirAll(filepath.Join(home, socket.Dir), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(home, socket.Dir, protocol+".lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	if !locked { // another has been quicker
		fmt.Println(readyLine)
		return nil
	}
	defer lock.Close()
	listener, err := socket.Listen(socket.Address(home, protocol))
	if err != nil {
		return err
	}
	fmt.Println(readyLine)
	h := &host{served: served, queues: map[string]*Queue{}}
	h.serve(ctx, listener)
	return nil
}

func spawn(stdout *os.File, home string, flags ...string) (*exec.Cmd, error) {
	program, err := paths.SmallExecutable()
	if err != nil {
		return nil, err
	}
	return proc.StartDetached(func() *exec.Cmd {
		cmd := exec.Command(program, append([]string{HostCommand, protocol, home}, flags...)...)
		// It outlives this client, so it must hold neither its project folder nor its variables.
		cmd.Dir = filepath.VolumeName(program) + string(filepath.Separator)
		cmd.Env = proc.BasicEnv()
		cmd.Stdout = stdout
		return cmd
	})
}

// startHost returns once some host holds the home's lock.
func startHost(ctx context.Context, home string) error {
	output, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd, err := spawn(stdout, home, detachFlag)
	stdout.Close()
	if err != nil {
		output.Close()
		return err
	}
	go func() { _ = cmd.Wait() }() // it prints why it failed
	said := make(chan string, 1)
	go func() {
		defer output.Close()
		line, _ := bufio.NewReader(io.LimitReader(output, 4<<10)).ReadString('\n')
		said <- strings.TrimSpace(line)
	}()
	line, err := chans.Receive(ctx, said)
	if err == nil && line != readyLine {
		return errors.New(cmp.Or(line, "it ended at once"))
	}
	return err
}

// dialing has room for one, so that the many sessions of one gateway start one host between them.
var dialing = make(chan struct{}, 1)

// dialHost connects to a home's host, which it starts if need be.
func dialHost(ctx context.Context, home string) (net.Conn, error) {
	select {
	case dialing <- struct{}{}:
		defer func() { <-dialing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	address := socket.Address(home, protocol)
	for starts := 0; ; starts++ {
		conn, err := socket.Dial(address)
		if err == nil {
			return conn, nil
		}
		if starts > 0 && chans.Sleep(ctx, redialPause<<starts) != nil {
			return nil, err
		}
		if err := startHost(ctx, home); err != nil {
			return nil, err
		}
	}
}
