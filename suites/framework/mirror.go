package framework

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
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

// Tally asks the canary's pods how many requests they got, since no client sees the answer to a mirrored request.
type Tally struct {
	app    *App
	report traffic.Request
}

// AddTally adds a route of its own to the canary Service, through which the count is read.
func (a *App) AddTally() *Tally { return a.AddTallyAt(HTTPRoute.traits().servicePort) }

// AddTallyAt is AddTally for a Service that serves HTTP on another port.
func (a *App) AddTallyAt(port int32) *Tally {
	canary := Ref(HTTPRoute, a.CanaryService, 1)
	canary.Port = &port
	route := a.env.AddRoute(HTTPRoute, "trueweight-tally", Rule(tallyPath, canary))
	return &Tally{app: a, report: route.Request(tallyPath, backend.ReportHeader, "yes")}
}

// AwaitCanary waits until the gateway can reach the canary's pods.
func (t *Tally) AwaitCanary() {
	t.app.env.Await(RouteServes, "the canary to report its tally", GatewayBound, func() error {
		_, err := t.read("")
		return err
	})
}

// read asks until the gateway has chosen each pod once.
func (t *Tally) read(tag string) (total int, err error) {
	const asksPerPod = 50
	pods, answered := max(1, len(t.app.env.Endpoints(t.app.CanaryService))), map[string]bool{}
	for range asksPerPod * pods {
		answer, err := t.app.env.Ask(t.report)
		switch {
		case err != nil:
			return 0, err
		case answer.Revision != t.app.canary:
			return 0, fmt.Errorf("an answer from %s", answer.Revision)
		case !answered[answer.Pod]:
			answered[answer.Pod], total = true, total+answer.Counts[tag]
		}
		if len(answered) == pods {
			return total, nil
		}
	}
	return 0, fmt.Errorf("answers from %d of %d pods", len(answered), pods)
}

// ExpectMirrored judges one sample of a request: the last split must answer every one, and the canary get a copy of a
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
	// The canary also counts the requests that it serves itself.
	sent, served, arrived := 0, 0, 0
	for judge.Verdict() == traffic.Undecided {
		byCanary, err := t.sendBatch(request)
		if err != nil {
			e.Failf(FailedRequests, "%s requests beside a mirror: wanted all to be answered as without it; saw: %v", request.Method, err)
		}
		sent, served = sent+batch, served+byCanary
		fresh := t.awaitCopies(tag, sent+served, lag) - served - arrived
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

// sendBatch returns how many requests the canary answered.
func (t *Tally) sendBatch(request traffic.Request) (int, error) {
	client := traffic.NewClient(request)
	defer client.Close()
	stable := t.app.Reaches(t.app.stable, request)
	hasShare := t.app.Route.Probe.split[t.app.canary] > 0
	var byCanary atomic.Int32
	errs := make([]error, batchSenders)
	var senders sync.WaitGroup
	for i := range errs {
		senders.Go(func() {
			for n := 0; n < batchEach && errs[i] == nil; n++ {
				var answer backend.Answer
				switch answer, errs[i] = client.Do(t.app.env.Ctx, false); {
				case errs[i] != nil:
				case hasShare && answer.App == t.app.Name && answer.Revision == t.app.canary:
					byCanary.Add(1)
				default:
					errs[i] = stable.compare(answer)
				}
			}
		})
	}
	senders.Wait()
	return int(byCanary.Load()), errors.Join(errs...)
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
