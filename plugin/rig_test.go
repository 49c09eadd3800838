package plugin_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/plugin/config"
)

// rig is one Rollout in a namespace of its own. It starts in a canary from revision v1 to v2, at step 0.
type rig struct {
	*WithT
	t       *testing.T
	cluster *cluster
	plugin  *apitest.Plugin
	ns      string
	// routeNS is where routes are made and looked for.
	routeNS string
	ro      *v1alpha1.Rollout
	// stored is the Rollout as it was last stored.
	stored *v1alpha1.Rollout
}

// newRig takes the plugin's config and the steps as YAML. The test then runs in parallel with others.
func newRig(t *testing.T, settings string, steps ...string) *rig {
	t.Helper()
	t.Parallel()
	c, err := current()
	apitest.Require(t, err)
	return c.rig(t, settings, steps...)
}

func (c *cluster) rig(t *testing.T, settings string, steps ...string) *rig {
	t.Helper()
	r := &rig{WithT: NewWithT(t), t: t, cluster: c, plugin: c.plugin}
	r.ns = r.namespace()
	r.routeNS = r.ns
	r.ro = &v1alpha1.Rollout{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.ns, Name: "app"},
		Spec: v1alpha1.RolloutSpec{Strategy: v1alpha1.RolloutStrategy{Canary: &v1alpha1.CanaryStrategy{
			StableService: "stable", CanaryService: "canary", TrafficRouting: &v1alpha1.RolloutTrafficRouting{},
		}}},
		Status: v1alpha1.RolloutStatus{StableRS: "v1", CurrentPodHash: "v2"},
	}
	r.configure(settings)
	r.setSteps(steps...)
	r.pods("v1", 1)
	r.pods("v2", 1)
	return r
}

func (r *rig) namespace() string {
	name := "test-" + strings.ToLower(rand.Text()[:8])
	r.Expect(r.cluster.Client.Create(r.t.Context(), kube.Namespace(name))).To(Succeed())
	return name
}

// another returns a rig for a second Rollout in the namespace, with the Services NAME-stable and NAME-canary.
func (r *rig) another(name string) *rig {
	other := *r
	other.ro, other.stored = r.ro.DeepCopy(), nil
	other.ro.ObjectMeta = metav1.ObjectMeta{Namespace: r.ns, Name: name}
	other.spec().StableService, other.spec().CanaryService = name+"-stable", name+"-canary"
	return &other
}

// ownPlugin gives the rig a process that it may kill, or start with other arguments or rights.
func (r *rig) ownPlugin(kubeconfig string, log io.Writer, args ...string) {
	r.t.Helper()
	path, err := binary()
	r.Expect(err).NotTo(HaveOccurred())
	r.plugin, err = apitest.StartPlugin(path, kubeconfig, log, slices.Concat(defaultArgs, args)...)
	r.Expect(err).NotTo(HaveOccurred())
	r.t.Cleanup(r.plugin.Stop)
}

func (r *rig) spec() *v1alpha1.CanaryStrategy { return r.ro.Spec.Strategy.Canary }

func (r *rig) configure(settings string) {
	raw, err := yaml.YAMLToJSON([]byte(settings))
	r.Expect(err).NotTo(HaveOccurred())
	r.spec().TrafficRouting.Plugins = map[string]json.RawMessage{config.PluginName: raw}
}

func (r *rig) setSteps(steps ...string) {
	r.spec().Steps = make([]v1alpha1.CanaryStep, len(steps))
	for i, step := range steps {
		r.Expect(yaml.UnmarshalStrict([]byte(step), &r.spec().Steps[i])).To(Succeed())
	}
}

func (r *rig) apply(manifest string, args ...any) {
	r.t.Helper()
	r.Expect(r.cluster.Client.ApplyYAML(r.t.Context(), fmt.Sprintf(manifest, args...))).To(Succeed())
}

func (r *rig) aborted() *rig {
	r.ro.Status.Abort, r.ro.Status.CurrentStepIndex = true, nil
	return r
}

