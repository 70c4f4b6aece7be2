// Package names decides what each tool and prompt is called: by default, under
// an alias, and when two would share a name.
package names

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"
)

// The tools that stand before all others.
const (
	ListTool         = "toolfunnel_list_tools"
	InstructionsTool = "toolfunnel_tool_instructions"
	RunTool          = "toolfunnel_run_tool"
	ReadTool         = "toolfunnel_read_tool"
	CodeTool         = "toolfunnel_run_code"
	HowtoTool        = "toolfunnel_howto"
)

// MetaTools lists them in the order of tools/list.
var MetaTools = []string{ListTool, InstructionsTool, RunTool, ReadTool, CodeTool, HowtoTool}

// Reserved reports whether only the gateway's own tools may have the name.
func Reserved(name string) bool { return strings.HasPrefix(name, "toolfunnel_") }

// Prefix starts the default names of an upstream's tools.
func Prefix(upstream string) string { return upstream + "_" }

// Default is what an upstream's tool or prompt is called without an alias.
func Default(upstream, tool string) string { return Prefix(upstream) + tool }

// Spare is what an upstream's tool or prompt is called when another has its name.
func Spare(upstream, tool string) string {
	return fmt.Sprintf("%s_%08x", Default(upstream, tool), crc32.ChecksumIEEE([]byte(upstream)))
}

// MaxLength is the longest name that every model provider takes.
const MaxLength = 64

// Portable is name in letters, digits, _ and -, within MaxLength.
func Portable(name string) string { return Fit(name, MaxLength) }

// Fit is Portable for a client that allows only limit characters. A name that
// had to change ends in a checksum, so that it stays distinct and stable.
func Fit(name string, limit int) string {
	portable := strings.Map(func(char rune) rune {
		if char < unicode.MaxASCII && (char == '-' || unicode.IsLetter(char) || unicode.IsDigit(char)) {
			return char
		}
		return '_'
	}, name)
	if portable == name && len(name) <= limit {
		return name
	}
	checksum := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(name)))
	return portable[:min(len(portable), limit-len(checksum))] + checksum
}
