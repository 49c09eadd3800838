package cli

import (
	"fmt"
	"net/netip"
	"os"

	"github.com/spf13/cobra"

	"github.com/trueweight/trueweight/internal/cli/exit"
	"github.com/trueweight/trueweight/suites/backend"
)

func newBackend() *cobra.Command {
	config := backend.Config{Ports: backend.PodPorts()}
	command := &cobra.Command{
		Use:    "backend",
		Short:  "Serve as the application that the specs roll out",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var err error
			if config.IP, err = netip.ParseAddr(os.Getenv("POD_IP")); err != nil {
				return fmt.Errorf("set POD_IP to the address to listen on: %w", err)
			}
			config.Identity.Namespace, config.Identity.Pod = os.Getenv("POD_NAMESPACE"), os.Getenv("POD_NAME")
			server, err := backend.Start(config)
			if err != nil {
				return exit.With(exit.CannotRun, err)
			}
			server.Wait(command.Context())
			return nil
		},
	}
	command.Flags().StringVar(&config.Identity.App, "app", "", "the application's name in answers")
	command.Flags().StringVar(&config.Identity.Revision, "revision", "", "the revision's name in answers")
	command.Flags().BoolVar(&config.NeverReady, "never-ready", false, "fail every readiness probe")
	command.Flags().DurationVar(&config.Drain, "drain", backend.Drain, "go on serving for this long after SIGTERM")
	command.Flags().BoolVar(&config.Fail, "fail", false, "answer every HTTP request with 500")
	for name, ports := range map[string]*[]int32{"http": &config.More.HTTP, "tcp": &config.More.TCP, "tls": &config.More.TLS, "udp": &config.More.UDP} {
		command.Flags().Int32SliceVar(ports, name+"-port", nil, "serve that protocol on this port too")
	}
	return command
}
