package cmdline

import (
	"cmp"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// fieldBreak stands where the shell would split a word. No argument can hold it.
const fieldBreak = "\x00"

// quoting is the place in which a part of a word stands.
type quoting int

const (
	bare    quoting = iota
	unsplit         // as in an assignment
	quoted
)

func (r *reader) fields(words []*syntax.Word, s *scope) (fields []Word) {
	for _, word := range words {
		fields = append(fields, r.expand(word, s)...)
	}
	return fields
}

// expand gives the arguments that the shell makes of one word.
func (r *reader) expand(word *syntax.Word, s *scope) (fields []Word) {
	if word == nil {
		return nil
	}
	braced := *word
	syntax.SplitBraces(&braced)
	for _, parts := range r.alternatives(braced.Parts) {
		whole := r.concatenate(parts, bare, s)
		if whole.Text == "" && slices.ContainsFunc(parts, isQuote) {
			fields = append(fields, whole)
		}
		for text := range strings.SplitSeq(whole.Text, fieldBreak) {
			if text != "" && r.spend(1) {
				isGlob := whole.IsGlob && strings.ContainsAny(text, "*?[")
				fields = append(fields, Word{Text: text, IsGlob: isGlob, from: whole.from})
			}
		}
	}
	return fields
}

func isQuote(part syntax.WordPart) bool {
	switch part.(type) {
	case *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	}
	return false
}

// alternatives expands the braces of a word. Of a sequence such as {1..9}, the ends stand for all.
func (r *reader) alternatives(parts []syntax.WordPart) (all [][]syntax.WordPart) {
	for at, part := range parts {
		braces, isBraces := part.(*syntax.BraceExp)
		if !isBraces {
			continue
		}
		for _, element := range braces.Elems {
			if r.spend(len(parts)) {
				all = append(all, r.alternatives(slices.Concat(parts[:at], element.Parts, parts[at+1:]))...)
			}
		}
		return all
	}
	return [][]syntax.WordPart{parts}
}

// value expands a word that is not split.
func (r *reader) value(word *syntax.Word, s *scope) Word {
	if word == nil {
		return Word{}
	}
	return r.concatenate(word.Parts, unsplit, s)
}

// document is the text of a here-document, in which nothing is expanded if its end mark is quoted.
func (r *reader) document(redirect *syntax.Redirect, s *scope) Word {
	if mark := redirect.Word.Lit(); mark == "" || strings.Contains(mark, `\`) {
		return Word{Text: redirect.Hdoc.Lit()}
	}
	return r.concatenate(redirect.Hdoc.Parts, quoted, s)
}

func asList(items []Word) Word {
	isGlob := slices.ContainsFunc(items, func(item Word) bool { return item.IsGlob })
	return Word{Text: strings.Join(texts(items), fieldBreak), IsGlob: isGlob}
}

func (r *reader) concatenate(parts []syntax.WordPart, place quoting, s *scope) (whole Word) {
	var text strings.Builder
	for i, part := range parts {
		piece := r.part(part, place, s)
		if literal, isLiteral := part.(*syntax.Lit); isLiteral && i == 0 && place != quoted && literal.Value != "" &&
			literal.Value[0] == '~' {
			piece.Text = r.expandTilde(piece.Text, s)
		}
		if !r.spend(1 + len(piece.Text)/bytesPerStep + len(piece.from)) {
			break
		}
		text.WriteString(piece.Text)
		whole.IsGlob = whole.IsGlob || piece.IsGlob
		whole.from = append(whole.from, piece.from...)
	}
	whole.Text = text.String()
	return whole
}

func (r *reader) part(part syntax.WordPart, place quoting, s *scope) (piece Word) {
	switch part := part.(type) {
	case *syntax.Lit:
		return Word{Text: unescape(part.Value, place), IsGlob: place != quoted && strings.ContainsAny(part.Value, "*?[")}
	case *syntax.SglQuoted:
		if text, err := strconv.Unquote(`"` + part.Value + `"`); part.Dollar && err == nil {
			return Word{Text: text}
		}
		return Word{Text: part.Value}
	case *syntax.DblQuoted:
		return r.concatenate(part.Parts, quoted, s)
	case *syntax.ExtGlob:
		return Word{Text: "*", IsGlob: true}
	case *syntax.ProcSubst:
		return Word{Text: Unknown, from: r.capture(part.Stmts, s)}
	case *syntax.CmdSubst:
		commands := r.capture(part.Stmts, s)
		piece = r.outputOf(commands)
		piece.from = commands
	case *syntax.ParamExp:
		piece = r.parameter(part, s)
	default:
		r.within(part, s)
		return Word{Text: Unknown}
	}
	if place == bare {
		piece.Text = strings.Join(strings.Fields(piece.Text), fieldBreak)
		piece.IsGlob = true
	}
	return piece
}

func unescape(text string, place quoting) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var plain strings.Builder
	for at := 0; at < len(text); at++ {
		if text[at] == '\\' && at+1 < len(text) && (place != quoted || strings.IndexByte("$`\"\\", text[at+1]) >= 0) {
			at++
		}
		plain.WriteByte(text[at])
	}
	return plain.String()
}

