package cmdline

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
	"toolfunnel/internal/paths"
)

// The kinds of harm.
const (
	Delete   = "delete"   // the home folder, the project, its .git, or a folder outside it that is not temporary
	Device   = "device"   // overwrite a disk, or set off a fork bomb
	Download = "download" // run what it fetches
	Git      = "git"      // discard work, or force a push
)

// Harms lists them, the gravest first.
var Harms = []string{Delete, Device, Download, Git}

// Harm is the gravest thing that the commands would do and that cannot be undone, or "".
// It is a short list against accidents, and no defence against a line that hides what it does.
func Harm(commands []*Command, start Start) string {
	p := placesOf(start)
	fetched := downloads{}
	switch {
	case slices.ContainsFunc(commands, p.deletes):
		return Delete
	case slices.ContainsFunc(commands, overwritesDevice):
		return Device
	case slices.ContainsFunc(commands, fetched.areRunBy):
		return Download
	case slices.ContainsFunc(commands, p.discardsWork):
		return Git
	}
	return ""
}

// places are the folders by which a loss is judged, with forward slashes and no links.
type places struct {
	home, project string
	temporary     []string
}

func realPath(dir string) string { return filepath.ToSlash(paths.Real(dir)) }

func placesOf(start Start) places {
	p := places{home: realPath(start.Getenv("HOME")), project: realPath(start.Project)}
	if start.Project == "" || within(p.project, p.home) { // as for a client that has no project
		p.project = Unknown
	}
	for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm", "/var/folders", "/var/lib/apt/lists"} {
		p.temporary = append(p.temporary, realPath(dir))
	}
	return p
}

func within(dir, target string) bool {
	return target == dir || strings.HasPrefix(target, strings.TrimSuffix(dir, "/")+"/")
}

// regenerated are the names of folders whose content is made again when it is needed.
const regenerated = "tmp temp .cache cache caches _cacache _npx node_modules __pycache__ deriveddata .trash"

func (p places) isTemporary(target string) bool {
	rest := target
	if within(p.home, target) {
		rest = target[len(p.home):]
	} else if slices.ContainsFunc(p.temporary, func(dir string) bool { return within(dir, target) }) {
		return true
	}
	return slices.ContainsFunc(strings.Split(strings.ToLower(rest), "/"), func(name string) bool {
		return among(name, regenerated)
	})
}

func (p places) deletes(c *Command) bool {
	targets, isRecursive := deletedBy(c)
	return slices.ContainsFunc(c.Dirs, func(dir string) bool {
		return slices.ContainsFunc(targets, func(target Word) bool {
			return target.Text != "" && p.isLost(dir, target, isRecursive)
		})
	})
}

func deletedBy(c *Command) (targets []Word, isRecursive bool) {
	args := c.arguments("")
	switch c.Program() {
	case "rm", "remove-item":
		return args.operands, args.has("rR", "--recursive")
	case "rimraf":
		return args.operands, true
	case "rd", "rmdir", "del": // of Windows, where options start with a slash
		isSwitch := func(arg Word) bool { return len(arg.Text) == 2 && arg.Text[0] == '/' }
		isRecursive = slices.ContainsFunc(args.operands, func(arg Word) bool { return strings.EqualFold(arg.Text, "/s") })
		return slices.DeleteFunc(args.operands, isSwitch), isRecursive
	case "find":
		if found := findOf(c); found.deletes {
			return found.results, true
		}
	case "rsync":
		operands := c.arguments("-e --exclude --include").operands
		mirrors := args.has("", "--del --delete --delete-before --delete-after --delete-during --delete-excluded") &&
			!args.has("n", "--dry-run")
		if last := len(operands) - 1; mirrors && last > 0 && !strings.Contains(operands[last].Text, ":") {
			return operands[last:], true
		}
	}
	return nil, false
}

// isLost reports whether removing target destroys something that matters.
func (p places) isLost(dir string, target Word, isRecursive bool) bool {
	whole := Resolve(dir, target.Text)
	if strings.HasPrefix(whole, Unknown) {
		return false
	}
	wild := strings.IndexAny(whole, "*?[")
	if !target.IsGlob || wild < 0 {
		// A link is removed itself, unless a slash follows it.
		if info, err := os.Lstat(whole); !isRecursive || err == nil && !info.IsDir() && !strings.HasSuffix(target.Text, "/") {
			return false
		}
		return p.matters(realPath(whole))
	}
	folder := whole[:strings.LastIndexByte(whole[:wild], '/')+1]
	pattern := whole[len(folder):]
	folder = realPath(folder)
	if strings.Trim(strings.TrimPrefix(pattern, "**/"), "*.") == "" && pattern != "*.*" && p.matters(folder) {
		return true
	}
	if !isRecursive && !strings.Contains(pattern, "**") {
		return false
	}
	full := path.Join(folder, strings.TrimPrefix(pattern, "**/"))
	return p.isElsewhere(full) || slices.ContainsFunc([]string{p.home, p.project + "/.git"}, func(dear string) bool {
		return matchesStart(full, dear)
	})
}

// matters reports whether a folder is one of those that Delete is about.
func (p places) matters(folder string) bool {
	git := p.project + "/.git"
	return within(folder, p.home) || within(folder, git) || folder == git+"/objects" || folder == git+"/refs" ||
		p.isElsewhere(folder)
}

