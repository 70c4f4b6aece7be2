package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/pack"
)

func (e *env) packCommand() *cobra.Command {
	var options pack.Options
	cmd := e.command("pack", "Package this home's tools, upstreams and hooks for someone else",
		func(ctx context.Context, _ []string) error {
			e.progress.show("Packing")
			result, err := pack.Write(ctx, e.ops, options)
			if err != nil {
				return err
			}
			e.printJSON(result)
			e.printf("Wrote %d files to %s\nRuns on: %s", result.Files, result.Out, strings.Join(result.Platforms, ", "))
			var values []string
			for _, value := range result.Supply {
				values = append(values, value.Name+": "+value.Description)
			}
			e.section("The recipient supplies", values)
			e.section("Left out", result.LeftOut)
			e.section("Check", result.Warnings)
			e.section("Next", result.Next)
			return nil
		})
	cmd.Example = "  toolfunnel pack --name team-tools\n" +
		"  toolfunnel pack --format mcpb --name team-tools --version 1.0.0 --executable ~/Downloads/toolfunnel.exe"
	flags := cmd.Flags()
	flags.StringVar(&options.Format, "format", pack.Home, "write this `FORMAT`: home, npm or mcpb")
	completeFlag(cmd, "format", pack.Formats)
	flags.StringVar(&options.Name, "name", "", "call the pack `NAME` (default: the setting serverName, or else my-mcp)")
	flags.StringVar(&options.Version, "version", "", "give it this `VERSION` (default: serverVersion, or else 0.1.0)")
	flags.StringVar(&options.Description, "description", "", "describe it with `TEXT`")
	flags.StringVar(&options.Author, "author", "", "give `NAME` as its author")
	flags.StringVar(&options.Out, "out", "", "write it to `FOLDER` under dist/ in the home (default: its name)")
	flags.BoolVar(&options.Force, "force", false, "replace an earlier pack in that folder")
	flags.StringArrayVar(&options.Executables, "executable", nil,
		"include `FILE`, a toolfunnel program for another system; this may be repeated")
	flags.StringSliceVar(&options.Keep, "keep", nil,
		"pack the values with these `NAMES`, which are not secret, so that the recipient need not supply them")
	return cmd
}

func (e *env) section(title string, lines []string) {
	if len(lines) > 0 {
		e.printf("\n%s:\n  %s", title, strings.Join(lines, "\n  "))
	}
}
