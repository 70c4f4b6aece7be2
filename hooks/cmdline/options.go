package cmdline

import (
	"slices"
	"strings"
)

func isOption(text string) bool { return len(text) > 1 && text[0] == '-' }

// afterOptions drops the leading options. Those among valued take the next word with them.
func afterOptions(args []Word, valued string) []Word {
	for len(args) > 0 && isOption(args[0].Text) {
		option := args[0].Text
		args = args[1:]
		if option == "--" {
			break
		}
		if _, takesNext := readOption(option, valued); takesNext && len(args) > 0 {
			args = args[1:]
		}
	}
	return args
}

// arguments are a command's own, taken apart as getopt would.
type arguments struct {
	options  []string
	operands []Word
}

// arguments takes apart what follows the program. Options among valued take the next word with them.
func (c *Command) arguments(valued string) arguments {
	return argumentsOf(c.Args[min(1, len(c.Args)):], valued)
}

func argumentsOf(args []Word, valued string) (a arguments) {
	for i := 0; i < len(args); i++ {
		switch text := args[i].Text; {
		case text == "--":
			a.options = append(a.options, text)
			a.operands = append(a.operands, args[i+1:]...)
			return a
		case !isOption(text):
			a.operands = append(a.operands, args[i])
		default:
			option, takesNext := readOption(text, valued)
			a.options = append(a.options, option)
			if takesNext {
				i++
			}
		}
	}
	return a
}

// readOption cuts the value off short options such as -neWORD. It reports whether the next word is the value instead.
func readOption(text, valued string) (option string, takesNext bool) {
	for at := 1; isOption(text) && text[1] != '-' && at < len(text); at++ {
		if among("-"+text[at:at+1], valued) {
			return text[:at+1], at == len(text)-1
		}
	}
	return text, among(text, valued)
}

// has reports whether one of the short options is given, perhaps among others, or one of the long ones.
func (a arguments) has(short, long string) bool {
	return slices.ContainsFunc(a.options, func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return among(name, long) || option[1] != '-' && strings.ContainsAny(option[1:], short)
	})
}

func (a arguments) first() string {
	if len(a.operands) == 0 {
		return ""
	}
	return a.operands[0].Text
}

// valuesOf is what some options are given, after a space or an equals sign.
func valuesOf(args []Word, options string) (values []Word) {
	for i, arg := range args {
		switch name, value, isJoined := strings.Cut(arg.Text, "="); {
		case isJoined && among(name, options):
			values = append(values, Word{Text: value})
		case i > 0 && among(args[i-1].Text, options):
			values = append(values, arg)
		}
	}
	return values
}
