// Command bench times plugin binaries: in an idle resync, in a wave of canaries, and with many canaries in progress.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
)

// noLimit lifts the request rate of either plugin, as busy teams do.
var noLimit = []string{"-kubeClientQPS=100000", "-kubeClientBurst=100000"}

// options are the flags that the benchmarks share.
type options struct {
	plugin, peer string
	// provider is the wave's gateway.
	provider string
}

var benchmarks = map[string]func(context.Context, io.Writer, options) error{
	"resync": benchResync, "wave": benchWave, "canaries": benchCanaries,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The wave starts this program again: in a sandbox, and as each pod.
	command := run
	if len(os.Args) > 1 && subcommands[os.Args[1]] != nil {
		command = subcommands[os.Args[1]]
	}
	err := command(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	const all = "resync,wave,canaries"
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	var o options
	flags.StringVar(&o.plugin, "plugin", "bin/gatewayapi-plugin", "the plugin to time")
	flags.StringVar(&o.peer, "peer", "", "another plugin binary to compare it with")
	// The default cell's Traefik writes five statuses a second, so a wave there would time little else.
	flags.StringVar(&o.provider, "provider", "istio", "the wave's gateway")
	only := flags.String("only", all, "the benchmarks to run")
	_ = flags.Parse(args) // It exits on an error.
	names := strings.Split(*only, ",")
	if i := slices.IndexFunc(names, func(name string) bool { return benchmarks[name] == nil }); i >= 0 {
		return fmt.Errorf("there is no benchmark %q: use some of %s", names[i], all)
	}
	for _, binary := range []string{o.plugin, o.peer} {
		if info, err := os.Stat(binary); binary != "" && (err != nil || info.IsDir()) {
			return errors.Join(fmt.Errorf("%s is not a plugin binary: name one that is built for this machine", binary), err)
		}
	}
	fmt.Printf("%d workers, %d cores, %s/%s; medians\n", workers, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	for _, name := range names {
		fmt.Println()
		if err := benchmarks[name](ctx, os.Stdout, o); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

// line leaves errors to Flush.
func (t table) line(format string, args ...any) { _, _ = fmt.Fprintf(t, format+"\n", args...) }
