package suites

import (
	"fmt"
	"slices"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/traffic"
)

const (
	// clientSides is that a client keeps its version, until a higher weight or the way back moves it.
	clientSides framework.Check = "client-sides"
	// clientShare is that the canary has the step's share of the clients.
	clientShare framework.Check = "client-share"
)

// crowd is clients of the default app, each with its own id or cookie jar. It remembers who was on the canary, v2.
type crowd struct {
	env      *framework.Env
	name     string
	request  traffic.Request
	visitors []*traffic.Visitor
	onCanary []bool
	// inspect, if set, says what is wrong with an answer.
	inspect func(backend.Answer) error
}

// newCrowd gives each client the headers that identify returns.
func newCrowd(e *framework.Env, name string, size int, request traffic.Request, identify func() map[string]string) *crowd {
	c := &crowd{env: e, name: name, request: request, onCanary: make([]bool, size)}
	for range size {
		c.visitors = append(c.visitors, traffic.NewVisitor(identify()))
	}
	return c
}

// visit has every client send one request, and returns whom the canary answered.
func (c *crowd) visit() []bool {
	e := c.env
	answers, err := traffic.Visit(e.Ctx, c.request, c.visitors)
	if err != nil {
		e.Failf(framework.FailedRequests, "wanted an answer for each of the %s; saw %v", c.name, err)
	}
	sides := make([]bool, len(answers))
	for i, answer := range answers {
		if answer.App != e.App.Name || answer.Namespace != e.Namespace {
			e.Failf(framework.WrongBackend, "wanted the app to answer the %s; saw %s/%s", c.name, answer.Namespace, answer.App)
		}
		if c.inspect != nil {
			if err := c.inspect(answer); err != nil {
				e.Failf(keptFields, "wanted the %s to keep their rule's filter; saw %v", c.name, err)
			}
		}
		sides[i] = answer.Marked || answer.Revision == "v2"
	}
	return sides
}

// countSides counts the clients for which a test holds, given their sides at two visits.
func countSides(then, now []bool, test func(was, is bool) bool) (n int) {
	for i := range now {
		if test(then[i], now[i]) {
			n++
		}
	}
	return n
}

// expectShare wants a percentage of the clients on the canary. Unless that is 0, all who were there before must still be.
func (c *crowd) expectShare(percent float64) {
	now := c.visit()
	if back := countSides(c.onCanary, now, func(was, is bool) bool { return was && !is }); back > 0 && percent > 0 {
		c.env.Failf(clientSides, "wanted none of the %s to leave the canary at %g%%; saw %d go back to stable", c.name, percent, back)
	}
	hits := countSides(now, now, func(_, is bool) bool { return is })
	seen := fmt.Sprintf("%d of %d (%.1f%%)", hits, len(now), 100*float64(hits)/float64(len(now)))
	if !traffic.Plausible(hits, len(now), percent/100) {
		c.env.Failf(clientShare, "wanted %g%% of the %s on the canary; saw %s", percent, c.name, seen)
	}
	c.env.Notef("At %g%%, the canary had %s of the %s.", percent, seen, c.name)
	c.onCanary = now
}

// expectSameSides has every client come again within a step.
func (c *crowd) expectSameSides() {
	if moved := countSides(c.onCanary, c.visit(), func(was, is bool) bool { return was != is }); moved > 0 {
		c.env.Failf(clientSides, "wanted each of the %s to keep its side within a step; saw %d change", c.name, moved)
	}
}

// expectOthersThan wants few of an earlier attempt's first clients on the canary. A new draw at 10% takes a tenth of them.
func (c *crowd) expectOthersThan(first []bool) {
	again := countSides(first, c.onCanary, func(was, is bool) bool { return was && is })
	all := countSides(first, first, func(was, _ bool) bool { return was })
	if again > all/4 {
		c.env.Failf(clientSides, "wanted a retry to begin with other clients; saw %d of the first %d again", again, all)
	}
	c.env.Notef("The retry took %d of the first attempt's first %d clients.", again, all)
}

// oneOn returns the request of some client on that side, as it would send it now.
func (c *crowd) oneOn(canary bool) traffic.Request {
	return c.visitors[slices.Index(c.onCanary, canary)].Freeze(c.request)
}
