// This stands in for Git Bash, which wine does not have. It denies the call, and says what it was given.
package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "bash got", os.Args[1:], "with", os.Getenv("WORD"), os.Getenv("PYTHONUTF8"))
	os.Exit(2)
}
