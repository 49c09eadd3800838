package cli

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/result"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value string
	words []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.words, "|") }

func (c *choice) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(c.words, word) {
		return errors.New("use one of " + strings.Join(c.words, ", "))
	}
	c.value = word
	return nil
}

// choiceFlag adds a flag whose default is the first of the words.
func choiceFlag(cmd *cobra.Command, name, shorthand, usage string, words ...string) *string {
	c := &choice{words[0], words}
	cmd.Flags().VarP(c, name, shorthand, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	return &c.value
}

func outputFlag(cmd *cobra.Command, formats ...string) *string {
	return choiceFlag(cmd, "output", "o", "the format to print", formats...)
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func historyFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("history", "", "push the results to the branch "+result.HistoryBranch+" of this Git `repository`, and count the attempts that are there")
}

// resultsFlag adds --results, and returns the function that joins it with the arguments, which mean the same.
func resultsFlag(cmd *cobra.Command) func(args []string) []string {
	paths := cmd.Flags().StringArray("results", nil, "a result file, or a `directory` that holds some; may be repeated (default \"results\")")
	return func(args []string) []string {
		if len(*paths)+len(args) == 0 {
			return []string{"results"}
		}
		return slices.Concat(*paths, args)
	}
}
