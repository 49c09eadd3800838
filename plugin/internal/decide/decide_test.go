package decide

import (
	"errors"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
)

const headerStep = `{setHeaderRoute: {name: beta, match: [{headerName: x, headerValue: {exact: a}}]}}`

func TestPhases(t *testing.T) {
	between := func(w *world) {
		w.sets = append(w.sets, ReplicaSet{Revision: "a", Created: w.now.Add(-time.Minute)}, ReplicaSet{Revision: "b", Created: w.now.Add(-time.Second)})
	}
	for name, c := range map[string]struct {
		change func(*world)
		want   Phase
	}{
		"a canary":                  {unchanged, Advancing},
		"a first deploy":            {func(w *world) { w.ro.Status.StableRS = "" }, FirstDeploy},
		"a full promotion":          {func(w *world) { w.ro.Status.PromoteFull = true }, Skipping},
		"an abort":                  {aborted, Aborted},
		"an abort after promotion":  {all(aborted, promoted), AtRest},
		"inside the window":         {insideWindow, RollingBack},
		"aborted inside the window": {all(insideWindow, aborted), Aborted},
		"outside the window":        {all(insideWindow, between), Advancing},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.change(w)
			w.Expect(w.setWeight(0).Phase).To(Equal(c.want))
		})
	}
}

func TestANewBackendIsWaitedFor(t *testing.T) {
	empty := func(w *world) { w.endpoints["canary"] = Endpoints{} }
	for name, c := range map[string]struct {
		change func(*world)
		want   time.Duration
	}{
		"just ready":               {func(w *world) { w.ready("canary", 0) }, readinessLead},
		"ready for two seconds":    {func(w *world) { w.ready("canary", 2*time.Second) }, readinessLead - time.Second},
		"long ready":               {func(w *world) { w.ready("canary", time.Minute) }, 0},
		"no endpoints":             {empty, briefWait},
		"endpoints cannot be read": {func(w *world) { w.endpoints["canary"] = Endpoints{Hidden: true} }, 0},
		"it has weight already":    {all(empty, func(w *world) { w.reset(90, 10) }), 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.change(w)
			if c.want > 0 {
				w.Expect(w.setWeight(20).Waits).To(ConsistOf(HaveField("Until", w.now.Add(c.want))))
				w.wait(c.want - time.Millisecond)
				w.Expect(w.setWeight(20).share).To(BeZero())
				w.wait(time.Millisecond)
			}
			w.Expect(w.setWeight(20).share).To(Equal(20.0))
		})
	}
}

func TestTheLeadRunsFromTheEndpointsHoweverLateOrBusyTheyAre(t *testing.T) {
	w := newWorld(t)
	w.endpoints["canary"] = Endpoints{}
	w.setWeight(20)
	w.wait(briefWait - time.Millisecond)
	w.ready("canary", 0)
	w.setWeight(20)
	w.wait(readinessLead - time.Millisecond)
	w.ready("canary", 0)
	w.Expect(w.setWeight(20).share).To(BeZero())
	w.wait(time.Millisecond)
	w.Expect(w.setWeight(20).share).To(Equal(20.0))
}

func TestACallBlocksOnlyWhereNotVerifiedHoldsNothing(t *testing.T) {
	weight := func(weight int32) func(*world) answer { return func(w *world) answer { return w.setWeight(weight) } }
	fresh := func(w *world) { w.ready("canary", 0) }
	answers := (*world).accept
	at := func(weight int32) func(*world) { return func(w *world) { w.setWeight(weight); w.wait(time.Minute) } }
	for name, c := range map[string]struct {
		step   string
		change func(*world)
		call   func(*world) answer
		cause  string
		blocks bool
	}{
		"endpoints, a weight step":   {`{setWeight: 20}`, fresh, weight(20), causeEndpoints, false},
		"endpoints, a header step":   {headerStep, fresh, (*world).setStep, causeEndpoints, true},
		"endpoints, a scale step":    {`{setCanaryScale: {replicas: 1}}`, fresh, weight(20), causeEndpoints, true},
		"endpoints, stable is cut":   {`{setWeight: 20}`, all(fresh, dynamic), weight(20), causeEndpoints, true},
		"endpoints, at the maximum":  {`{setWeight: 100}`, all(fresh, dynamic), weight(100), causeEndpoints, false},
		"endpoints, a rollback":      {`{setWeight: 100}`, all(fresh, insideWindow), weight(100), causeEndpoints, true},
		"stable's endpoints":         {`{setWeight: 100}`, all(dynamic, at(100), aborted, func(w *world) { w.ready("stable", 0) }), weight(50), causeEndpoints, true},
		"the gateway, a weight step": {`{setWeight: 20}`, answers, weight(20), causeGateway, false},
		"the gateway, a header step": {headerStep, answers, (*world).setStep, causeGateway, true},
		"the gateway, stable is cut": {`{setWeight: 20}`, all(answers, dynamic), weight(20), causeGateway, true},
		"the gateway, long silent":   {`{setWeight: 20}`, all(answers, dynamic, at(20)), weight(20), causeGateway, false},
		"the gateway, an abort":      {`{setWeight: 20}`, all(answers, at(20), aborted), weight(0), "", false},
		"stable's last weight":       {`{setWeight: 100}`, dynamic, weight(100), causeDrain, false},
		"the canary's last weight":   {`{}`, func(w *world) { w.reset(80, 20) }, weight(20), causeDrain, true},
		"a promotion":                {`{setWeight: 100}`, all(at(100), promoted, func(w *world) { w.endpoints["stable"] = Endpoints{} }), weight(0), reasonPromotionHeld, true},
		"a canary on its heels": {
			`{setWeight: 100}`, all(at(100), promoted, replaced, func(w *world) { w.endpoints["stable"] = Endpoints{Ready: []string{"old", "new"}, Matching: 1} }),
			func(w *world) answer { return w.do(Request{Method: RemoveRules}) }, causeEndpoints, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.step)
			c.change(w)
			a := c.call(w)
			w.Expect(a.cause()).To(Equal(c.cause))
			w.Expect(a.blocks).To(Equal(c.blocks))
		})
	}
}

