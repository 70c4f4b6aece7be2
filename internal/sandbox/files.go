package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/internal/paths"
)

// systemFolders may be read by any child. Those that a system lacks are skipped.
var systemFolders = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /proc /sys /nix/store /gnu/store /snap
	/var/cache/fontconfig /var/lib/ca-certificates /home/linuxbrew/.linuxbrew
	/System /Library/Apple /Library/Developer /Library/Frameworks /private/var/db/timezone /private/var/select`)

// IsSystem reports whether any child may read a path.
func IsSystem(path string) bool { return isWithinAny(systemFolders, path) }

var devices = strings.Fields(`/dev/null /dev/zero /dev/full /dev/random /dev/urandom`)

// fileAccess is what one child may do with files. Each path stands for all below it.
type fileAccess struct {
	read, write []string
	list        []string // folders whose names it may see
}

func accessFor(cmd *exec.Cmd, policy *Policy, tempDir string) fileAccess {
	access := fileAccess{
		read:  slices.Clone(policy.Read),
		write: slices.Concat(policy.Write, devices, []string{policy.Home, paths.Real(tempDir)}),
	}
	for _, folder := range systemFolders {
		if real, err := filepath.EvalSymlinks(folder); err == nil {
			access.read = append(access.read, allBut(real, policy.Protected)...)
		}
	}
	code := codeFinder{
		access: &access, protected: policy.Protected, searchPath: variable(cmd.Env, "PATH"), realPaths: map[string]string{},
	}
	for _, program := range toolsOf(cmd) {
		code.addProgram(program, 0)
	}
	for _, arg := range cmd.Args[1:] {
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(cmd.Dir, arg)
		}
		if IsSource(arg) && code.addScript(arg) {
			break // later arguments are the script's own
		}
	}
	return access
}

// allBut is a folder, or if it holds something protected, the rest of what it holds. A sandbox can only add.
func allBut(folder string, protected []string) (parts []string) {
	if slices.Contains(protected, folder) {
		return nil
	}
	if !holdsAny(folder, protected) {
		return []string{folder}
	}
	entries, _ := os.ReadDir(folder) // what we cannot list, the child goes without
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 {
			parts = append(parts, allBut(filepath.Join(folder, entry.Name()), protected)...)
		}
	}
	return parts
}

func holdsAny(folder string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return isWithin(folder, other) })
}

func isWithinAny(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return isWithin(folder, path) })
}

// isWithin is paths.Within for paths that are clean already. It runs for each file that a child opens.
func isWithin(folder, path string) bool {
	rest, isBelow := strings.CutPrefix(path, folder)
	return isBelow &&
		(rest == "" || rest[0] == filepath.Separator || strings.HasSuffix(folder, string(filepath.Separator)))
}
