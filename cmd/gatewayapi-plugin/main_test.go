package main

import (
	"strings"
	"testing"
)

func TestOnlyAFlagLimitsTheRequestRate(t *testing.T) {
	// For client-go a negative rate is no limit, and 0 is its default.
	for args, want := range map[string]float32{"": -1, "-logformat=JSON": -1, "--kubeClientQPS=50": 50, "-kubeClientQPS=0": 0, "-kubeClientBurst 20": 0} {
		if opts, _, err := parseFlags(strings.Fields(args)); err != nil || opts.QPS != want {
			t.Errorf("%q: rate %v and error %v, want rate %v", args, opts.QPS, err, want)
		}
	}
}
