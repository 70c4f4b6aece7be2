package cmdline

// ManagesHome reports whether c runs our own program in a way that may change the config home.
// What only looks is listed, so that a new subcommand counts as a change.
func (c *Command) ManagesHome() bool {
	if !among(c.Program(), "toolfunnel toolfunnel-desktop") {
		return false
	}
	args := argumentsOf(c.Args[1:], "--home --profile")
	if len(args.operands) == 0 || args.has("", "--help -h") {
		return false
	}
	if len(args.operands) == 1 || among(args.first(), "help completion") {
		return !among(args.first(), "help completion version status doctor logs") || args.has("", "--fix")
	}
	return !among(args.operands[1].Text, "list show get search test rehearse")
}
