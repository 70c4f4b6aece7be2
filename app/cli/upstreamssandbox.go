package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/confine"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/sandbox"
)

// sandboxFlags are what a command that adds or changes an upstream is told of its sandbox.
type sandboxFlags struct {
	cmd                           *cobra.Command
	on                            bool
	read, write, revoked, network []string
}

func (f *sandboxFlags) declare(cmd *cobra.Command) {
	f.cmd = cmd
	options := cmd.Flags()
	options.BoolVar(&f.on, "sandbox", false,
		"confine it to the internet and to the folders and addresses that its arguments name")
	options.StringArrayVar(&f.read, "read", nil, "let it read `PATH`, in its sandbox")
	options.StringArrayVar(&f.write, "write", nil, "let it read and change `PATH`, in its sandbox")
	options.StringArrayVar(&f.revoked, "revoke", nil, "take `PATH` out of its sandbox")
	options.StringSliceVar(&f.network, "network", nil,
		"where its sandbox lets it connect: off, internet, or `HOSTS` such as api.example.com,localhost:5432")
}

func (f *sandboxFlags) hasGrants() bool {
	return len(f.read)+len(f.write)+len(f.revoked)+len(f.network) > 0
}

func (f *sandboxFlags) areGiven() bool { return f.cmd.Flags().Changed("sandbox") || f.hasGrants() }

// apply returns the sandbox that the flags make of current. One that is switched on with no path named starts
// from what propose gives.
func (f *sandboxFlags) apply(current *home.Sandbox, propose func() *home.Sandbox) (*home.Sandbox, error) {
	switch isSet := f.cmd.Flags().Changed("sandbox"); {
	case isSet && !f.on && f.hasGrants():
		return nil, errors.New("--sandbox=false leaves nothing to grant: drop it, or the other flags")
	case isSet && !f.on:
		return nil, nil
	case !f.areGiven():
		return current, nil
	case current == nil && len(f.read)+len(f.write) == 0:
		current = propose()
	}
	s := current.Clone()
	for _, path := range f.revoked {
		isIt := func(grant string) bool { return paths.ExpandTilde(grant) == paths.ExpandTilde(wholePath(path)) }
		if !slices.ContainsFunc(s.Paths(), isIt) {
			return nil, fmt.Errorf("its sandbox does not grant %s (it grants: %s)", path, strings.Join(s.Paths(), ", "))
		}
		s.Read = slices.DeleteFunc(s.Read, isIt)
		s.Write = slices.DeleteFunc(s.Write, isIt)
	}
	for _, path := range f.read {
		s.Write = slices.DeleteFunc(s.Write, func(grant string) bool { return grant == wholePath(path) })
		s = confine.Grant{Kind: sandbox.Read, Target: wholePath(path)}.AddTo(s)
	}
	for _, path := range f.write {
		s = confine.Grant{Kind: sandbox.Write, Target: wholePath(path)}.AddTo(s)
	}
	if f.network != nil {
		s.Network = f.network
	}
	return s, nil
}

// applySandbox gives u the sandbox that the flags ask for.
func (e *env) applySandbox(ctx context.Context, f *sandboxFlags, u *home.Upstream) (err error) {
	started := *u
	started.Cwd = e.ops.CwdFor(u)
	u.Sandbox, err = f.apply(u.Sandbox, func() *home.Sandbox { return e.ops.ProposeSandbox(ctx, &started) })
	return err
}

// wholePath makes a path from the current folder absolute. One that starts with ~ or a variable stays.
func wholePath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && !strings.HasPrefix(path, "~") && !strings.HasPrefix(path, "$") {
		return absolute
	}
	return path
}

// noteSandbox says what a server can reach, if that has changed.
func (e *env) noteSandbox(before, after *home.Sandbox) {
	if after != nil && home.Key(before) != home.Key(after) {
		e.notef("It runs in a sandbox. %s", strings.Join(confine.Describe(after), " "))
	}
}

// noteRefusals lists what an upstream's sandbox has kept from it, each with the command that would allow it.
func (e *env) noteRefusals(u *home.Upstream) {
	say := e.notef
	if !e.asJSON {
		say = func(format string, args ...any) { e.printf(format+"\n", args...) }
	}
	for _, r := range confine.Refusals(e.home, u, time.Time{}) {
		say("%s: its sandbox kept it from %s.", r.Time.Local().Format(time.DateTime), r.What)
		if r.Offer != nil {
			say("  To allow that: %s", r.Offer.Command(u))
		}
	}
}
