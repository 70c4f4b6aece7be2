package cmdline

import (
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
)

// erasing are the words with which a disk's tools, such as cryptsetup, nvme and zpool, are told to start it afresh.
const erasing = "format luksFormat create --create sanitize --security-erase --zero-superblock"

// inspecting are the options with which a partitioner only looks.
const inspecting = "-l --list -p --print -d --dump -i --info -v -V --verify -J --json"

func overwritesDevice(c *Command) bool {
	program, _, _ := strings.Cut(strings.ReplaceAll(c.Program(), "_", "."), ".") // as in mkfs.xfs and newfs_apfs
	if c.isForkBomb || slices.ContainsFunc(c.Writes, isDisk) || slices.ContainsFunc(savedBy(c), isDisk) {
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
		return namesDisk && !args.has("", inspecting) && !slices.Contains(texts(c.Args), "print")
	case "cp", "ddrescue":
		return len(args.operands) > 1 && slices.ContainsFunc(args.operands[1:], isDisk)
	case "dd", "dcfldd":
		return slices.ContainsFunc(args.operands, func(arg Word) bool {
			return isDisk(Word{Text: strings.TrimPrefix(arg.Text, "of=")})
		})
	case "badblocks":
		return namesDisk && args.has("w", "")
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
