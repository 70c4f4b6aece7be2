package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/confine"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/sandbox"
)

// sandboxFlags are what a command that adds or changes an upstream is told of its sandbox.
type sandboxFlags struct {
	on                            *bool
	read, write, revoked, network []string
}

func (f *sandboxFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	addOptionalBool(cmd, &f.on, "sandbox",
		"let it reach only the internet, and the folders and addresses in its arguments; =false frees it")
	flags.StringArrayVar(&f.read, "read", nil, "let it read `PATH` from its sandbox")
	flags.StringArrayVar(&f.write, "write", nil, "let it read and change `PATH` from its sandbox")
	flags.StringArrayVar(&f.revoked, "revoke", nil, "no longer let it reach `PATH` from its sandbox")
	flags.StringSliceVar(&f.network, "network", nil,
		"let its sandbox connect only to `HOSTS` such as api.example.com,localhost:5432; or give off or internet")
}

func (f *sandboxFlags) hasGrants() bool {
	return len(f.read)+len(f.write)+len(f.revoked)+len(f.network) > 0
}

func (f *sandboxFlags) areGiven() bool { return f.on != nil || f.hasGrants() }

// apply returns the sandbox that the flags make of current. One that is switched on with no path named starts
// from what propose gives.
func (f *sandboxFlags) apply(current *home.Sandbox, propose func() *home.Sandbox) (*home.Sandbox, error) {
	switch isOff := f.on != nil && !*f.on; {
	case isOff && f.hasGrants():
		return nil, errors.New("--sandbox=false leaves nothing to grant: drop it, or the other flags")
	case isOff:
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
			return nil, fmt.Errorf("its sandbox does not grant %s (it grants: %s)", path, listOr(s.Paths(), "nothing"))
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

// noteSandbox says what a server can reach, if that has changed.
func (e *env) noteSandbox(before, after *home.Sandbox) {
	if after != nil && home.Key(before) != home.Key(after) {
		e.notef("It runs in a sandbox. %s", strings.Join(confine.Describe(after), " "))
	}
}
