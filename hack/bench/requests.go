package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework/target"
	"github.com/trueweight/trueweight/suites/traffic"
)

const canaryRevision = "v2"

func (f *fleet) requests(name string) *traffic.Client {
	return traffic.NewClient(traffic.Request{Protocol: traffic.HTTP, Address: f.cell.Listeners[target.HTTP].Address, Host: name + ".example.com", Path: "/", Dialer: f.cell.Dialer()})
}

// poll repeats a check until it holds.
func poll(ctx context.Context, what string, interval time.Duration, holds func() bool) error {
	for bound := time.Now().Add(waveBound); !holds(); time.Sleep(interval) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if time.Now().After(bound) {
			return fmt.Errorf("waited %s for %s", waveBound, what)
		}
	}
	return nil
}

// awaitServed returns when the last of the routes began to serve a weight of 0 or of lastWeight. It begins with
// the route that was written last, since the others are served by then.
func (f *fleet) awaitServed(ctx context.Context, rollouts []string, weight int) (served time.Time, err error) {
	// This tells 50% from the earlier step's 10%, and errs less than once in 1,000 times.
	const sample, least = 60, 15
	f.mu.Lock()
	rollouts = slices.SortedFunc(slices.Values(rollouts), func(a, b string) int { return f.written[b].Compare(f.written[a]) })
	f.mu.Unlock()
	served = time.Now()
	for _, name := range rollouts {
		requests := f.requests(name)
		err := poll(ctx, fmt.Sprint(name, " to serve weight ", weight), 100*time.Millisecond, func() bool {
			canary := 0
			for range sample {
				answer, err := requests.Do(ctx, false)
				if err == nil && answer.Revision == canaryRevision {
					canary++
				}
				if err == nil && (weight == 0 || canary == least) {
					return true
				}
			}
			served = time.Now()
			return false
		})
		if err != nil {
			return served, err
		}
	}
	return served, nil
}

// lastCanaryResponse sends requests from an abort until the route is back and stable alone has answered for a while.
// A request that fails counts as the canary's.
func (f *fleet) lastCanaryResponse(ctx context.Context, name string, interval time.Duration, abort func() error) (last time.Time, err error) {
	// Longer than Traefik's 2 s between reloads.
	const quiet = 3 * time.Second
	requests := f.requests(name)
	err = together(abort, func() error {
		return poll(ctx, "the canary of "+name+" to stop answering", interval, func() bool {
			if answer, err := requests.Do(ctx, false); err != nil || answer.Revision == canaryRevision {
				last = time.Now()
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			return f.back(name) && time.Since(f.written[name]) > quiet && time.Since(last) > quiet
		})
	})
	return last, err
}

// timeEdit has a route add a header, and returns how long that took to reach requests.
func (f *fleet) timeEdit(ctx context.Context, name string) (time.Duration, error) {
	const header = backend.EchoPrefix + "Edit"
	const patch = `[{"op": "add", "path": "/spec/rules/0/filters",
		"value": [{"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": [{"name": %q, "value": %q}]}}]}]`
	edited, requests, route := time.Now(), f.requests(name), &gatewayv1.HTTPRoute{}
	route.Namespace, route.Name = namespace, name
	value := fmt.Sprint(edited.UnixNano())
	if err := f.client.Patch(ctx, route, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, patch, header, value))); err != nil {
		return 0, err
	}
	err := poll(ctx, "an edit of "+name+" to be served", 10*time.Millisecond, func() bool {
		answer, err := requests.Do(ctx, false)
		return err == nil && answer.Echo[header] == value
	})
	return time.Since(edited), err
}
