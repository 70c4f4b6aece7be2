// Package confine turns an upstream's "sandbox" into what the system enforces, and what that has refused into words.
package confine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/sandbox"
)

// Dir is where a home keeps the proof of its sandbox, and what was refused.
const Dir = "cache/sandbox"

// Policy is the sandbox of an upstream whose variables are filled in, for a client that works in projectDir.
// It is nil for one without. An error means that the server must not start.
func Policy(ctx context.Context, h *home.Home, u *home.Upstream, projectDir string) (*sandbox.Policy, error) {
	if u.Sandbox == nil {
		return nil, nil
	}
	err := prove(ctx, h)
	if problem.Is(err, sandbox.Unavailable) {
		return nil, problem.Of(err).WithAction(problem.Unconfine, u.ID)
	}
	if err != nil {
		return nil, err
	}
	policy, err := resolve(h, u, cmp.Or(u.Project, projectDir))
	if err != nil {
		return nil, err
	}
	createHome(ctx, policy.Home)
	return policy, nil
}

// WithoutProject is the upstream as the app or the command line starts it. Those may be in no project, and the
// grants on the project are then left out.
func WithoutProject(u *home.Upstream, projectDir string) *home.Upstream {
	if u.Sandbox == nil || u.Project != "" || projectDir != "" && !paths.Within(paths.Real(projectDir), userHome()) {
		return u
	}
	fixed := *u
	fixed.Sandbox = u.Sandbox.Clone()
	fixed.Sandbox.Read = slices.DeleteFunc(fixed.Sandbox.Read, isInProject)
	fixed.Sandbox.Write = slices.DeleteFunc(fixed.Sandbox.Write, isInProject)
	return &fixed
}

// Check says which of an upstream's grants would be refused, other than those that depend on the project.
func Check(h *home.Home, u *home.Upstream) error {
	if u.Sandbox == nil {
		return nil
	}
	_, err := resolve(h, WithoutProject(u, ""), u.Project)
	return err
}

func isInProject(grant string) bool { return strings.HasPrefix(grant, home.ProjectDir) }

// HomeOf is the folder that a confined upstream has as its HOME. It lasts through upgrades. Another publisher's
// server that is given the same id gets another.
func HomeOf(h *home.Home, u *home.Upstream) string {
	name := "home"
	if u.Installed != nil {
		name += "-" + home.Key(u.Installed.Name)[:8]
	}
	return paths.Real(filepath.Join(h.DataDir(u.ID), name))
}

func resolve(h *home.Home, u *home.Upstream, projectDir string) (policy *sandbox.Policy, err error) {
	policy = &sandbox.Policy{
		Network: u.Sandbox.Network, Home: HomeOf(h, u), Report: reportOf(h, u.ID),
		Protected: []string{userHome(), paths.Real(h.Dir), paths.Real(h.Path(home.ServersFile))},
	}
	g := granter{home: h, projectDir: projectDir}
	for _, grant := range u.Sandbox.Write {
		g.writable = append(g.writable, paths.Real(g.fill(grant)))
	}
	policy.Read, err = g.resolveAll(u.Sandbox.Read)
	if err != nil {
		return nil, err
	}
	policy.Write, err = g.resolveAll(u.Sandbox.Write)
	if bundles := paths.Real(h.Path(home.BundlesDir)); filepath.Dir(paths.Real(u.Cwd)) == bundles {
		policy.Write = append(policy.Write, paths.Real(u.Cwd)) // a bundle keeps its files beside its code
	}
	return policy, err
}

func userHome() string { return paths.Real(paths.ExpandTilde("~")) }

// granter judges the paths of one sandbox.
type granter struct {
	home       *home.Home
	projectDir string
	writable   []string
}

func (g granter) fill(grant string) string {
	folders := strings.NewReplacer(home.ProjectDir, g.projectDir, home.OwnDir, g.home.Dir)
	return filepath.Clean(paths.ExpandTilde(folders.Replace(grant)))
}

func (g granter) resolveAll(grants []string) (resolved []string, err error) {
	for _, grant := range grants {
		real, err := g.resolve(grant)
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, real)
	}
	return resolved, nil
}

func (g granter) resolve(grant string) (string, error) {
	path := g.fill(grant)
	real, err := filepath.EvalSymlinks(path)
	named := grant
	if real != grant && err == nil {
		named = fmt.Sprintf("%s (%s)", grant, real)
	}
	refuse := func(why, cure string) (string, error) {
		return "", problem.InField("sandbox", "its sandbox cannot grant %s, which %s", named, why).WithCure("%s", cure)
	}
	ours := paths.Real(g.home.Dir)
	switch {
	case err != nil:
		return refuse("does not exist", "create it, or take it out of the sandbox")
	case paths.Within(real, userHome()) && isInProject(grant):
		return refuse("holds your whole home folder", "start the client in a project's folder, or grant a fixed one")
	case paths.Within(real, userHome()):
		return refuse("holds your whole home folder", "grant the folders in it that the server needs")
	case paths.Within(real, ours):
		return refuse("holds ToolFunnel's config home", "grant the folders in it that the server needs")
	case paths.Within(ours, real) && !paths.Within(paths.Real(g.home.Path(serversDir)), real):
		return refuse("is part of ToolFunnel's config home", "move the server's files to a folder of their own")
	case isPrivate(real) && !isPrivate(withRealHome(path)):
		return refuse("leads through a link to your keys or settings", "grant the real path, if you mean it")
	case g.leavesWritable(path, real):
		return refuse("leads out through a link that the server itself could have made",
			"grant the real path, if you mean it")
	}
	return real, nil
}

// serversDir is where a home may keep its own servers' code.
const serversDir = "mcp/servers"

// withRealHome resolves no link but those that lead to the user's home folder itself.
func withRealHome(path string) string {
	if rest, isBelow := strings.CutPrefix(path, paths.ExpandTilde("~")+string(filepath.Separator)); isBelow {
		return filepath.Join(userHome(), rest)
	}
	return path
}

// leavesWritable reports whether path passes through a folder that the server may write, and ends outside it.
func (g granter) leavesWritable(path, real string) bool {
	for folder := filepath.Dir(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		for _, writable := range g.writable {
			if paths.Within(writable, paths.Real(folder)) && !paths.Within(writable, real) {
				return true
			}
		}
	}
	return false
}

// createHome gives a new home the user's name for git, and nothing else of their settings, which may hold tokens.
func createHome(ctx context.Context, ownHome string) {
	if _, err := os.Stat(ownHome); err == nil {
		return
	}
	_ = jsonfile.WriteAtomic(filepath.Join(filepath.Dir(ownHome), ".gitignore"), []byte("*\n")) // the start fails too
	settings := filepath.Join(ownHome, ".gitconfig")
	_ = os.MkdirAll(ownHome, 0o700)
	git := func(args ...string) string {
		limits := proc.Limits{Time: time.Second, Output: 4096}
		output, _ := proc.Run(ctx, proc.Command{Program: "git", Args: args}, nil, limits)
		return strings.TrimSpace(string(output.Stdout)) // without git, nothing needs a name
	}
	for _, key := range []string{"user.name", "user.email"} {
		if value := git("config", "--global", "--includes", key); value != "" {
			git("config", "--file", settings, key, value)
		}
	}
}