func (p places) isElsewhere(target string) bool {
	return !within(p.project, target) && !p.isTemporary(target)
}

// matchesStart reports whether a pattern matches target, or a folder that holds it.
func matchesStart(pattern, target string) bool {
	names := strings.Split(target, "/")
	for i, part := range strings.Split(pattern, "/") {
		if i == len(names) {
			return false
		}
		matched, _ := path.Match(strings.ReplaceAll(part, "[!", "[^"), names[i]) // a bad pattern matches nothing
		if !matched || strings.HasPrefix(names[i], ".") && !strings.HasPrefix(part, ".") {
			return false
		}
	}
	return true
}

// erasing are the words with which a disk's tools, such as cryptsetup, nvme and zpool, are told to start it afresh.
const erasing = "format luksFormat create --create sanitize --security-erase"

func overwritesDevice(c *Command) bool {
	program, _, _ := strings.Cut(c.Program(), ".")
	if c.isForkBomb || slices.ContainsFunc(c.Writes, isDisk) {
		return true
	}
	args := c.arguments("")
	namesDisk := slices.ContainsFunc(args.operands, isDisk)
	switch program {
	case "mkfs", "mke2fs", "mkswap", "mkdosfs", "mkntfs", "newfs", "pvcreate", "lvremove", "blkdiscard", "shred", "tee":
		return namesDisk
	case "wipefs":
		return namesDisk && args.has("ao", "--all --offset") && !args.has("n", "--no-act")
	case "fdisk", "sfdisk", "sgdisk", "gdisk", "parted":
		return namesDisk && !args.has("", "-l --list -p --print -d --dump") && !slices.Contains(texts(c.Args), "print")
	case "cp", "ddrescue":
		return len(args.operands) > 1 && slices.ContainsFunc(args.operands[1:], isDisk)
	case "dd":
		return slices.ContainsFunc(args.operands, func(arg Word) bool {
			return isDisk(Word{Text: strings.TrimPrefix(arg.Text, "of=")})
		})
	case "diskutil":
		verb := strings.ToLower(args.first())
		return strings.Contains(verb, "erase") || among(verb, "zerodisk partitiondisk reformat")
	case "format":
		return len(args.first()) == 2 && args.first()[1] == ':'
	}
	return namesDisk && !among(program, printers+" grep") &&
		slices.ContainsFunc(c.Args, func(arg Word) bool { return among(arg.Text, erasing) })
}

var disk = lazy.Regexp(`^/dev/((s|h|v|xv)d[a-z?*[]|nvme|mmcblk|r?disk|md|dm-|mapper/|loop|nbd|a?da\d|[\w-]*vg[\w-]*/)`)

func isDisk(word Word) bool {
	return strings.HasPrefix(word.Text, "/dev/") && disk().MatchString(word.Text)
}

func fetches(c *Command) bool {
	return among(c.Program(), "curl wget fetch iwr irm invoke-webrequest invoke-restmethod")
}

// downloads are the files that a line has fetched so far.
type downloads map[string]bool

// areRunBy must see a line's commands in order, since it notes the files that they save.
func (d downloads) areRunBy(c *Command) bool {
	if fetches(c) {
		for _, file := range savedBy(c) {
			d[Resolve(c.Dirs[0], file)] = true
		}
	}
	isFetched := func(word Word) bool {
		isOutput := strings.HasPrefix(word.Text, Unknown)
		return isOutput && slices.ContainsFunc(word.from, fetches) || !isOutput && d[Resolve(c.Dirs[0], word.Text)]
	}
	givesFetched := func(feeder *Command) bool {
		return fetches(feeder) || feeder.Program() == "cat" && slices.ContainsFunc(feeder.Args, isFetched)
	}
	program := c.Program()
	if !among(program, shells+" "+interpreters+" su source . eval iex invoke-expression") {
		return program != "" && strings.ContainsAny(c.Args[0].Text, "/"+Unknown) && isFetched(c.Args[0])
	}
	switch args := c.arguments(shellOptions); {
	case args.has("", "-n"): // with which a shell only checks it
		return false
	case !c.readsCodeFromInput():
		return len(args.operands) > 0 && isFetched(args.operands[0])
	case c.input != nil:
		return isFetched(*c.input)
	}
	return slices.ContainsFunc(c.feeders, givesFetched) || slices.ContainsFunc(c.Reads, isFetched)
}

// savedBy is the files that a download may be saved in.
func savedBy(c *Command) []string {
	files, folder := texts(c.Writes), "."
	keepsName := c.Program() != "curl" || c.arguments("").has("O", "--remote-name")
	if at := slices.IndexFunc(c.Args, func(arg Word) bool { return among(arg.Text, "-P --output-dir") }); at > 0 {
		folder = c.Args[min(at+1, len(c.Args)-1)].Text
	}
	for i, arg := range c.Args[1:] {
		option := c.Args[i].Text
		switch _, value, _ := strings.Cut(arg.Text, "="); {
		case strings.Contains(arg.Text, "://") && keepsName:
			address, _, _ := strings.Cut(arg.Text, "?")
			files = append(files, path.Join(folder, path.Base(address)))
		case strings.HasPrefix(arg.Text, "--output") && value != "":
			files = append(files, value)
		case isOption(option) && (strings.HasSuffix(strings.ToLower(option), "o") || among(option, "--output -OutFile")):
			files = append(files, arg.Text)
		}
	}
	return files
}
