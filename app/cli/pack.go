package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/pack"
)

func (e *env) packCommand() *cobra.Command {
	var options pack.Options
	cmd := e.command("pack", "Package this home's tools, servers and hooks for someone else", cobra.NoArgs,
		func(ctx context.Context, _ []string) error {
			stop := e.progress("Packing")
			result, err := pack.Write(ctx, e.ops, options)
			stop()
			if err != nil {
				return err
			}
			if e.asJSON {
				return e.printJSON(result)
			}
			e.printf("Wrote %d files to %s\nRuns on: %s\n", result.Files, result.Out, strings.Join(result.Platforms, ", "))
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
	set := cmd.Flags()
	set.StringVar(&options.Format, "format", pack.Home, "home, npm or mcpb")
	set.StringVar(&options.Name, "name", "", "the pack's name (default: serverName, else my-mcp)")
	set.StringVar(&options.Version, "version", "", "its version (default: serverVersion, else 0.1.0)")
	set.StringVar(&options.Description, "description", "", "one sentence about it")
	set.StringVar(&options.Author, "author", "", "who made it")
	set.StringVar(&options.Out, "out", "", "the name of its folder under dist/ in the home (default: its name)")
	set.BoolVar(&options.Force, "force", false, "replace an earlier pack in that folder")
	set.StringArrayVar(&options.Executables, "executable", nil,
		"a toolfunnel executable for another platform; may be repeated")
	set.StringSliceVar(&options.Keep, "keep", nil,
		"a value from the list to supply that is no secret, and travels as it is")
	// The flag exists.
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(pack.Formats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (e *env) section(title string, lines []string) {
	if len(lines) > 0 {
		e.printf("\n%s:\n  %s\n", title, strings.Join(lines, "\n  "))
	}
}
