package confine

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/ancestry"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/sandbox"
	"toolfunnel/internal/version"
)

const proofFile = Dir + "/proof"

// prove runs the canary, unless this version has since the computer last started.
func prove(ctx context.Context, h *home.Home) error {
	if err := sandbox.Check(); err != nil {
		return err
	}
	first, _ := ancestry.Find(1) // if it cannot be seen, the version alone tells
	host, _ := os.Hostname()
	proof := home.Key(version.String(), host, first.Start)
	if kept, _ := os.ReadFile(h.Path(proofFile)); string(kept) == proof {
		return nil
	}
	if err := runCanary(ctx); err != nil {
		return err
	}
	_ = jsonfile.WriteAtomic(h.Path(proofFile), []byte(proof)) // or it is only proved again
	return nil
}

// runCanary returns nil if a canary in a sandbox gets the file and the port that it is granted, and no other.
func runCanary(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "tf-canary-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	dir = paths.Real(dir)
	args := []string{sandbox.CanaryCommand}
	for _, name := range []string{"granted", "other"} {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			return err
		}
		args = append(args, filepath.Join(dir, name), listener.Addr().String())
	}
	program, err := paths.SmallExecutable()
	if err != nil {
		return err
	}
	canary, err := proc.Start(proc.Command{Program: program, Args: args, Dir: dir, Sandbox: &sandbox.Policy{
		Read: args[1:2], Network: args[2:3], Home: filepath.Join(dir, "home"), Protected: []string{dir},
	}})
	if err != nil {
		return err
	}
	defer canary.Stop()
	if err := chans.Wait(ctx, canary.Exited()); err != nil {
		return err
	}
	if canary.ExitCode() != 0 {
		cause := cmp.Or(canary.Stderr(), canary.ExitStatus())
		return problem.New(sandbox.Unavailable, "the sandbox has failed its self-test on this computer: %s", cause)
	}
	return nil
}
