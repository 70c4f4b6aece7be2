package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/app/doctor"
	"toolfunnel/gateway"
)

func (e *env) doctorCommand() *cobra.Command {
	cmd := e.command("doctor", "Check every file, interpreter, upstream, hook and client", cobra.NoArgs,
		func(ctx context.Context, _ []string) error {
			stop := e.progress("Checking, and starting each upstream once")
			report := doctor.Check(ctx, e.home, gateway.ProjectDir())
			e.checkClients(&report)
			stop()
			counts := map[string]int{}
			for _, finding := range report {
				counts[finding.Level]++
				if !e.asJSON && finding.Detail != "" {
					e.printf("%-8s %s %s: %s\n", finding.Level, finding.Kind, finding.Subject,
						strings.ReplaceAll(finding.Detail, "\n", "\n         "))
				}
			}
			err := e.done(nil, report, "%d checks in %s. Problems: %d. Warnings: %d.", len(report), e.home.Dir,
				counts[doctor.Problem], counts[doctor.Warning])
			if err == nil && counts[doctor.Problem] > 0 {
				return exitCode(1)
			}
			return err
		})
	cmd.Long = cmd.Short + ", and say how to fix what is wrong. It exits with 1 if there is a problem."
	return cmd
}
