// Command bench times plugin binaries: in aborts, in a wave of canaries, in an idle resync, and with many canaries in progress.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/suites/backend"
)

// noLimit lifts the request rate of either plugin, as busy teams do.
var noLimit = []string{"-kubeClientQPS=100000", "-kubeClientBurst=100000"}

// options are the flags that the benchmarks share.
type options struct {
	plugin, peer string
	// provider, if set, replaces the gateways of the benchmarks that have one, and rounds is how often those run.
	provider string
	rounds   int
}

var benchmarks = map[string]func(context.Context, options) error{
	"aborts": aborts.run, "wave": wave.run, "resync": benchResync, "canaries": benchCanaries,
}

func main() {
	process.Main("bench", func(ctx context.Context) error {
		// The embedded cluster starts this program again: as its sandbox, and as each pod.
		switch args := append(os.Args[1:], ""); args[0] {
		case embedded.Command:
			return embedded.Serve(ctx, nil)
		case backend.Command:
			return backend.Serve(ctx, os.Args[2:])
		}
		process.CleansUp()
		return run(ctx, os.Args[1:])
	})
}

func run(ctx context.Context, args []string) error {
	const all = "aborts,wave,resync,canaries"
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	var o options
	flags.StringVar(&o.plugin, "plugin", "bin/gatewayapi-plugin", "the plugin to time")
	flags.StringVar(&o.peer, "peer", "", "another plugin binary to compare it with")
	flags.StringVar(&o.provider, "provider", "", "the only gateway to use")
	flags.IntVar(&o.rounds, "rounds", 3, "how many clusters each plugin gets on each gateway")
	only := flags.String("only", all, "the benchmarks to run")
	_ = flags.Parse(args) // It exits on an error.
	names := strings.Split(*only, ",")
	if i := slices.IndexFunc(names, func(name string) bool { return benchmarks[name] == nil }); i >= 0 {
		return fmt.Errorf("there is no benchmark %q: use some of %s", names[i], all)
	}
	if o.rounds < 1 {
		return fmt.Errorf("%d rounds would measure nothing: ask for 1 or more", o.rounds)
	}
	for _, binary := range []string{o.plugin, o.peer} {
		if info, err := os.Stat(binary); binary != "" && (err != nil || info.IsDir()) {
			return errors.Join(fmt.Errorf("%s is not a plugin binary: name one that is built for this machine", binary), err)
		}
	}
	fmt.Printf("%d workers, %d cores, %s/%s; medians\n", workers, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	for _, name := range names {
		fmt.Println()
		if err := benchmarks[name](ctx, o); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
