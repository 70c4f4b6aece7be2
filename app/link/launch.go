package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/socket"
)

const (
	appName = "toolfunnel-desktop"
	// startTimeout is how long an app may take to listen.
	startTimeout = 20 * time.Second
)

// ErrNoDisplay means that a window could not be seen from here.
var ErrNoDisplay = errors.New("there is no display to open the app on: " +
	"use the subcommands instead (see `toolfunnel --help`)")

// HasDisplay reports whether a person would see a window that we opened.
func HasDisplay() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.Getenv("SSH_CONNECTION") == ""
	}
	return os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

// findApp returns the desktop executable: the one beside this program, or else an installed one.
func findApp() (string, error) {
	var places []string
	if self, err := os.Executable(); err == nil {
		if resolved, err := filepath.EvalSymlinks(self); err == nil {
			self = resolved
		}
		places = append(places, filepath.Join(filepath.Dir(self), appName))
	}
	places = append(places, appName)
	if userHome, _ := os.UserHomeDir(); runtime.GOOS == "darwin" {
		const inBundle = "/Applications/ToolFunnel.app/Contents/MacOS/" + appName
		places = append(places, inBundle, userHome+inBundle)
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			return path, nil
		}
	}
	return "", errors.New(appName +
		" is neither beside this program nor on the PATH: install the desktop app, or build it with `make build`")
}

// AppRuns reports whether a home's app answers.
func AppRuns(home string) bool {
	conn, err := dial(home, socket.App)
	return err == nil && conn.Close() == nil
}

// Open shows the window of a home's app, and starts the app if need be.
func Open(ctx context.Context, home string) error {
	conn, err := dial(home, socket.App)
	if err != nil {
		conn, err = start(ctx, home)
	}
	if err != nil {
		return err
	}
	return askToShow(conn)
}

// Show asks the app that holds a home's lock for its window. That app may still be starting.
func Show(ctx context.Context, home string) error {
	conn, err := await(ctx, home, nil)
	if err != nil {
		return err
	}
	return askToShow(conn)
}

// askToShow waits for the app to hang up, for the reason given at report.Last.
func askToShow(conn net.Conn) error {
	defer conn.Close()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(startTimeout)), send(conn, greeting{Show: true})); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("the app is running, but does not answer: end it, and open it again")
	}
	return nil
}

// start launches the app and connects to it.
func start(ctx context.Context, home string) (net.Conn, error) {
	app, err := findApp()
	if err != nil {
		return nil, err
	}
	if !HasDisplay() {
		return nil, ErrNoDisplay
	}
	cmd, err := proc.StartDetached(func() *exec.Cmd {
		cmd := exec.Command(app, "--config-dir", home)
		cmd.Dir, _ = os.UserHomeDir() // the app must not hold a client's project folder
		return cmd
	})
	if err != nil {
		return nil, err
	}
	failed := make(chan error, 1)
	go func() {
		if err := cmd.Wait(); err != nil {
			failed <- fmt.Errorf("%s ended with %w: run it in a terminal to see why", app, err)
		}
	}()
	return await(ctx, home, failed)
}

func await(ctx context.Context, home string, failed <-chan error) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		conn, err := dial(home, socket.App)
		if err == nil {
			return conn, nil
		}
		select {
		case err := <-failed:
			return nil, err
		case <-ctx.Done():
			return nil, fmt.Errorf("the app does not answer: %w", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
