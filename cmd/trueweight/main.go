// Command trueweight proves with real traffic that an Argo Rollouts plugin, a gateway and a Gateway API version work together.
package main

import (
	"os"

	"github.com/trueweight/trueweight/internal/cli"
)

func main() { os.Exit(int(cli.Main(os.Args[1:], os.Stdout, os.Stderr))) }
