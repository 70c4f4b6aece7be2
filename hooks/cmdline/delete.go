package cmdline

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
)

// removals follows what a line makes and moves, on which it depends whether removing a folder loses anything.
type removals struct {
	places
	made    []string // folders that were not there before the line
	refuges []string // where it has moved something that matters
}

// loseDataBy must see a line's commands in order.
func (r *removals) loseDataBy(c *Command) bool {
	switch c.Program() {
	case "mkdir":
		r.noteMade(c.Dirs[0], c.arguments("-m").operands)
	case "git":
		if words := c.arguments("-b -B --branch --depth").operands; len(words) > 2 && among(words[0].Text, "clone worktree") {
			r.noteMade(c.Dirs[0], words[2:3])
		}
	case "mv":
		r.noteMoved(c.Dirs[0], c.arguments("").operands)
	case "mount", "ln": // after which a new folder may lead to old files
		r.made = nil
	}
	targets, isRecursive := r.deletedBy(c)
	return slices.ContainsFunc(c.Dirs, func(dir string) bool {
		return slices.ContainsFunc(targets, func(target Word) bool {
			whole := Resolve(dir, target.Text)
			if isRecursive && slices.ContainsFunc(r.refuges, func(refuge string) bool { return within(whole, refuge) }) {
				return true
			}
			isOwn := slices.ContainsFunc(r.made, func(made string) bool { return within(made, whole) })
			return target.Text != "" && !isOwn && r.isLost(dir, target, isRecursive)
		})
	})
}

// maxFollowed bounds the folders that one line is followed into, since each removal is compared with them all.
const maxFollowed = 100

func (r *removals) noteMade(dir string, operands []Word) {
	for _, operand := range operands[:min(len(operands), maxFollowed-len(r.made))] {
		folder := Resolve(dir, operand.Text)
		_, err := os.Lstat(folder)
		if errors.Is(err, fs.ErrNotExist) && !strings.Contains(folder, Unknown) && !operand.IsGlob {
			r.made = append(r.made, folder)
		}
	}
}

func (r *removals) noteMoved(dir string, operands []Word) {
	if len(operands) < 2 {
		return
	}
	into := Resolve(dir, operands[len(operands)-1].Text)
	for _, source := range operands[:len(operands)-1] {
		if into != Unknown && len(r.refuges) < maxFollowed && r.isLost(dir, source, true) {
			r.refuges = append(r.refuges, path.Join(into, path.Base(source.Text)))
		}
	}
}

func (p places) deletedBy(c *Command) (targets []Word, isRecursive bool) {
	if among(c.Program(), interpreters) {
		return p.deletedByCode(c), true
	}
	args := c.arguments("")
	switch c.Program() {
	case "rm", "remove-item", "shred":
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

// treeRemoval finds where Python, Node or Ruby is told to remove a folder whose whole path is spelled out.
var treeRemoval = lazy.Regexp(
	`\b(?:rmtree|rmSync|rm_rf)\((?:['"](/[^'"\n]*)['"]|(?:os\.path\.)?expanduser\(['"]~([^'"\n]*)['"]\))[,)]`)

func (p places) deletedByCode(c *Command) (targets []Word) {
	for _, mention := range c.Mentions() {
		if mention.Use != Code {
			continue
		}
		for _, match := range treeRemoval().FindAllStringSubmatch(mention.Text, maxFollowed) {
			targets = append(targets, Word{Text: cmp.Or(match[1], p.home+match[2])})
		}
	}
	return targets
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
	return within(folder, p.home) || within(folder, git) || p.isElsewhere(folder) ||
		slices.Contains([]string{git + "/objects", git + "/refs", git + "/refs/heads"}, folder)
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
