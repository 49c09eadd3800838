package plugin_test

import (
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	. "github.com/onsi/gomega"
)

func TestAServiceGetsNoWeightBeforeItHasEndpoints(t *testing.T) {
	t.Parallel()
	for service, c := range map[string]struct {
		revision, want string
		before         func(*rig)
		call           func(*rig) string
	}{
		"canary": {"v2", "stable=80 canary=20", func(*rig) {}, func(r *rig) string { return r.setWeight(20) }},
		"arm": {
			"v2", "stable=90 canary=0 arm=10",
			func(r *rig) { r.service("arm", `{port: 80}`) },
			func(r *rig) string { return r.setWeight(0, v1alpha1.WeightDestination{ServiceName: "arm", Weight: 10}) },
		},
		"stable": {
			"v1", "stable=50 canary=50",
			func(r *rig) { r.spec().DynamicStableScale = true; r.ok(r.setWeight(100)) },
			func(r *rig) string { return r.aborted().setWeight(50) },
		},
	} {
		t.Run(service, func(t *testing.T) {
			r := newRig(t, `httpRoute: web`)
			web := r.httpRoute("web", paired)
			c.before(r)
			r.endpoints(service, c.revision)
			r.slice(service, c.revision, false)
			returned := make(chan string, 1)
			web.expectNoWrite(func() {
				go func() { returned <- c.call(r) }()
				r.Consistently(returned, time.Second).ShouldNot(Receive())
			})
			r.slice(service, c.revision, true)
			r.ok(<-returned)
			web.expect(c.want)
		})
	}
}

func TestEndpointsThatNeverComeHoldUpNoAbort(t *testing.T) {
	r := newRig(t, `httpRoute: web`)
	web := r.httpRoute("web", paired)
	r.spec().DynamicStableScale = true
	r.ok(r.setWeight(100))
	r.endpoints("stable")
	r.ok(r.aborted().setWeight(0))
	web.expectAsApplied()
}
