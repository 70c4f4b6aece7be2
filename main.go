// ToolFunnel is one MCP gateway for all of a user's tools, servers and policy.
package main

import (
	"os"

	"toolfunnel/app/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
