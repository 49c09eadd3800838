// Command trueweight proves with real traffic that an Argo Rollouts plugin, a gateway and a Gateway API version work together.
package main

import "github.com/trueweight/trueweight/internal/cli"

func main() { cli.Main() }
