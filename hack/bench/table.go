package main

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
)

type table struct{ *tabwriter.Writer }

func newTable() table { return table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)} }

// line leaves errors to Flush.
func (t table) line(format string, args ...any) { _, _ = fmt.Fprintf(t, format+"\n", args...) }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func spread(seconds []float64) string {
	return fmt.Sprintf("%.2f s (%.2f to %.2f)", median(seconds), slices.Min(seconds), slices.Max(seconds))
}