func TestWhenAFailedWriteIsAnError(t *testing.T) {
	pingPong := func(w *world) { w.strategy().PingPong = &v1alpha1.PingPongSpec{} }
	weight := func(weight int32) Request { return Request{Method: SetWeight, Weight: weight} }
	removal := Request{Method: RemoveRules}
	for name, c := range map[string]struct {
		change func(*world)
		req    Request
		want   bool
	}{
		"a higher weight":                   {unchanged, weight(90), false},
		"a higher weight, stable is cut":    {dynamic, weight(90), true},
		"a lower weight":                    {unchanged, weight(20), true},
		"a new revision":                    {replaced, weight(0), true},
		"a new revision, no weight sent":    {replaced, removal, true},
		"a new revision, a failed analysis": {all(replaced, analysisFailed), weight(0), false},
		"an abort":                          {aborted, weight(0), false},
		"an abort, no weight sent":          {aborted, removal, false},
		"an abort with pingPong":            {all(aborted, pingPong), weight(0), true},
		"the same while stable is cut":      {all(aborted, pingPong, dynamic), weight(0), false},
		"a rollback":                        {rolledBack, weight(0), false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setWeight(80)
			c.change(w)
			w.writeError = errors.New("refused")
			a := w.do(c.req)
			w.Expect(a.err != nil).To(Equal(c.want))
			w.Expect(a.cause()).To(Equal(reasonRouteUpdateFailed))
		})
	}
}

func TestRepairsBackOffAndRecover(t *testing.T) {
	w := newWorld(t)
	w.setWeight(30)
	var delays []time.Duration
	undo := func() {
		w.reset(100, 0)
		undone := w.now
		for w.setWeight(30).share != 30 {
			w.wait(time.Second)
		}
		delays = append(delays, w.now.Sub(undone)/time.Second)
	}
	for range 10 {
		undo()
	}
	w.wait(repairHolds)
	undo()
	w.Expect(delays).To(Equal([]time.Duration{0, 0, 0, 10, 20, 40, 80, 160, 300, 300, 0}))
}

func TestRepairsNeverBackOffWhileASideHasTooMuch(t *testing.T) {
	for name, undo := range map[string]func(*world){
		"the canary": func(w *world) { w.reset(1, 1) },
		"stable":     func(w *world) { w.pods(3, 4); w.reset(100, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setWeight(30)
			for range 10 {
				undo(w)
				w.Expect(w.setWeight(30).share).To(Equal(30.0))
			}
		})
	}
}

func TestAPromotionWaitsOutThePropagationDelay(t *testing.T) {
	w := newWorld(t)
	w.configure(`, "propagationDelay": "40s", "promotionTimeout": "20s"`)
	w.setWeight(100)
	promoted(w)
	w.endpoints["stable"] = Endpoints{Ready: []string{"old"}}
	w.setWeight(0)
	w.wait(10 * time.Second)
	w.ready("stable", 0)
	w.setWeight(0)
	w.wait(39 * time.Second)
	w.Expect(w.setWeight(0).share).To(Equal(100.0))
	w.wait(time.Second)
	w.Expect(w.setWeight(0).share).To(BeZero())
}

func TestOnlyAWeightThatGivesWayAtOnceIsNotWaitedFor(t *testing.T) {
	for name, c := range map[string]struct {
		next   string
		change func(*world)
		cause  string
	}{
		"another weight":       {`{setWeight: 50}`, unchanged, ""},
		"a pause":              {`{pause: {}}`, unchanged, causeGateway},
		"stable is cut":        {`{setWeight: 50}`, dynamic, causeGateway},
		"a delay is asked for": {`{setWeight: 50}`, func(w *world) { w.configure(`, "propagationDelay": "1s"`) }, causeGateway},
		"the last weight":      {`{setWeight: 20}`, atStep(1), causeGateway},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `{setWeight: 20}`, c.next)
			w.accept()
			c.change(w)
			w.Expect(w.setWeight(20).cause()).To(Equal(c.cause))
		})
	}
}

func TestWhatVerifyWeightAnswers(t *testing.T) {
	late := func(w *world) { w.wait(controllerRetry) }
	for name, c := range map[string]struct {
		weight       int32
		change       func(*world)
		want         types.RpcVerified
		event, fails bool
	}{
		"accepted":                      {20, (*world).accept, types.Verified, false, false},
		"not yet":                       {20, unchanged, types.NotVerified, false, false},
		"still not":                     {20, late, types.NotVerified, true, false},
		"turned off":                    {20, func(w *world) { w.configure(`, "verifyWeight": false`) }, types.NotImplemented, false, false},
		"a failed analysis":             {20, analysisFailed, types.NotVerified, false, false},
		"the same at the maximum":       {100, analysisFailed, types.NotVerified, false, true},
		"the way back waits for nobody": {20, all(late, aborted), types.Verified, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.accept()
			w.setWeight(c.weight)
			c.change(w)
			a := w.setWeight(c.weight)
			verified, notes, err := a.Verify(a.Progress)
			w.Expect(verified).To(Equal(c.want))
			warned := len(notes) > 0
			w.Expect(warned).To(Equal(c.event))
			w.Expect(err != nil).To(Equal(c.fails))
		})
	}
}
