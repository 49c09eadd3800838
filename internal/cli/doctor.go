package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/internal/doctor"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [ROLLOUT]",
		Short: "Say why a canary will not work on your cluster, and what to change",
		Long: `Doctor reads the Rollouts that use the plugin, their routes, Services and gateways, and the
controller's settings and permissions. It changes nothing and downloads nothing.

Exit status: 1 if it found an error; 3 if it could not read the Rollouts; otherwise 0.`,
		Example: `  trueweight doctor
  trueweight doctor checkout --namespace shop --context staging
  trueweight doctor --plugin ./gatewayapi-plugin-linux-amd64 --output json`,
		Args: cobra.MaximumNArgs(1),
	}
	var options doctor.Options
	rules, overrides, flags := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}, cmd.Flags()
	flags.StringVar(&rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `file` (default: as kubectl)")
	flags.StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig's context, by `name`")
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "examine only the Rollouts of this `namespace` (default: all)")
	flags.StringVar(&options.ControllerNamespace, "controller-namespace", "", "the `namespace` of the Rollouts controller (default: found)")
	flags.StringVar(&options.Plugin, "plugin", "", "also check this copy of the plugin's `binary`, which needs no cluster")
	flags.StringVar(&options.Arch, "arch", "", "the `architecture` that the plugin must run on, such as arm64 (default: the nodes')")
	output := outputFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			options.Rollout = args[0]
		}
		if info, err := os.Stat(options.Plugin); options.Plugin != "" && (err != nil || !info.Mode().IsRegular()) {
			return fmt.Errorf("--plugin: %s is not a file", options.Plugin)
		}
		diagnosis := doctor.Examine(cmd.Context(), clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig, options)
		var err error
		if *output == "json" {
			err = printJSON(cmd.OutOrStdout(), diagnosis)
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), diagnosis)
		}
		switch {
		case err != nil:
			return err
		case diagnosis.Count(doctor.Error) > 0:
			return exit.With(exit.Failed, errors.New("the errors above will keep a canary from working"))
		case !diagnosis.Complete:
			return exit.With(exit.CannotRun, errors.New("the Rollouts could not be examined"))
		default:
			return nil
		}
	}
	return cmd
}
