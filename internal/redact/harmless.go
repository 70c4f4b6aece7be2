package redact

import (
	"os"
	"path"
	"slices"
	"strings"

	"toolfunnel/internal/shell"
)

// What programs that start a server are commonly told, and the words of a shell.
var plainWords = []string{
	"run", "serve", "server", "start", "stdio", "http", "sse", "exec", "tool", "dlx", "true", "false", "/c", ".", "..",
	"node", "npx", "python", "python3", "uv", "uvx", "docker", "sh", "bash", "jq", "grep", "echo", "exit", "cat",
	"demo-upstream", "debug", "info", "warn", "error",
}

var scriptTypes = []string{
	".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".ps1", ".cmd", ".jar", ".json", ".yaml", ".toml",
}

// Harmless returns an argument with Mask in place of all that cannot be told to
// be harmless. A password can be any word, so only what is recognised stays: flags,
// small numbers, paths, packages and plain addresses. previous is the argument before.
func Harmless(previous, arg string) string {
	isFlag := func(text string) bool {
		name := strings.TrimLeft(text, "-")
		isWord := strings.Trim(name, lowerCase+"-_") == "" || strings.HasPrefix(text, "--") && !isRandom(name)
		return text != name && (len(name) == 1 || isWord)
	}
	if !isFlag(previous) || strings.Contains(previous, "=") {
		previous = ""
	}
	shown := Hide(arg, slices.DeleteFunc(Suspects(previous, arg), func(span Span) bool {
		return strings.Trim(blanked(arg)[span.Start:span.End], "\x00") == "" && !strings.Contains(arg, ":-")
	}))
	name, value, assigns := strings.Cut(shown, "=")
	switch {
	case assigns && (isFlag(name) || name != "" && strings.Trim(name, upperCase+"_") == ""):
		return name + "=" + Harmless("", value)
	case isFlag(shown) && !assigns, isRecognised(shown):
		return shown
	}
	if scheme, rest, isURL := strings.Cut(shown, "://"); isURL && !strings.ContainsAny(shown, " \"{") {
		return scheme + "://" + harmlessAddress(rest)
	}
	return Mask
}

func isRecognised(arg string) bool {
	text := strings.ReplaceAll(blanked(arg), Mask, "")
	if strings.Trim(text, "\x00") == "" {
		return !strings.Contains(arg, ":-")
	}
	if isRandom(text) || strings.ContainsAny(text, "\"'{}=+") || strings.Contains(text, "://") {
		_, err := os.Stat(arg)
		return err == nil && isFilePath(arg)
	}
	isPackage := strings.Trim(text, lowerCase+digits+"@/._-") == "" &&
		(text[0] == '@' || strings.Contains(text, "mcp") || strings.Contains(text, "server"))
	return isPackage || isFilePath(text) || slices.Contains(plainWords, text) ||
		slices.Contains(scriptTypes, path.Ext(text)) || len(text) <= 5 && strings.Trim(text, digits) == ""
}

// harmlessAddress keeps the host, and as much of the path as is short words.
func harmlessAddress(address string) string {
	address, query, _ := strings.Cut(address, "?")
	parts := strings.Split(address, "/")
	for i, part := range parts[1:] {
		if len(part) > minTokenBody || strings.Trim(strings.TrimRight(part, digits), lowerCase+"-_.") != "" {
			parts[i+1] = Mask
		}
	}
	address = strings.Join(parts, "/")
	if query == "" {
		return address
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		pairs[i] = Mask
		if name, _, named := strings.Cut(pair, "="); named {
			pairs[i] = name + "=" + Mask
		}
	}
	return address + "?" + strings.Join(pairs, "&")
}

// HarmlessArgs applies Harmless to a program's arguments.
func HarmlessArgs(args []string) []string {
	shown := slices.Clone(args)
	previous := ""
	for i, arg := range args {
		shown[i] = Harmless(previous, arg)
		previous = arg
	}
	return shown
}

// HarmlessLine applies Harmless to the arguments in a shell line. Its programs stay.
func HarmlessLine(line string) string {
	words, _ := shell.Scan(line)
	var shown []string
	previous := shell.Word{Operator: true}
	for _, word := range words {
		isProgram := previous.Operator && !strings.Contains(word.Text, "=")
		text := Harmless(previous.Text, word.Text)
		if word.Operator || isProgram || text == word.Text {
			text = line[word.Start:word.End]
		}
		shown = append(shown, text)
		previous = word
	}
	return strings.Join(shown, " ")
}
