// Command dist builds the assets of a release. `make dist` runs it from the root of the checkout.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/trueweight/trueweight/internal/cli/progress"
	"github.com/trueweight/trueweight/internal/release"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	dist := release.Dist{Source: ".", Compile: release.GoBuild, Log: progress.New(os.Stdout, time.Now())}
	flag.StringVar(&dist.Out, "out", "dist", "the directory for the assets")
	flag.StringVar(&dist.Base, "base", "docker.io/library/busybox:1.37-musl", "the image's base: an image, paths of static BusyBox binaries, or "+release.NoImage)
	platforms := flag.String("platforms", release.AllPlatforms, "the platforms to build for")
	flag.Parse()
	if dist.Platforms, err = release.ParsePlatforms(*platforms); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return dist.Make(ctx)
}
