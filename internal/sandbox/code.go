package sandbox

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/internal/paths"
)

// runners are the programs that servers start each other with. Their toolchains are granted to any child.
var runners = []string{"node", "npx", "python3", "python", "uv", "uvx"}

// A script's first line names a program, which may be a script again.
const maxInterpreters = 4

// toolsOf returns a command's own program, and the runners on its PATH.
func toolsOf(cmd *exec.Cmd) []string {
	programs := []string{cmd.Path}
	for _, name := range runners {
		if path := lookIn(variable(cmd.Env, "PATH"), name); path != "" {
			programs = append(programs, path)
		}
	}
	return programs
}

func lookIn(searchPath, name string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		if path := filepath.Join(dir, name); filepath.IsAbs(path) && isProgram(path) {
			return path
		}
	}
	return ""
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// IsSource reports whether a file is a script, by its name or by that of the file that it links to.
func IsSource(path string) bool {
	endings := []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".sh", ".jar"}
	return slices.Contains(endings, filepath.Ext(path)) || slices.Contains(endings, filepath.Ext(paths.Real(path)))
}

func exists(pattern string) bool {
	found, _ := filepath.Glob(pattern) // a folder's name that is no pattern matches nothing
	return len(found) > 0
}

// managerOf returns the root of the version manager that a program is a shim of, and the variable that names it.
func managerOf(program string) (root, variable string) {
	dir := filepath.Dir(program)
	root = filepath.Dir(dir)
	variables := map[string]string{
		"pyenv/shims": "PYENV_ROOT", "nodenv/shims": "NODENV_ROOT", "asdf/shims": "ASDF_DATA_DIR",
		"mise/shims": "MISE_DATA_DIR", "volta/bin": "VOLTA_HOME",
	}
	variable = variables[strings.TrimPrefix(filepath.Base(root), ".")+"/"+filepath.Base(dir)]
	if variable == "" {
		return "", ""
	}
	return root, variable
}

// codeFinder grants a child its own code and its toolchain, and nothing that merely lies beside them.
type codeFinder struct {
	access     *fileAccess
	protected  []string
	searchPath string
	realPaths  map[string]string // of the folders seen so far, which most candidates share
}

// isWritable reports whether the child could have put a link or a first line of its own choosing at path.
func (f codeFinder) isWritable(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		dir := filepath.Dir(path)
		if f.realPaths[dir] == "" {
			f.realPaths[dir] = paths.Real(dir)
		}
		if isWithinAny(f.access.write, filepath.Join(f.realPaths[dir], filepath.Base(path))) {
			return true
		}
	}
	return false
}

func (f codeFinder) add(candidates ...string) {
	for _, path := range candidates {
		real, err := filepath.EvalSymlinks(path)
		if err == nil && !isWithinAny(f.access.read, real) && !holdsAny(real, f.protected) && !f.isWritable(path) {
			f.access.read = append(f.access.read, real)
		}
	}
}

func (f codeFinder) addProgram(path string, depth int) {
	real := paths.Real(path)
	isKnown := isWithinAny(f.access.read, paths.Real(filepath.Dir(path))) && isWithinAny(f.access.read, real)
	if depth > maxInterpreters || isKnown && depth > 0 || !isProgram(path) || f.isWritable(path) {
		return
	}
	if root, _ := managerOf(path); root != "" {
		f.add(root)
	}
	f.addToolchain(path)
	f.addToolchain(real)
	f.add(real)
	if IsSource(real) {
		f.addScript(real)
	}
	if filepath.Base(real) == "uvx" {
		f.add(filepath.Join(filepath.Dir(real), "uv"))
	}
	if interpreter := f.interpreterOf(real); interpreter != "" {
		f.addProgram(interpreter, depth+1)
	}
}

// addToolchain grants the programs and libraries of the Node or Python installation that a program is part of.
func (f codeFinder) addToolchain(program string) {
	root := filepath.Dir(filepath.Dir(program))
	isInstallation := exists(root+"/lib/node_modules") || exists(root+"/lib/python*") || exists(root+"/pyvenv.cfg")
	if filepath.Base(filepath.Dir(program)) != "bin" || !isInstallation || slices.Contains(f.protected, root) {
		return
	}
	for _, part := range []string{"bin", "lib", "lib64", "libexec", "include", "ssl", "pyvenv.cfg"} {
		f.add(filepath.Join(root, part))
	}
}

func (f codeFinder) interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReaderSize(file, 256).ReadSlice('\n') // the system reads no more of it either
	command, isScript := strings.CutPrefix(string(line), "#!")
	words := slices.DeleteFunc(strings.Fields(command), func(word string) bool { return word[0] == '-' })
	switch {
	case !isScript || len(words) == 0:
		return ""
	case filepath.Base(words[0]) == "env" && len(words) > 1:
		return lookIn(f.searchPath, words[1])
	}
	return words[0]
}

// addScript grants a script with what it may import, and reports whether there is such a file.
func (f codeFinder) addScript(path string) bool {
	script, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	if f.isWritable(path) {
		return true
	}
	dir := filepath.Dir(script)
	f.add(script)
	var below string // the folder that we have just come up from
	isInPackage := false
	for folder := dir; folder != below; folder = filepath.Dir(folder) {
		f.add(filepath.Join(folder, "node_modules"), filepath.Join(folder, "package.json"))
		isRoot := exists(folder+"/package.json") || exists(folder+"/pyproject.toml")
		if isRoot && !isInPackage && below != "" && !holdsAny(folder, f.protected) {
			f.add(below) // such as dist or src. The rest of a project is not code
		}
		isInPackage = isInPackage || isRoot
		below = folder
	}
	if !isWithinAny(f.access.read, dir) && !holdsAny(dir, f.protected) {
		f.addSiblings(dir)
	}
	return true
}

// addSiblings grants the source files in a script's folder. Python must also list the folder to import them.
func (f codeFinder) addSiblings(dir string) {
	entries, _ := os.ReadDir(dir) // what we cannot list, the child goes without
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type().IsRegular() && IsSource(path) || entry.IsDir() && exists(path+"/__init__.py") {
			f.add(path)
		}
	}
	f.access.list = append(f.access.list, dir)
}
