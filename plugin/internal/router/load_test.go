package router

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

// report has the gateway accept the route in one of its generations.
func (r *race) report(generation int) {
	live := &gatewayv1.HTTPRoute{}
	live.Namespace, live.Name = r.ro.Namespace, r.ro.Name
	r.patchStatus(live, fmt.Sprintf(`{"parents": [{"parentRef": {"name": "gw"}, "controllerName": "example.com/gateway", "conditions": [
		{"type": "Accepted", "status": "True", "reason": "Test", "message": "", "observedGeneration": %d, "lastTransitionTime": "2020-01-01T00:00:00Z"}]}]}`, generation))
}

func TestARolloutThatIsInTheControllersQueueIsWokenOnlyIfNoCallComes(t *testing.T) {
	api := startAPI(t)
	r := newRace(t, api, "wakes")
	r.report(2)
	r.Expect(r.SetWeight(r.ro, 50, nil).ErrorString).To(BeEmpty())
	var queued time.Time
	r.Eventually(func() (reported bool) {
		if queued, reported = r.follower.rollouts.ChangedAfter(rolloutObject(r.ro), r.ro.ResourceVersion); !reported {
			r.patchStatus(r.ro.DeepCopy(), fmt.Sprintf(`{"message": %q}`, time.Now()))
		}
		return reported
	}, "1m", "100ms").Should(BeTrue())
	r.report(3)
	r.Eventually(func() (time.Time, error) {
		var rs appsv1.ReplicaSet
		r.Expect(api.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "wakes-v2"}, &rs)).To(Succeed())
		return time.Parse(time.RFC3339Nano, rs.Annotations[kube.WakeAnnotation])
	}, "1m", "100ms").Should(BeTemporally(">=", queued.Add(queueTime)))
}
