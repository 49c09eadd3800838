package router

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

// drift is another writer's change to the canary's weight.
func (r *race) drift(weight int) {
	live := &gatewayv1.HTTPRoute{}
	live.Namespace, live.Name = r.ro.Namespace, r.ro.Name
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/rules/0/backendRefs/1/weight", "value": %d}]`, weight)
	r.Expect(r.api.Client.Patch(r.t.Context(), live, client.RawPatch(apitypes.JSONPatchType, patch))).To(Succeed())
}

// awaitCopy returns once a call has done without a read.
func (r *race) awaitCopy(weight int32) {
	r.Eventually(func() int32 {
		before := r.reads.Load()
		r.Expect(r.SetWeight(r.ro, weight, nil).ErrorString).To(BeEmpty())
		return r.reads.Load() - before
	}, "1m").Should(BeZero())
}

func TestTheFollowerSparesTheCluster(t *testing.T) {
	api := startAPI(t)

	t.Run("a route is read again only if it has changed, or on the way back", func(t *testing.T) {
		r := newRace(t, api, "reads")
		r.awaitCopy(20)
		r.drift(90)
		r.Eventually(func() int32 {
			r.Expect(r.SetWeight(r.ro, 20, nil).ErrorString).To(BeEmpty())
			return r.weight()
		}, "1m").Should(BeEquivalentTo(20))

		r.awaitCopy(20)
		answer := make(chan string, 1)
		release := r.holdNextWrite(func() { go func() { answer <- r.SetWeight(r.ro, 50, nil).ErrorString }() })
		r.drift(90)
		release()
		r.Expect(<-answer).To(BeEmpty())
		r.Expect(r.weight()).To(BeEquivalentTo(50), "after the write that was based on the copy has met a conflict")

		r.awaitCopy(50)
		before := r.reads.Load()
		aborted := r.ro.DeepCopy()
		aborted.Status.Abort = true
		r.Expect(r.SetWeight(aborted, 0, nil).ErrorString).To(BeEmpty())
		r.Expect(r.reads.Load()).To(BeNumerically(">", before))
	})

	t.Run("a Rollout that is in the controller's queue is woken only if no call comes", func(t *testing.T) {
		r := newRace(t, api, "wakes")
		var queued time.Time
		r.Eventually(func() (reported bool) {
			if queued, reported = r.follower.rollouts.ChangedAfter(rolloutObject(r.ro), r.ro.ResourceVersion); !reported {
				r.patchStatus(r.ro.DeepCopy(), fmt.Sprintf(`{"message": %q}`, time.Now()))
			}
			return reported
		}, "1m", "100ms").Should(BeTrue())
		r.drift(90)
		r.Eventually(func() (time.Time, error) {
			var rs appsv1.ReplicaSet
			r.Expect(api.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "wakes-v1"}, &rs)).To(Succeed())
			return time.Parse(time.RFC3339Nano, rs.Annotations[kube.WakeAnnotation])
		}, "1m", "100ms").Should(BeTemporally(">=", queued.Add(queueTime)))
	})
}
