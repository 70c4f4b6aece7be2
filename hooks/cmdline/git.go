package cmdline

import (
	"os"
	"slices"
	"strings"
)

// discardsWork reports whether c is a git command that throws away changes or commits, or forces a push.
func (p places) discardsWork(c *Command) bool {
	if c.Program() != "git" {
		return false
	}
	rest := afterOptions(c.Args[1:], globalOptions["git"])
	if len(rest) == 0 {
		return false
	}
	args := argumentsOf(rest[1:], "-b -B -m -e -o -s --source --exclude")
	if args.has("", "--dry-run -n --help -h") {
		return false
	}
	if rest[0].Text == "push" {
		isForced := func(ref Word) bool { return strings.HasPrefix(ref.Text, "+") }
		return args.has("f", "--force --force-with-lease --mirror --prune") || slices.ContainsFunc(args.operands, isForced) ||
			deletesTrunk(args)
	}
	return slices.ContainsFunc(c.Dirs, func(dir string) bool {
		for i, arg := range c.Args[1 : len(c.Args)-len(rest)] {
			if c.Args[i].Text == "-C" {
				dir = Resolve(dir, arg.Text)
			}
		}
		isScratch := !strings.HasPrefix(dir, Unknown) && !within(p.project, realPath(dir)) && p.isTemporary(realPath(dir))
		return !isScratch && discards(rest[0].Text, args, dir)
	})
}

// deletesTrunk reports whether a push deletes the remote's main branch. Others are deleted every day, once merged.
func deletesTrunk(args arguments) bool {
	return slices.ContainsFunc(args.operands, func(ref Word) bool {
		name, isEmptied := strings.CutPrefix(ref.Text, ":")
		return (isEmptied || args.has("d", "--delete")) &&
			among(strings.TrimPrefix(name, "refs/heads/"), "main master trunk develop")
	})
}

func discards(subcommand string, args arguments, dir string) bool {
	resolvesConflict := args.has("", "--ours --theirs")
	switch subcommand {
	case "reset":
		return args.has("", "--hard")
	case "clean":
		return args.has("f", "--force") && !args.has("n", "")
	case "checkout":
		return !resolvesConflict && (args.has("f", "--force --") || checksOutFiles(args, dir))
	case "restore":
		return !resolvesConflict && (!args.has("S", "--staged") || args.has("W", "--worktree"))
	case "switch":
		return args.has("f", "--force --discard-changes")
	case "stash":
		return among(args.first(), "drop clear")
	case "branch":
		return args.has("D", "") || args.has("d", "--delete") && args.has("f", "--force")
	case "worktree":
		return args.first() == "remove" && args.has("f", "--force")
	case "rm":
		return args.has("f", "--force") && args.first() == "." && !args.has("", "--cached")
	case "submodule":
		return among(args.first(), "deinit update") && args.has("f", "--force")
	case "read-tree":
		return args.has("", "--reset") && args.has("u", "")
	case "checkout-index":
		return args.has("f", "--force") && !args.has("", "--prefix")
	case "update-ref":
		return args.has("d", "") && (args.first() == "HEAD" || strings.HasPrefix(args.first(), "refs/heads/"))
	case "reflog":
		return args.first() == "expire"
	case "gc":
		return slices.Contains(args.options, "--prune=now")
	}
	return among(subcommand, "filter-branch filter-repo prune")
}

// checksOutFiles reports whether a checkout names files, whose changes it then overwrites, and not only a branch.
func checksOutFiles(args arguments, dir string) bool {
	if args.has("", "-b -B --orphan --track -t") || len(args.operands) == 0 {
		return false
	}
	info, err := os.Lstat(Resolve(dir, args.first()))
	return len(args.operands) > 1 || args.first() == "." || args.operands[0].IsGlob ||
		err == nil && (!info.IsDir() || strings.HasSuffix(args.first(), "/"))
}
