package decide

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// world is a Rollout in a canary from v1 to v2, its route, the Facts around them, and a clock that tests move.
type world struct {
	*WithT
	now        time.Time
	ro         *v1alpha1.Rollout
	live       *route.Route
	history    History
	sets       []ReplicaSet
	endpoints  map[string]Endpoints
	running    []string
	abortIsDue bool
	// writeError, if set, fails every write.
	writeError error
}

var shop = route.Subject{Namespace: "app", Name: "shop", Stable: "stable", Canary: "canary"}

func newWorld(t *testing.T, steps ...string) *world {
	w := &world{WithT: NewWithT(t), now: time.Unix(1e9, 0), endpoints: map[string]Endpoints{}}
	w.sets = []ReplicaSet{{Revision: "v1", Created: w.now}, {Revision: "v2", Created: w.now.Add(time.Second)}}
	w.pods(4, 4)
	w.ro = &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "app", Name: "shop"}, Status: v1alpha1.RolloutStatus{StableRS: "v1", CurrentPodHash: "v2"}}
	w.ro.Spec.Replicas = new(int32(4))
	w.ro.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{StableService: "stable", CanaryService: "canary", TrafficRouting: &v1alpha1.RolloutTrafficRouting{}}
	w.Expect(yaml.Unmarshal([]byte("["+strings.Join(steps, ", ")+"]"), &w.strategy().Steps)).To(Succeed())
	w.configure("")
	var content map[string]any
	w.Expect(yaml.Unmarshal([]byte(`{metadata: {namespace: app, name: web, generation: 1}, spec: {parentRefs: [{name: gw}]}}`), &content)).To(Succeed())
	w.live = route.New(config.HTTPRoute, content)
	w.reset(100, 0)
	return w
}

func (w *world) strategy() *v1alpha1.CanaryStrategy { return w.ro.Spec.Strategy.Canary }

// configure takes further keys, each with a comma before it, in JSON.
func (w *world) configure(keys string) {
	w.strategy().TrafficRouting.Plugins = map[string]json.RawMessage{config.PluginName: []byte(`{"httpRoute": "web"` + keys + `}`)}
}

func (w *world) set(key, value, format string, args ...any) {
	var parsed map[string]any
	w.Expect(yaml.Unmarshal(fmt.Appendf(nil, "{%s: %s}", value, fmt.Sprintf(format, args...)), &parsed)).To(Succeed())
	if w.live.Object[key] == nil {
		w.live.Object[key] = map[string]any{}
	}
	w.live.Object[key].(map[string]any)[value] = parsed[value]
}

// reset is another writer's change to the rules.
func (w *world) reset(stable, canary int) {
	w.set("spec", "rules", `[{backendRefs: [{name: stable, port: 80, weight: %d}, {name: canary, port: 80, weight: %d}]}]`, stable, canary)
	w.live.SetGeneration(w.live.GetGeneration() + 1)
	w.writtenBy("git")
}

// edit is a person's change to the weights.
func (w *world) edit(stable, canary int) {
	w.reset(stable, canary)
	w.writtenBy("kubectl-patch")
}

func (w *world) writtenBy(manager string) {
	w.live.SetManagedFields([]metav1.ManagedFieldsEntry{{
		Manager: manager, Time: &metav1.Time{Time: w.now}, FieldsV1: metav1.NewFieldsV1(`{"f:spec": {"f:rules": {}}}`),
	}})
}

// accept is the gateway's answer to the route as it is now.
func (w *world) accept() {
	w.set("status", "parents", `[{parentRef: {name: gw}, conditions: [{type: Accepted, status: "True", observedGeneration: %d}]}]`, w.live.GetGeneration())
}

// ready gives a Service a pod that turned ready so long ago.
func (w *world) ready(service string, ago time.Duration) {
	w.endpoints[service] = Endpoints{Ready: []string{"pod"}, Matching: 1, Written: w.now.Add(-ago)}
}

func (w *world) wait(d time.Duration) { w.now = w.now.Add(d) }

func (w *world) Now() time.Time { return w.now }

