package cli

import (
	"errors"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/home"
	"toolfunnel/mcp/oauth"
)

// addConnectionFlags gives `upstreams add` and `set` the flags that say how a server is reached.
func addConnectionFlags(cmd *cobra.Command, u *home.Upstream) {
	flags := cmd.Flags()
	const eraUsage = "speak only the `ERA` legacy (a handshake) or modern; any, the default, finds out"
	flags.Func("era", eraUsage, func(era string) error {
		u.LegacyPin = era == "legacy"
		u.ModernOnly = era == "modern"
		if !u.LegacyPin && !u.ModernOnly && era != "any" {
			return errors.New("use legacy or modern, or any")
		}
		return nil
	})
	flags.Func("ca-file", "also trust the CAs in this PEM `FILE`", func(file string) (err error) {
		if file != "" {
			u.CAFile, err = filepath.Abs(file)
		}
		return err
	})
	flags.Func("oauth", "its sign-in settings, as `JSON`", func(text string) (err error) {
		u.OAuth, err = oauth.ParseSettings(text)
		return err
	})
	flags.BoolFunc("inherit-env", "with =false, give it only the basics of the environment, and its own --env",
		func(text string) error {
			inherit, err := strconv.ParseBool(text)
			u.InheritEnv = &inherit
			return err
		})
}
