//go:build !windows

package cli

import "github.com/spf13/cobra"

// installerCommands is empty: only the Windows installer calls back into the program.
func (e *env) installerCommands() []*cobra.Command { return nil }