func (r *reader) expandTilde(text string, s *scope) string {
	name, _, _ := strings.Cut(text[1:], "/")
	home := r.variable("HOME", s).Text
	if name == "+" {
		home = s.dir
	} else if name != "" {
		const lookupSteps = 1000
		if !r.spend(lookupSteps) {
			return text
		}
		account, err := user.Lookup(name)
		if err != nil {
			return text
		}
		home = filepath.ToSlash(account.HomeDir)
	}
	return home + text[1+len(name):]
}

// variable is empty if neither the line nor the environment sets it, as it would be in the shell.
func (r *reader) variable(name string, s *scope) Word {
	if value, isSet := s.variables[name]; isSet {
		return value
	}
	isSpecial := strings.ContainsAny(name[:1], "0123456789@*#?$!-") || among(name, "RANDOM OLDPWD UID BASH_SOURCE")
	switch value := filepath.ToSlash(r.Getenv(name)); {
	case name == "PWD":
		return Word{Text: s.dir}
	case isSpecial || value == "" && s.hasNoEmpty:
		return Word{Text: Unknown}
	default:
		return Word{Text: value}
	}
}

// assumeSet is for a test, after which a line goes on to use its variables only if they are not empty.
func (r *reader) assumeSet(test syntax.Node, s *scope) {
	for node := range syntax.Preorder(test) {
		p, isVariable := node.(*syntax.ParamExp)
		if r.spend(1) && isVariable && p.Param != nil && p.Param.Value != "" && r.variable(p.Param.Value, s).Text == "" {
			s.variables[p.Param.Value] = Word{Text: Unknown}
		}
	}
}

func (r *reader) parameter(p *syntax.ParamExp, s *scope) Word {
	if p.Param == nil || p.Param.Value == "" || p.Excl || p.Length || p.Slice != nil || p.Repl != nil {
		r.within(p, s)
		return Word{Text: Unknown}
	}
	r.within(p.Index, s)
	value := r.variable(p.Param.Value, s)
	if p.Exp == nil {
		return value
	}
	operand := r.value(p.Exp.Word, s)
	switch p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value.Text == "" {
			return operand
		}
		return value
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		r.assumeSet(p, s)
		return r.variable(p.Param.Value, s)
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		value.Text = strings.TrimSuffix(value.Text, operand.Text)
	case syntax.RemSmallPrefix, syntax.RemLargePrefix:
		value.Text = strings.TrimPrefix(value.Text, operand.Text)
	default:
		return Word{Text: Unknown}
	}
	if operand.IsGlob || value.IsGlob { // there is no telling what is cut off
		return Word{Text: Unknown}
	}
	return value
}

// capture follows a substitution, and returns its commands.
func (r *reader) capture(list []*syntax.Stmt, s *scope) []*Command {
	first := len(r.commands)
	child := r.subshell(s)
	child.isPiped = true
	r.statements(list, child)
	return slices.Clip(r.commands[first:])
}

// outputOf is what the last of some commands prints, for the few programs of which that is plain.
func (r *reader) outputOf(commands []*Command) Word {
	if len(commands) == 0 {
		return Word{Text: Unknown}
	}
	c := commands[len(commands)-1]
	args := c.arguments("")
	program := c.Program()
	passesMostLines := among(program, "sort uniq tee") || program == "grep" && args.has("v", "--invert-match")
	switch {
	case program == "pwd":
		return Word{Text: c.Dirs[0]}
	case among(program, "which command"):
		return Word{Text: Unknown + "/" + args.first()}
	case program == "mktemp":
		return Word{Text: path.Join(filepath.ToSlash(os.TempDir()), "tmp."+Unknown)}
	case program == "git" && args.has("", "--show-toplevel"):
		return Word{Text: cmp.Or(filepath.ToSlash(r.Project), Unknown)}
	case program == "git" && args.has("", "--git-dir --absolute-git-dir") && args.first() == "rev-parse":
		return Word{Text: Resolve(cmp.Or(filepath.ToSlash(r.Project), Unknown), ".git")}
	case program == "git" && strings.TrimSuffix(join(program, c.Args[1:]), " -z") == "git ls-files":
		return Word{Text: "*", IsGlob: true}
	case passesMostLines && r.spend(len(c.Args)):
		return r.outputOf(c.feeders)
	case program == "dirname" && !strings.HasPrefix(args.first(), Unknown):
		return Word{Text: path.Dir(args.first())}
	case among(program, "realpath readlink"):
		return Word{Text: Resolve(c.Dirs[0], args.first())}
	case program == "echo":
		words := afterOptions(c.Args[1:], "")
		return Word{Text: strings.Join(texts(words), " "), IsGlob: asList(words).IsGlob}
	case program == "ls" && len(args.operands) == 0:
		return Word{Text: "*", IsGlob: true}
	case program == "ls" && args.has("d", ""):
		return asList(args.operands)
	case program == "find":
		return asList(findOf(c).results)
	case program == "cat" && c.input != nil:
		return *c.input
	}
	return Word{Text: Unknown}
}