func (w *world) ReplicaSets() ([]ReplicaSet, error) { return w.sets, nil }

func (w *world) RunningArms() ([]string, error) { return w.running, nil }

// pods gives stable and the canary so many ready pods.
func (w *world) pods(stable, canary int64) {
	for i, pods := range []int64{stable, canary} {
		w.sets[i].Ready, w.sets[i].Available = pods, pods
	}
}

func (w *world) Endpoints(service, _ string) (Endpoints, error) {
	if found, ok := w.endpoints[service]; ok {
		return found, nil
	}
	return Endpoints{Absent: true}, nil
}

func (*world) Ports(string) ([]corev1.ServicePort, error) {
	return []corev1.ServicePort{{Port: 80}}, nil
}
func (w *world) StoredSteps() ([]v1alpha1.CanaryStep, error)          { return w.strategy().Steps, nil }
func (*world) Neighbours(config.Kind, string) ([]*route.Route, error) { return nil, nil }
func (*world) RequireFeatures(route.Parent, ...string) error          { return nil }
func (*world) Gateway(route.Parent) route.Gateway                     { return route.Gateway{} }
func (*world) TrafficPolicies(string) []route.TrafficPolicy           { return nil }
func (*world) Attempt() (route.Attempt, error)                        { return route.Attempt{}, nil }
func (w *world) AbortIsDue() bool                                     { return w.abortIsDue }

// answer is all that came of a request.
type answer struct {
	*Call
	Progress
	// share is the live route's, in percent.
	share  float64
	blocks bool
	notes  []route.Note
	err    error
}

// cause is that of the first wait, if there is one.
func (a answer) cause() string {
	if len(a.Waits) == 0 {
		return ""
	}
	return a.Waits[0].Cause
}

func (w *world) do(req Request) answer {
	req.Rollout = w.ro
	c, err := New(req, w)
	w.Expect(err).NotTo(HaveOccurred())
	o := c.Plan(Target{Route: config.Route{Kind: config.HTTPRoute, Name: "web", HeaderRoutes: true}, Namespace: "app", Stray: req.Method == Release}, w.live, &w.history, nil)
	if o.Write && w.writeError != nil {
		o.Failed = w.writeError
	} else if o.Write {
		if w.live = o.Route; o.SpecChanged {
			w.live.SetGeneration(w.live.GetGeneration() + 1)
			w.writtenBy(route.FieldManager)
		}
		o.Stored(w.live, w.now)
	}
	a := answer{Call: c, Progress: c.Judge([]Outcome{o}), share: 100 * w.live.Share(o.Subject)}
	_, _, a.blocks = c.Blocking(a.Progress)
	if a.notes, a.err = c.Answer([]Outcome{o}); a.err == nil {
		a.err = c.Hold(a.Progress)
	}
	return a
}

func (w *world) setWeight(weight int32) answer {
	return w.do(Request{Method: SetWeight, Weight: weight})
}

func (w *world) setStep() answer { return w.do(Request{Method: SetStep, Step: w.strategy().Steps[0]}) }

// Changes to a world.

func unchanged(*world)        {}
func aborted(w *world)        { w.ro.Status.Abort = true }
func promoted(w *world)       { w.ro.Status.StableRS = w.ro.Status.CurrentPodHash }
func rolledBack(w *world)     { w.ro.Status.CurrentPodHash = w.ro.Status.StableRS }
func replaced(w *world)       { w.ro.Status.CurrentPodHash = "v3" }
func dynamic(w *world)        { w.strategy().DynamicStableScale = true }
func noStablePod(w *world)    { w.pods(0, 4) }
func analysisFailed(w *world) { w.abortIsDue = true }

func insideWindow(w *world) {
	w.ro.Spec.RollbackWindow = &v1alpha1.RollbackWindowSpec{Revisions: 2}
	w.sets[1].Created = w.sets[0].Created.Add(-time.Hour)
}

func all(changes ...func(*world)) func(*world) {
	return func(w *world) {
		for _, change := range changes {
			change(w)
		}
	}
}
