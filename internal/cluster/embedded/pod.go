package embedded

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/trueweight/trueweight/internal/process"
)

const (
	// The kubelet's own figures.
	minimumGrace = 2 * time.Second
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
)

// pod is the life of one Pod with one container.
type pod struct {
	object     *corev1.Pod
	ip         string
	executable string
	logFile    string
	api        corev1client.PodInterface

	terminateOnce sync.Once
	terminating   chan struct{}
	grace         time.Duration

	restarts int32
}

func newPod(object *corev1.Pod, ip, executable, logFile string, api corev1client.PodInterface) *pod {
	return &pod{object: object, ip: ip, executable: executable, logFile: logFile, api: api, terminating: make(chan struct{})}
}

func (p *pod) terminate(graceSeconds *int64) {
	p.terminateOnce.Do(func() {
		p.grace = minimumGrace
		if graceSeconds != nil {
			p.grace = max(minimumGrace, time.Duration(*graceSeconds)*time.Second)
		}
		close(p.terminating)
	})
}

func (p *pod) run(ctx context.Context) {
	// There is no scheduler. A Pod that is bound to no node would be deleted with no grace.
	p.persist(ctx, "bind", func() error {
		return p.api.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: p.object.Name, UID: p.object.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName},
		}, metav1.CreateOptions{})
	})
	for p.sleep(ctx, p.backOff()) {
		if err := p.runContainer(ctx); err != nil {
			p.logf("%v", err)
			p.report(ctx, waiting("CreateContainerError", err.Error()), false)
		}
		p.restarts++
	}
	p.persist(ctx, "delete", func() error {
		return p.api.Delete(ctx, p.object.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(p.object.UID)),
		})
	})
}

// backOff is the kubelet's: the first restart is at once, and later ones wait twice as long each time.
func (p *pod) backOff() time.Duration {
	if p.restarts < 2 {
		return 0
	}
	return min(firstBackOff<<min(p.restarts-2, 5), maxBackOff)
}

// sleep reports whether the Pod should still run after the delay.
func (p *pod) sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-p.terminating:
	case <-time.After(delay):
	}
	return p.wanted(ctx)
}

func (p *pod) wanted(ctx context.Context) bool {
	select {
	case <-p.terminating:
		return false
	default:
		return ctx.Err() == nil
	}
}

// runContainer returns when the process has ended, by itself or because the Pod is being deleted.
func (p *pod) runContainer(ctx context.Context) error {
	container := p.object.Spec.Containers[0]
	env, err := environment(p.object, p.ip)
	if err != nil {
		return err
	}
	probe, err := newProbe(container, p.ip)
	if err != nil {
		return err
	}
	child, err := process.Start(process.Spec{Name: p.object.Name, Path: p.executable, Args: container.Args, Env: env}, p.logFile)
	if err != nil {
		return err
	}
	p.logf("started at %s", p.ip)

	probing, stopProbing := context.WithCancel(ctx)
	var prober sync.WaitGroup
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	prober.Go(func() { probe.watch(probing, func(ready bool) { p.report(probing, state, ready) }) })

	select {
	case <-ctx.Done():
	case <-child.Done():
	case <-p.terminating:
		p.logf("terminating")
		stopped := context.AfterFunc(ctx, func() { child.Stop(0) })
		child.Stop(p.grace)
		stopped()
	}
	child.Stop(0)
	stopProbing()
	prober.Wait()
	p.logf("ended: %s", child.State())
	if p.wanted(ctx) {
		p.report(ctx, waiting("CrashLoopBackOff", child.State().String()), false)
	}
	return nil
}
