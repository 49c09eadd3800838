package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// hint says which of the known keys the user may have meant.
func hint(given string, known []string) string {
	given = strings.ToLower(given)
	if given == "useheaderroutes" {
		return ": it belongs in an entry of httpRoutes or grpcRoutes"
	}
	const longestWorthComparing = 64
	if len(given) > longestWorthComparing {
		return ""
	}
	distance := func(key string) int { return levenshtein.ComputeDistance(given, strings.ToLower(key)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Sprintf(": the nearest known key is %q", nearest)
}
