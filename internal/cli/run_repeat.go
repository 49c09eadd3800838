package cli

import (
	"maps"
	"net/url"
	"slices"

	"github.com/spf13/cobra"
)

// repeatedFlags returns the flags, as the user gave them, that change what runs and that the result does not hold.
func (r *runCommand) repeatedFlags(cmd *cobra.Command) []string {
	var flags []string
	for _, name := range []string{"matrix", "plugin", "parallel", "attach", "charts", "images", "registry-mirror", "node-image"} {
		flag := cmd.Flags().Lookup(name)
		value := flag.Value.String()
		if value == flag.DefValue {
			continue
		}
		// The command is published with the table.
		if address, err := url.Parse(value); err == nil && address.User != nil {
			address.User = nil
			value = address.String()
		}
		flags = append(flags, "--"+name, value)
	}
	for _, name := range slices.Sorted(maps.Keys(r.programs)) {
		flags = append(flags, "--program", name+"="+r.programs[name])
	}
	return flags
}
