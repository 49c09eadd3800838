package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/report"
	"github.com/trueweight/trueweight/internal/run"
)

func newCompare() *cobra.Command {
	config := &run.Config{}
	cmd := newRehearse(config)
	cmd.Use, cmd.Short = "compare -f PATH --from A --to B", "Say whether your own Rollouts are safe to take from one version to another"
	cmd.Long = `Compare rehearses your manifests twice, and prints the two side by side for each Rollout. A and B are versions of the
gateway, or FLAG=VALUE for any flag of "trueweight run". All else is the same on both sides.

Exit status: 0 if every Rollout passes on B, 1 if one fails there or doctor finds an error, 2 for bad input,
3 if a side could not be judged.`
	cmd.Example = `  trueweight compare -f deploy/ --provider traefik --from 3.6.12 --to 3.7.3 --values traefik.yaml
  trueweight compare -f deploy/ --from rollouts=1.8.3 --to rollouts=1.10.1
  trueweight compare -f deploy/ --provider kong --from plugin=./community --to plugin=./gatewayapi-plugin`
	from := cmd.Flags().StringArray("from", nil, "what you run now, as `[FLAG=]VALUE`; repeat it for more")
	to := cmd.Flags().StringArray("to", nil, "what you want to run, as `[FLAG=]VALUE`; repeat it for more")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*from) == 0 || len(*to) == 0 || slices.Equal(*from, *to) {
			return errors.New("name two different sides, as in --from 3.6.12 --to 3.7.1")
		}
		if config.Keep || config.Attach != "" {
			return errors.New("each side has a cluster of its own: leave out --keep and --attach")
		}
		plans, err := config.Sides(cmd.Context(), *from, *to, cmd.InOrStdin(), cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		return doctorFirst(cmd, plans[1], func() error {
			var sides [2]*report.Entry
			for i, settings := range [][]string{*from, *to} {
				plans[i].Result.Started = time.Now().UTC() // Both were planned before the first one ran.
				r, err := plans[i].Launch(cmd.Context(), os.Stderr, os.Stderr)
				if sides[i] = (&report.Entry{Name: strings.Join(settings, " "), Result: r}); r == nil || r.NotRun != "" || r.Interrupted {
					return fmt.Errorf("on %s: %w", sides[i].Name, err)
				}
			}
			return report.Compare(cmd.OutOrStdout(), sides[0], sides[1])
		})
	}
	return cmd
}
