package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trueweight/trueweight/internal/cell"
	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/rehearse"
)

// newRehearse is `run` with specs that are made from manifests, so the two share every flag that describes a cell.
func (a Additions) newRehearse() *cobra.Command {
	cmd, r := a.newRun()
	r.rehearsal = &matrix.Rehearsal{}
	cmd.Use, cmd.Short = "rehearse -f PATH", "Drive your own Rollouts through a cell, under real traffic"
	cmd.Long = `Rehearse runs your Rollouts, Services, routes and gateway policies in a cell of your choice, with the test backend
in place of your pods. It takes each Rollout through every step to promotion, then through an abort and a rollback,
and judges a request for each match of each rule. It never contacts your cluster or pulls your images, and it lists
all that it changed, left out or could not cover. Results and exit statuses are as for "trueweight run".`
	cmd.Example = `  trueweight rehearse -f deploy/ --provider kong
  helm template ./chart | trueweight rehearse -f - --provider istio --values gateway.yaml
  trueweight rehearse -f deploy/ --plugin ./old-plugin --results before
  trueweight rehearse -f deploy/ --results after && trueweight report after --previous before`

	flags := cmd.Flags()
	flags.StringArrayVarP(&r.rehearsal.Files, "filename", "f", nil, "read manifests from this `path`: a file, a folder, or - for standard input; repeat it for more")
	flags.StringVarP(&r.rehearsal.Namespace, "namespace", "n", "", "the `namespace` of objects that name none (default \"default\")")
	flags.IntVar(&r.rehearsal.MaxReplicas, "max-replicas", 0, fmt.Sprintf("the most `pods` that a revision gets (default %d)", rehearse.DefaultMaxReplicas))
	flags.StringSliceVar(&r.rehearsal.LeaveOut, "leave-out", nil, "do without the objects of this `KIND[/NAME]`, such as a policy that asks for a login")
	flags.Lookup("cluster").Usage = "the cluster `type`: kind, embedded, or auto for kind if a container engine answers"
	flags.Lookup("focus").Usage = "rehearse only the Rollouts whose IDs match this label `filter`, such as /shop/"
	flags.VisitAll(func(flag *pflag.Flag) {
		if owner := flag.Annotations[clusterAnnotation]; owner != nil && owner[0] == cluster.Existing {
			flag.Hidden = true
		}
	})
	// A shell makes several paths of -f deploy/*.yaml.
	cmd.Args = func(cmd *cobra.Command, paths []string) error {
		r.rehearsal.Files = append(r.rehearsal.Files, paths...)
		if most := r.rehearsal.MaxReplicas; cmd.Flags().Changed("max-replicas") && (most < 1 || most > matrix.MostReplicas) {
			return fmt.Errorf("--max-replicas is %d: use 1 to %d", most, matrix.MostReplicas)
		}
		if strings.EqualFold(r.cluster, cluster.Existing) {
			return errors.New("a rehearsal never runs on a cluster of yours: use --cluster kind or embedded")
		}
		return nil
	}
	return cmd
}

// planRehearsal gives a run the specs of the manifests. Flags come before what the matrix says of the cell.
func (r *runCommand) planRehearsal(cmd *cobra.Command, run *cell.Run) (err error) {
	options, listed := *r.rehearsal, cmp.Or(run.Result.Cell.Rehearsal, &matrix.Rehearsal{})
	if len(options.Files) == 0 {
		options = matrix.Rehearsal{
			Files: listed.Files, Namespace: cmp.Or(options.Namespace, listed.Namespace),
			MaxReplicas: cmp.Or(options.MaxReplicas, listed.MaxReplicas), LeaveOut: append(options.LeaveOut, listed.LeaveOut...),
		}
	}
	switch {
	case len(options.Files) == 0:
		return errors.New("name your manifests with -f PATH, which takes a file, a folder, or - for standard input")
	case r.sandboxedAt != 0:
		// The first start has read them, and a pipe cannot be read twice.
		run.Input, err = io.ReadAll(cmd.InOrStdin())
	default:
		err = untilInterrupted(cmd, func() (err error) {
			run.Input, err = rehearse.Read(options, cmd.InOrStdin())
			return err
		})
	}
	if err != nil {
		return err
	}
	rehearsal, _, err := openRehearsal(run.Input, run.Result.Focus)
	if err != nil {
		return err
	}
	run.Suite, run.Result.Cell.Rehearsal = rehearsal.Specs, &options
	run.Result.ManifestsSHA256, run.Result.LeftOut = rehearsal.SHA256, rehearsal.LeftOut
	return nil
}

// openRehearsal also returns the specs that a focus selects, and refuses any that cannot run.
func openRehearsal(input []byte, focus string) (*rehearse.Rehearsal, runner.Suite, error) {
	rehearsal, err := rehearse.Open(input)
	if err != nil {
		return nil, nil, err
	}
	selected, err := runner.Suite(rehearsal.Specs).Select(focus)
	if err != nil {
		return nil, nil, err
	}
	return rehearsal, selected, rehearsal.Check(selected)
}

// SuiteOf returns the specs of a run, for one of Ginkgo's processes. Only a rehearsal has an input.
func (a Additions) SuiteOf(input []byte) (runner.Suite, error) {
	if len(input) == 0 {
		return a.Suite(), nil
	}
	rehearsal, err := rehearse.Open(input)
	if err != nil {
		return nil, err
	}
	return rehearsal.Specs, nil
}
