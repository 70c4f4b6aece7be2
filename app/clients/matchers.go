package clients

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// mayMatchTools reports whether a matcher may hit a name that starts with prefix. It
// errs towards yes, since the names are not known before the server runs.
func mayMatchTools(matcher, prefix string) bool {
	matcher = strings.TrimSpace(matcher)
	plain := strings.NewReplacer("|", " ", ",", " ").Replace(matcher)
	if plain != "" && strings.ReplaceAll(plain, " ", "_") == plainName(plain) { // a list of whole names
		return slices.ContainsFunc(strings.Fields(plain), func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	parsed, err := syntax.Parse(matcher, syntax.Perl)
	if err != nil {
		return true
	}
	program, _ := syntax.Compile(parsed.Simplify()) // which cannot fail
	search := matchSearch{program: program, prefix: prefix, seen: map[matchState]bool{}}
	for at := range len(prefix) + 1 {
		if search.reachesMatch(matchState{pc: uint32(program.Start), at: at, inToolOnly: at == len(prefix)}) {
			return true
		}
	}
	return false
}

// matchSearch runs a pattern over a prefix and then over every text that may follow.
type matchSearch struct {
	program *syntax.Prog
	prefix  string
	seen    map[matchState]bool
}

type matchState struct {
	pc         uint32
	at         int    // how much of the prefix has been read
	inToolOnly bool   // the match began after the prefix
	literal    string // the last characters after the prefix that the pattern spelled out
}

func (s matchSearch) reachesMatch(state matchState) bool {
	if s.seen[state] {
		return false
	}
	s.seen[state] = true
	step := &s.program.Inst[state.pc]
	next := state
	next.pc = step.Out
	inPrefix := state.at < len(s.prefix)
	switch step.Op {
	case syntax.InstMatch:
		return true
	case syntax.InstFail:
		return false
	case syntax.InstAlt, syntax.InstAltMatch:
		state.pc = step.Arg
		return s.reachesMatch(next) || s.reachesMatch(state)
	case syntax.InstEmptyWidth:
		wants := syntax.EmptyOp(step.Arg)
		if wants&(syntax.EmptyBeginText|syntax.EmptyBeginLine) != 0 && state.at > 0 ||
			wants&(syntax.EmptyEndText|syntax.EmptyEndLine) != 0 && inPrefix {
			return false
		}
	case syntax.InstCapture, syntax.InstNop:
	default:
		if inPrefix {
			next.at++
			return step.MatchRune(rune(s.prefix[state.at])) && s.reachesMatch(next)
		}
		next.literal = "?"
		if step.Op == syntax.InstRune1 {
			next.literal = state.literal[max(len(state.literal)-3, 0):] + string(step.Rune[0])
		}
		// No tool's own name holds another server's prefix, and a client's own tools are capitalised.
		isClients := state.inToolOnly && state.literal == "" && next.literal != strings.ToLower(next.literal)
		if strings.HasSuffix(next.literal, "mcp_") || isClients {
			return false
		}
	}
	return s.reachesMatch(next)
}
