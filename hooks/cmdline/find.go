package cmdline

import "slices"

// finding is what a find command comes to.
type finding struct {
	results  []Word // as patterns, in which ** is any folder
	commands [][]Word
	deletes  bool
}

// narrowing are the tests of find that leave out most files, though not by their names.
const narrowing = "-path -ipath -regex -iregex -mtime -mmin -atime -ctime -newer -newermt " +
	"-size -empty -user -perm -xtype"

func findOf(c *Command) (f finding) {
	args := c.Args[1:]
	for len(args) > 0 && among(args[0].Text, "-H -L -P -E") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg Word) bool { return isOption(arg.Text) || among(arg.Text, "! (") })
	if end < 0 {
		end = len(args)
	}
	roots, expression := args[:end], args[end:]
	if len(roots) == 0 {
		roots = []Word{{Text: "."}}
	}
	action := slices.IndexFunc(expression, func(arg Word) bool { return among(arg.Text, "-delete -exec -execdir") })
	if action < 0 {
		action = len(expression)
	}
	for _, pattern := range patternsOf(texts(expression[:action])) { // tests after the action come too late
		for _, root := range roots[:min(len(roots), maxDepth)] {
			f.results = append(f.results, Word{Text: root.Text + "/" + pattern, IsGlob: true})
		}
	}
	for rest := expression[action:]; len(rest) > 0; rest = rest[1:] {
		f.deletes = f.deletes || rest[0].Text == "-delete"
		if among(rest[0].Text, "-exec -execdir") {
			end := slices.IndexFunc(append(slices.Clip(rest), Word{Text: ";"}), func(arg Word) bool {
				return among(arg.Text, "; +")
			})
			f.commands = append(f.commands, withItems(rest[1:end], "{}", f.results))
			rest = rest[end-1:]
		}
	}
	return f
}

// patternsOf are what the tests of a find let through.
func patternsOf(tests []string) (patterns []string) {
	others := "*"
	for i, test := range tests[:min(len(tests), maxDepth)] {
		switch {
		case isSkipping(tests, i):
		case among(test, "-name -iname") && i+1 < len(tests) && tests[i+1] != "*":
			patterns = append(patterns, "**/"+tests[i+1])
		case among(test, narrowing), test == "l" && i > 0 && tests[i-1] == "-type":
			others = "**/" + Unknown
		}
	}
	if patterns == nil {
		return []string{others}
	}
	return patterns
}

// isSkipping reports whether the test at an index picks what a find leaves out.
func isSkipping(tests []string, at int) bool {
	isPruned := at+3 < len(tests) && tests[at+2] == "-prune" && tests[at+3] == "-o"
	return isPruned || at > 0 && among(tests[at-1], "! -not")
}

// withoutSkipped is the arguments of a find, less the patterns of what it leaves out.
func withoutSkipped(args []Word) (kept []Word) {
	all := texts(args)
	for i, arg := range args {
		if i == 0 || !among(all[i-1], "-name -iname -path -ipath") || !isSkipping(all, i-1) {
			kept = append(kept, arg)
		}
	}
	return kept
}
