package config

import (
	"fmt"
	"slices"
	"strings"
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
	distance := func(key string) int { return editDistance(given, strings.ToLower(key)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Sprintf(": the nearest known key is %q", nearest)
}

// editDistance is the Levenshtein distance in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
