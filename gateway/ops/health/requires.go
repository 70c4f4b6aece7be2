package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/proc"
)

// CheckRequirement says how a program that the home requires falls short, or returns nil.
func CheckRequirement(ctx context.Context, r home.Requirement) error {
	err := checkVersion(ctx, r)
	if err != nil && r.Why != "" {
		return fmt.Errorf("%w (%s)", err, r.Why)
	}
	return err
}

func checkVersion(ctx context.Context, r home.Requirement) error {
	if r.Command == "" || strings.ContainsAny(r.Command, `/\ `) {
		return fmt.Errorf("the command %q in requires must be a bare program name", r.Command)
	}
	command := proc.Command{Program: r.Command, Args: []string{cmp.Or(r.VersionArg, "--version")}}
	output, err := proc.Run(ctx, command, nil, proc.Limits{Time: 5 * time.Second, Output: 1 << 20})
	if _, missing := errors.AsType[*proc.NotFoundError](err); missing || r.Min == "" && err == nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", r.Command, command.Args[0], err)
	}
	found := regexp.MustCompile(`\d+(\.\d+)+`).FindString(string(output.Stdout) + "\n" + string(output.Stderr))
	if found == "" {
		return fmt.Errorf("%s %s printed no version: set versionArg", r.Command, command.Args[0])
	}
	if slices.Compare(numbers(found), numbers(r.Min)) < 0 {
		return fmt.Errorf("%s is version %s: install %s or later", r.Command, found, r.Min)
	}
	return nil
}

func numbers(version string) []int {
	parts := make([]int, 4)
	for i, part := range strings.SplitN(strings.TrimLeft(version, "v>= "), ".", len(parts)) {
		parts[i], _ = strconv.Atoi(part) // a suffix such as "0-rc1" counts as 0
	}
	return parts
}