func (r *rig) promoted() *rig {
	r.ro.Status.StableRS = r.ro.Status.CurrentPodHash
	return r
}

func (r *rig) rolledBack() *rig {
	r.ro.Status.CurrentPodHash = r.ro.Status.StableRS
	return r
}

// The calls return the error's text, which is empty for success.

// turnedAway is the answer to a call that would have blocked beside two others.
const turnedAway = "not yet, try again"

// inTheLoop is the answer to a call that repeats an aborted Rollout's last reconcile.
const inTheLoop = "in a loop"

// call stores the Rollout as the controller would have, and repeats a call that is only put off.
func (r *rig) call(do func() types.RpcError) string {
	for {
		r.store()
		if answer := do().ErrorString; !strings.HasPrefix(answer, turnedAway) && !strings.Contains(answer, inTheLoop) {
			return answer
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (r *rig) setWeight(weight int32, others ...v1alpha1.WeightDestination) string {
	return r.call(func() types.RpcError { return r.plugin.SetWeight(r.ro, weight, others) })
}

func (r *rig) removeRoutes() string {
	return r.call(func() types.RpcError { return r.plugin.RemoveManagedRoutes(r.ro) })
}

// step moves to a header or mirror step, and makes its call.
func (r *rig) step(index int32) string {
	r.ro.Status.CurrentStepIndex = &index
	step := r.spec().Steps[index]
	if step.SetMirrorRoute != nil {
		return r.call(func() types.RpcError { return r.plugin.SetMirrorRoute(r.ro, step.SetMirrorRoute) })
	}
	return r.call(func() types.RpcError { return r.plugin.SetHeaderRoute(r.ro, step.SetHeaderRoute) })
}

func (r *rig) verify(weight int32) types.RpcVerified {
	r.t.Helper()
	r.store()
	verified, err := r.plugin.VerifyWeight(r.ro, weight, nil)
	r.Expect(err.ErrorString).To(BeEmpty())
	return verified
}

// ok fails the test if any call gave an error.
func (r *rig) ok(answers ...string) {
	r.t.Helper()
	r.Expect(answers).To(HaveEach(BeEmpty()))
}

// settle makes the calls of a reconcile that is aborted or at rest.
func (r *rig) settle() {
	r.t.Helper()
	r.ok(r.removeRoutes(), r.setWeight(0))
	r.Expect(r.verify(0)).NotTo(Equal(types.NotVerified))
}

// reach repeats the calls of a reconcile until the weight is verified, as the controller would.
func (r *rig) reach(weight int32, others ...v1alpha1.WeightDestination) {
	r.t.Helper()
	r.Eventually(func() types.RpcVerified {
		r.ok(r.setWeight(weight, others...))
		verified, _ := r.plugin.VerifyWeight(r.ro, weight, others)
		return verified
	}, "1m", "100ms").ShouldNot(Equal(types.NotVerified))
}

// events returns the messages of the Rollout's Warning Events with a reason, or with any if that is empty.
func (r *rig) events(reason string) []string {
	var list corev1.EventList
	r.Expect(r.cluster.Client.List(r.t.Context(), &list, client.InNamespace(r.ns))).To(Succeed())
	var messages []string
	for _, e := range list.Items {
		if (e.Reason == reason || reason == "") && e.Type == corev1.EventTypeWarning && e.InvolvedObject.Kind == "Rollout" && e.InvolvedObject.Name == r.ro.Name {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

// expectEvent asserts that an Event with the reason holds all the phrases.
func (r *rig) expectEvent(reason string, phrases ...string) {
	r.t.Helper()
	r.Expect(r.events(reason)).To(ContainElement(says(phrases...)), "Events with reason "+reason)
}

func says(phrases ...string) OmegaMatcher {
	matchers := []OmegaMatcher{Not(BeEmpty())}
	for _, phrase := range phrases {
		matchers = append(matchers, ContainSubstring(phrase))
	}
	return And(matchers...)
}

func header(name, match string) string {
	return fmt.Sprintf(`setHeaderRoute: {name: %s, match: [{headerName: x, headerValue: {%s}}]}`, name, match)
}
