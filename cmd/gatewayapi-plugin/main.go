// Command gatewayapi-plugin is the traffic router that the Argo Rollouts controller starts.
package main

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/trueweight/trueweight/plugin"
)

// version is what hack/plugin-version printed. `make plugin` and `make dist` set it.
var version string

// buildVersion falls back on what `go install` and `go build` stamp into the binary.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func main() {
	opts, showVersion, err := parseFlags(os.Args[1:])
	switch {
	case errors.Is(err, flag.ErrHelp):
	case err != nil:
		// The prefix keeps the line's level in the controller's log.
		fmt.Fprintf(os.Stderr, "[ERROR] %v: correct args in the argo-rollouts-config ConfigMap\n", err)
		os.Exit(2)
	case showVersion:
		fmt.Println("gatewayapi-plugin (trueweight)", opts.Version)
	default:
		plugin.Serve(opts)
	}
}

func parseFlags(args []string) (opts plugin.Options, showVersion bool, err error) {
	flags := flag.NewFlagSet("gatewayapi-plugin", flag.ContinueOnError)
	qps := flags.Int("kubeClientQPS", 0, "requests a second to the API server; 0 means 5 (with neither this nor kubeClientBurst, no limit)")
	flags.IntVar(&opts.Burst, "kubeClientBurst", 0, "requests in a burst; 0 means 10")
	format := flags.String("logformat", "text", "text or json")
	flags.DurationVar(&opts.CallTimeout, "callTimeout", 20*time.Second, "deadline of each call from the controller")
	follow := flags.Bool("follower", true, "follow canaries between the controller's calls; write -follower=false to turn that off")
	flags.StringVar(&opts.MetricsAddress, "metricsAddress", "", "serve Prometheus metrics at this `host:port`, such as :8091")
	flags.BoolVar(&showVersion, "version", false, "print the version and exit")
	if err := flags.Parse(args); err != nil {
		return opts, false, err
	}
	if opts.CallTimeout <= 0 || opts.Burst < 0 {
		return opts, false, errors.New("callTimeout must be above 0, and kubeClientBurst must not be negative")
	}
	if _, _, err := net.SplitHostPort(opts.MetricsAddress); opts.MetricsAddress != "" && err != nil {
		return opts, false, fmt.Errorf("metricsAddress must be host:port or :port, not %q", opts.MetricsAddress)
	}
	if stray := flags.Arg(0); stray == "true" || stray == "false" {
		return opts, false, fmt.Errorf("%q stands alone: write a flag and its value as one word, as in -follower=%[1]s", stray)
	}
	opts.NoFollower, opts.Version = !*follow, buildVersion()
	opts.Log, opts.JSONLog, opts.QPS = os.Stderr, strings.EqualFold(*format, "json"), -1
	flags.Visit(func(f *flag.Flag) {
		if strings.HasPrefix(f.Name, "kubeClient") {
			opts.QPS = float32(*qps)
		}
	})
	return opts, showVersion, nil
}
