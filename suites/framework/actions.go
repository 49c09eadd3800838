package framework

import (
	"fmt"
	"maps"
	"slices"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/suites/backend"
	"github.com/trueweight/trueweight/suites/framework/internal/verdict"
	"github.com/trueweight/trueweight/suites/traffic"
)

// Act names something that the spec is about to do, and that is not meant to move traffic.
func (e *Env) Act(name string) { e.act(verdict.Action{Name: name, At: time.Now()}) }

func (e *Env) act(action verdict.Action) {
	ginkgo.By(action.Name)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.timeline.Actions = append(e.timeline.Actions, action)
}

// Act names something that the spec is about to do, and that may move the app's traffic. Until the next ExpectSplit,
// the app's probes also accept answers from outside the last split. Deploy, Promote and the other actions call it.
func (a *App) Act(name string) { a.act(verdict.Action{Name: name, Via: a.stable}) }

// ActBack is Act for something that sends traffic back to stable.
func (a *App) ActBack(name string) { a.act(verdict.Action{Name: name, Via: a.stable, Back: true}) }

func (a *App) act(action verdict.Action) {
	if a.nextAction != "" {
		action.Name, a.nextAction = a.nextAction, ""
	}

	action.Main, action.Canary, action.At = a == a.env.App, a.canary, time.Now()
	for _, probe := range a.probes {
		probe.begin(action)
	}
	a.course.act(action)
	a.env.act(action)
}

// Deploy changes the pod template to a revision, with more arguments for its backend. Deploying the stable
// revision is a rollback.
func (a *App) Deploy(revision string, args ...string) {
	a.desired = revision
	if revision == a.stable {
		a.ActBack("roll back to " + revision)
	} else {
		a.canary = revision
		a.Act("deploy " + revision)
	}
	if a.git != nil {
		a.git.args = args
		a.git.Commit()
		return
	}
	template := a.podTemplate(revision, args...)
	a.Edit(func(rollout *rolloutsv1.Rollout) {
		rollout.Spec.Template.Labels = template.Labels
		rollout.Spec.Template.Spec.Containers[0].Args = template.Spec.Containers[0].Args
	})
}

// Edit changes the live Rollout's spec or metadata.
func (a *App) Edit(change func(*rolloutsv1.Rollout)) {
	rollout := a.Live()
	patch := client.MergeFrom(rollout.DeepCopy())
	change(rollout)
	a.env.Must(a.env.Client.Patch(a.env.Ctx, rollout, patch))
}

// Promote ends the current pause, as `kubectl argo rollouts promote` does.
func (a *App) Promote() {
	a.act(verdict.Action{Name: "promote"})
	a.patchStatus(`{"pauseConditions":null}`)
}

// PromoteFull skips the remaining steps, as `promote --full` does.
func (a *App) PromoteFull() {
	a.act(verdict.Action{Name: "promote --full", Via: a.stable})
	a.patchStatus(`{"promoteFull":true}`)
}

// Abort aborts the update.
func (a *App) Abort() {
	a.ActBack("abort")
	a.patchStatus(`{"abort":true}`)
}

// Retry starts an aborted update again.
func (a *App) Retry() {
	a.Act("retry")
	a.patchStatus(`{"abort":false}`)
}

func (a *App) patchStatus(status string) {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))
	a.env.Must(a.env.Client.Status().Patch(a.env.Ctx, a.Rollout.DeepCopy(), patch))
}

// Live returns the Rollout as it is in the cluster.
func (a *App) Live() *rolloutsv1.Rollout {
	var rollout rolloutsv1.Rollout
	a.env.Must(a.env.Client.Get(a.env.Ctx, client.ObjectKeyFromObject(a.Rollout), &rollout))
	a.course.record(&rollout)
	return &rollout
}

// Pods returns the pods of a revision, terminating ones included.
func (a *App) Pods(revision string) []corev1.Pod {
	return a.env.pods(a.env.Namespace, a.podLabels(revision))
}

// Break tells one ready pod of a revision to fail, and returns its name. Only the gateway can reach pods on every
// type of cluster, so the request must be one that the gateway sometimes sends to that pod.
func (a *App) Break(revision string, fault backend.Fault, request traffic.Request) string {
	pods := slices.DeleteFunc(a.Pods(revision), func(pod corev1.Pod) bool {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		arm := a.version(backend.Answer{Pod: pod.Name}) != ""
		return !ready || arm || pod.DeletionTimestamp != nil
	})
	if len(pods) == 0 {
		a.env.Failf(Setup, "wanted a ready pod of %s to break; saw none", revision)
	}
	pod := pods[0].Name
	headers := map[string]string{backend.FaultHeader: fmt.Sprintf("%s %s", fault, pod)}
	maps.Copy(headers, request.Header)
	request.Header = headers
	a.env.Await(Setup, "a request to reach pod "+pod, GatewayBound, func() error {
		answer, err := a.env.Ask(request)
		if err == nil && answer.Pod != pod {
			return fmt.Errorf("an answer from %s", answer.Pod)
		}
		return err
	})
	return pod
}
