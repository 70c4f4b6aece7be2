package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// An action is the work of a command.
type action func(ctx context.Context, args []string) error

// command makes a command that works on the home. Use is its name and its arguments, and
// summary is one sentence, to which the caller may add in Long.
func (e *env) command(use, summary string, run action) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: summary, Long: summary + ".", Args: countArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := e.open(); err != nil {
				return err
			}
			return run(cmd.Context(), args)
		},
	}
}

// countArguments goes by the usage line: its first words in capitals are needed, and "..." allows any number more.
func countArguments(cmd *cobra.Command, given []string) error {
	words := strings.Fields(cmd.Use)[1:]
	for i, word := range words {
		if word[0] < 'A' || word[0] > 'Z' {
			break
		}
		if i == len(given) {
			return fmt.Errorf("the argument %s is missing\nusage: %s", strings.TrimSuffix(word, "..."), cmd.UseLine())
		}
	}
	if len(given) > len(words) && !strings.Contains(cmd.Use, "...") {
		return fmt.Errorf("there are too many arguments\nusage: %s", cmd.UseLine()) // one may be a secret
	}
	return nil
}

// group makes a command that only holds others. A word that names none of them is an error.
func group(use, summary string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: summary, Long: summary + ".", SuggestionsMinimumDistance: 2}
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return unknownCommand(cmd, args[0])
	}
	parent.AddCommand(commands...)
	return parent
}

func unknownCommand(parent *cobra.Command, word string) error {
	if near := parent.SuggestionsFor(word); len(near) > 0 {
		return fmt.Errorf("unknown command %q: did you mean `%s %s`?", word, parent.CommandPath(), near[0])
	}
	return fmt.Errorf("unknown command %q: see `%s --help`", word, parent.CommandPath())
}

// commandOn is command for arguments that the shell can complete with names from the home.
func (e *env) commandOn(names func() []string, use, summary string, run action) *cobra.Command {
	cmd := e.command(use, summary, run)
	cmd.ValidArgsFunction = func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		if _, err := e.open(); err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return names(), cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

func completeFlag(cmd *cobra.Command, flag string, values []string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func explainFlagError(cmd *cobra.Command, err error) error {
	message := err.Error()
	if unread, found := errors.AsType[*strconv.NumError](err); found {
		kinds := map[string]string{"ParseBool": "true or false", "ParseInt": "a whole number", "ParseFloat": "a number"}
		message = strings.Replace(message, unread.Error(), "it must be "+kinds[unread.Func], 1)
	}
	return fmt.Errorf("%s: see `%s --help`", message, cmd.CommandPath())
}

// refuseWith says so if a flag has been given together with one of the others.
func (e *env) refuseWith(flag string, others ...string) error {
	if at := slices.IndexFunc(others, e.isGiven); at >= 0 && e.isGiven(flag) {
		return fmt.Errorf("--%s and --%s cannot be used together: leave one out", flag, others[at])
	}
	return nil
}

// refuseWithout says so if one of the others has been given without the flag that they go with.
func (e *env) refuseWithout(flag string, others ...string) error {
	if at := slices.IndexFunc(others, e.isGiven); at >= 0 && !e.isGiven(flag) {
		return fmt.Errorf("--%s works only with --%s: add that, or leave it out", others[at], flag)
	}
	return nil
}

// addOptionalBool adds a flag whose value stays nil unless it is given.
func addOptionalBool(cmd *cobra.Command, value **bool, name, usage string) {
	cmd.Flags().BoolFunc(name, usage, func(text string) error {
		given, err := strconv.ParseBool(text)
		*value = &given
		return err
	})
}

// addPath adds a flag for a path that will be read from other folders than the one in which it was typed.
func addPath(cmd *cobra.Command, path *string, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		*path = wholePath(text)
		return nil
	})
}

// wholePath makes a path from the current folder absolute. One that starts with ~ or a variable stays.
func wholePath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && path != "" && path[0] != '~' && path[0] != '$' {
		return absolute
	}
	return path
}
