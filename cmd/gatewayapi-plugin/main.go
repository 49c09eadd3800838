// Command gatewayapi-plugin is the traffic router that the Argo Rollouts controller starts.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/trueweight/trueweight/plugin"
)

// version is set by the release build.
var version = "dev"

func main() {
	opts, showVersion, err := parseFlags(os.Args[1:])
	switch {
	case errors.Is(err, flag.ErrHelp):
	case err != nil:
		// The prefix keeps the line's level in the controller's log.
		fmt.Fprintf(os.Stderr, "[ERROR] %v: correct args in the argo-rollouts-config ConfigMap\n", err)
		os.Exit(2)
	case showVersion:
		fmt.Println("gatewayapi-plugin (trueweight)", version)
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
	flags.BoolVar(&showVersion, "version", false, "print the version and exit")
	if err := flags.Parse(args); err != nil {
		return opts, false, err
	}
	if opts.CallTimeout <= 0 || opts.Burst < 0 {
		return opts, false, errors.New("callTimeout must be above 0, and kubeClientBurst must not be negative")
	}
	opts.Log, opts.JSONLog, opts.QPS = os.Stderr, strings.EqualFold(*format, "json"), -1
	flags.Visit(func(f *flag.Flag) {
		if strings.HasPrefix(f.Name, "kubeClient") {
			opts.QPS = float32(*qps)
		}
	})
	return opts, showVersion, nil
}
