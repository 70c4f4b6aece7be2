package cli

import "os"

// clientPipes returns stdin and stdout as they are: Windows cannot poll them.
func clientPipes() (in, out *os.File, restore func()) { return os.Stdin, os.Stdout, func() {} }
