package framework

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/traffic"
)

// MirrorCheck is that the canary gets a copy of the requested share of requests.
const MirrorCheck Check = "mirror"

const (
	tallyPath = "/tally"
	// Copies can only be counted afterwards, so a sample grows by batches.
	batchSenders, batchEach = 5, 100
	// A copy may arrive after its original was answered. Where all must arrive, the last is worth a longer wait.
	copyLag, lastCopyLag = 400 * time.Millisecond, 5 * time.Second

	copied, notCopied = "mirrored", "not mirrored"
)

// MirrorRoute returns a step that mirrors GET requests to the canary. A nil percentage means all of them.
func MirrorRoute(name string, percentage *int32) Step {
	return Step{SetMirrorRoute: &rolloutsv1.SetMirrorRoute{
		Name: name, Percentage: percentage, Match: []rolloutsv1.RouteMatch{{Method: &rolloutsv1.StringMatch{Exact: "GET"}}},
	}}
}

// Tally asks the canary's only pod how many requests it got, since no client sees the answer to a mirrored request.
type Tally struct {
	app    *App
	report traffic.Request
}

// AddTally adds a route of its own to the canary Service, through which the count is read.
func (a *App) AddTally() *Tally {
	route := a.env.AddRoute(HTTPRoute, "tally", Rule(tallyPath, Ref(HTTPRoute, a.CanaryService, 1)))
	return &Tally{app: a, report: route.Request(tallyPath, backend.ReportHeader, "yes")}
}

// AwaitCanary waits until the gateway can reach the canary's pod.
func (t *Tally) AwaitCanary() {
	t.app.env.Await(RouteServes, "the canary to report its tally", GatewayBound, func() error {
		_, err := t.read("")
		return err
	})
}

func (t *Tally) read(tag string) (int, error) {
	answer, err := t.app.env.Ask(t.report)
	if err == nil && answer.Revision != t.app.canary {
		err = fmt.Errorf("an answer from %s", answer.Revision)
	}
	return answer.Counts[tag], err
}

// ExpectMirrored judges one sample of a request: stable must answer every one, and the canary get a copy of a
// percentage. It does not wait for the gateway, since no answer shows a mirror: call EditNeighbour first.
func (t *Tally) ExpectMirrored(request traffic.Request, percent float64) {
	e := t.app.env
	ginkgo.By(fmt.Sprintf("expecting %g%% of %s requests to be mirrored", percent, request.Method))
	tag := rand.String(8)
	request.Header = maps.Clone(request.Header)
	request.Header[backend.CountHeader] = tag
	lag := copyLag
	if percent == 100 {
		lag = lastCopyLag
	}

	want := traffic.Split{copied: percent, notCopied: 100 - percent}
	judge := traffic.NewJudge(want, request.Protocol.Tolerance())
	const batch = batchSenders * batchEach
	sent, arrived := 0, 0
	for judge.Verdict() == traffic.Undecided {
		if err := t.sendBatch(request); err != nil {
			e.Failf(FailedRequests, "%s requests beside a mirror: wanted stable to answer all; saw: %v", request.Method, err)
		}
		sent += batch
		fresh := t.awaitCopies(tag, sent, lag) - arrived
		if arrived += fresh; arrived > sent {
			e.Failf(MirrorCheck, "wanted at most one copy of a request; saw %d of %d", arrived, sent)
		}
		judge.AddBatch(copied, fresh, notCopied, batch-fresh)
	}
	if judge.Verdict() == traffic.Wrong {
		e.Failf(MirrorCheck, "wanted %g%% of %s requests to be mirrored; saw %d of %d", percent, request.Method, arrived, sent)
	}
	e.Notef("With %g%% wanted, the canary got a copy of %d of %d %s requests.", percent, arrived, sent, request.Method)
}

func (t *Tally) sendBatch(request traffic.Request) error {
	client := traffic.NewClient(request)
	defer client.Close()
	stable := t.app.Reaches(t.app.stable, request)
	errs := make([]error, batchSenders)
	var senders sync.WaitGroup
	for i := range errs {
		senders.Go(func() {
			for n := 0; n < batchEach && errs[i] == nil; n++ {
				var answer backend.Answer
				if answer, errs[i] = client.Do(t.app.env.Ctx, false); errs[i] == nil {
					errs[i] = stable.compare(answer)
				}
			}
		})
	}
	senders.Wait()
	return errors.Join(errs...)
}

// awaitCopies returns the count once every request has arrived, or none has for a while.
func (t *Tally) awaitCopies(tag string, sent int, lag time.Duration) int {
	for last := -1; ; t.app.env.Hold(lag) {
		count, err := t.read(tag)
		if err != nil {
			t.app.env.Failf(MirrorCheck, "wanted the canary's tally; saw: %v", err)
		}
		if count == last || count >= sent {
			return count
		}
		last = count
	}
}
