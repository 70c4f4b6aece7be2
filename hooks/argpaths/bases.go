package argpaths

import (
	"path/filepath"
	"slices"
	"strings"
)

// base is a folder from which a relative path may start.
type base struct {
	location
	path      string
	isWorkDir bool
	key       string // the argument that names it, if the call itself does
	unlikely  bool   // the call says that the tool works elsewhere
}

// bases are found when a relative path first needs them.
type bases struct {
	ofTool, ofCall    []base
	byKey             map[string][]base
	isKnown, hasRoots bool
	launchFolders     []string
}

// basesFor lists the folders from which the argument called key may be read. It leaves the
// client's roots out until a text looks like a path, since the client may have to be asked for them.
func (r *Reader) basesFor(key string, looksLikePath bool) []base {
	r.findBases(looksLikePath)
	if len(r.bases.ofCall) == 0 || r.isWorkDirKey(key) {
		return r.bases.ofTool
	}
	if r.bases.byKey[key] == nil {
		r.bases.byKey[key] = r.withCallsOwn(key)
	}
	return r.bases.byKey[key]
}

func (r *Reader) withCallsOwn(key string) (all []base) {
	// A tool surely heeds a working folder that it declares. One that declares nothing probably does.
	hasWorkDir := slices.ContainsFunc(r.bases.ofCall, r.isCallsWorkDir)
	if !hasWorkDir || len(r.Tool.Declared) == 0 {
		for _, folder := range r.bases.ofTool {
			folder.unlikely = hasWorkDir
			all = append(all, folder)
		}
	}
	for _, folder := range r.bases.ofCall {
		if folder.key != key {
			all = append(all, folder)
		}
	}
	return all
}

func (r *Reader) isCallsWorkDir(folder base) bool { return r.isWorkDirKey(folder.key) }

// isWorkDirKey reports whether an argument says where the tool works. Beside a command, any folder does.
func (r *Reader) isWorkDirKey(key string) bool {
	if key == "" || len(r.Tool.Declared) > 0 && !slices.Contains(r.Tool.Declared, key) {
		return false
	}
	name := strings.ToLower(key)
	hasLine := len(r.programs) > 0 && r.programs[0].role == line
	return name == "cwd" || isFolderKey(key) && (strings.HasPrefix(name, "work") || hasLine)
}

func isFolderKey(key string) bool {
	key = strings.TrimSuffix(strings.TrimSuffix(key, "_path"), "Path")
	return slices.Contains([]string{"dir", "directory", "dirname", "folder", "root", "cwd", "workdir"}, lastWord(key))
}

func (r *Reader) findBases(withRoots bool) {
	b := &r.bases
	needsRoots := withRoots && !b.hasRoots && r.Tool.Roots != nil
	if b.isKnown && !needsRoots {
		return
	}
	if !b.isKnown {
		b.isKnown = true
		for _, folder := range append([]string{r.Tool.Project}, r.launchFolders()...) {
			b.ofTool = r.withBase(b.ofTool, base{path: folder})
		}
		b.ofTool = r.withBase(b.ofTool, base{path: r.Tool.WorkDir, isWorkDir: true})
	}
	if needsRoots {
		b.hasRoots = true
		for _, uri := range r.Tool.Roots() {
			for _, folder := range r.foldersIn(uri) {
				b.ofTool = r.withBase(b.ofTool, base{path: folder})
			}
		}
	}
	b.ofCall = nil
	b.byKey = map[string][]base{}
	hasOthers := func(c candidate) bool { return c.key != r.paths[0].key }
	if !r.Tool.Elsewhere && (len(r.programs) > 0 || slices.ContainsFunc(r.paths, hasOthers)) {
		for _, c := range r.paths {
			b.ofCall = append(b.ofCall, r.foldersOf(c)...)
		}
	}
}

// foldersOf are the folders that one of the call's own arguments may mean.
func (r *Reader) foldersOf(c candidate) []base {
	if c.key == "" {
		return nil
	}
	var existing, missing []base
	paths, _ := r.spellings(c.text)
	for _, text := range paths {
		from := r.bases.ofTool
		if isAbsolute(text) {
			from = []base{{}}
		}
		for _, start := range from {
			folder := base{path: filepath.Join(start.path, text), key: c.key, isWorkDir: start.isWorkDir}
			isChance := start.isWorkDir && !hasPathSign(text) // as the word "tools" would be in the config home
			if c.role != path && (isChance || !r.startsOnDisk(start.location, text)) {
				continue
			}
			if at := r.Disk.walk(start.location, text); at.isDir() {
				existing = r.withBase(existing, folder)
			} else if len(at.missing) > 0 && isFolderKey(c.key) { // the tool may make it
				missing = r.withBase(missing, folder)
			}
		}
	}
	if existing == nil {
		return missing
	}
	return existing
}

// withBase adds a folder to a list. A tool may know it as it was written, or by its real path.
func (r *Reader) withBase(list []base, folder base) []base {
	if folder.path == "" {
		return list
	}
	folder.location = r.Disk.find(folder.path).location
	real := filepath.Join(folder.file.path, filepath.Join(folder.missing...))
	for _, folder.path = range []string{filepath.Clean(folder.path), real} {
		known := slices.IndexFunc(list, func(other base) bool { return other.path == folder.path })
		if known < 0 {
			list = append(list, folder)
		} else if !folder.isWorkDir {
			list[known].isWorkDir = false
		}
	}
	return list
}

// launchFolders are those among the arguments and variables that the tool was started with.
func (r *Reader) launchFolders() []string {
	if r.bases.launchFolders != nil {
		return r.bases.launchFolders
	}
	var words []string
	for _, argument := range r.Tool.Arguments {
		words = append(words, argument)
		if strings.ContainsAny(argument, "=, ") { // as in --root=/srv
			words = slices.AppendSeq(words, strings.FieldsFuncSeq(argument, endsWord))
		}
	}
	for name, value := range r.Tool.Env {
		if roleOf(name) == path {
			words = append(words, value)
		}
	}
	r.bases.launchFolders = []string{}
	for _, text := range words {
		r.bases.launchFolders = append(r.bases.launchFolders, r.foldersIn(text)...)
	}
	return r.bases.launchFolders
}

func (r *Reader) foldersIn(text string) (folders []string) {
	paths, _ := r.spellings(text)
	for _, folder := range paths {
		if !isAbsolute(folder) {
			folder = filepath.Join(r.Tool.WorkDir, folder)
		}
		if r.Disk.find(folder).isDir() {
			folders = append(folders, folder)
		}
	}
	return folders
}
