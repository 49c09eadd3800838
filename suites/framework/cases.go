package framework

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/onsi/ginkgo/v2"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/traffic"
)

// Matching is that a request reaches the backend that its route promises, in the promised form.
const Matching Check = "matching"

// Case is a request, and the answer that it must get every time.
type Case struct {
	Request traffic.Request
	// Want is compared by its App, Revision, Path and Echo, where they are set.
	Want backend.Answer
}

// Reaches returns the case of a request that a revision of the app must answer.
func (a *App) Reaches(revision string, request traffic.Request) Case {
	return Case{request, backend.Answer{App: a.Name, Revision: revision}}
}

// Reaches returns the case of a request that the Service must answer.
func (s *Service) Reaches(request traffic.Request) Case {
	return Case{request, backend.Answer{App: s.Name}}
}

// ExpectCases sends each request many times, and expects the same answer to all. It does not wait, so a probe must
// have shown that the gateway is up to date. Unlike a probe, a case sends nothing for the rest of the spec.
func (e *Env) ExpectCases(cases ...Case) {
	ginkgo.By(fmt.Sprintf("expecting %d kinds of request to be routed exactly", len(cases)))
	errs := make([]error, len(cases))
	var samples sync.WaitGroup
	for i, c := range cases {
		samples.Go(func() {
			if err := e.sampleCase(c); err != nil {
				errs[i] = fmt.Errorf("%s: %w", c.Request, err)
			}
		})
	}
	samples.Wait()
	if err := errors.Join(errs...); err != nil {
		e.Failf(Matching, "%v", err)
	}
}

func (e *Env) sampleCase(c Case) error {
	client := traffic.NewClient(c.Request)
	defer client.Close()
	judge := traffic.NewJudge(traffic.Split{c.Want.App: 1}, c.Request.Protocol.Tolerance())
	for judge.Verdict() == traffic.Undecided {
		answer, err := client.Do(e.Ctx, false)
		if err != nil {
			return fmt.Errorf("wanted an answer from %s; saw: %w", c.Want.App, err)
		}
		if err := c.compare(answer); err != nil {
			return err
		}
		judge.Add(answer.App)
	}
	return nil
}

func (c Case) compare(answer backend.Answer) error {
	if answer.App != c.Want.App || c.Want.Revision != "" && answer.Revision != c.Want.Revision {
		return fmt.Errorf("wanted %s %s; saw %s %s", c.Want.App, cmp.Or(c.Want.Revision, "at any revision"), answer.App, answer.Revision)
	}
	if c.Want.Path != "" && answer.Path != c.Want.Path {
		return fmt.Errorf("wanted it to arrive as %s; saw %s", c.Want.Path, answer.Path)
	}
	for name, value := range c.Want.Echo {
		if answer.Echo[name] != value {
			return fmt.Errorf("wanted it to arrive with %s: %s; saw %s", name, value, cmp.Or(answer.Echo[name], "no such header"))
		}
	}
	return nil
}
