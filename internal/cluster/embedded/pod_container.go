package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// startupInterval replaces a probe's period until it first passes, so that specs do not wait on the kubelet's pace.
const startupInterval = 200 * time.Millisecond

// environment resolves a container's variables, and refuses what it cannot resolve.
func environment(pod *corev1.Pod, ip string) ([]string, error) {
	fields := map[string]string{"status.podIP": ip, "metadata.name": pod.Name, "metadata.namespace": pod.Namespace}
	for key, value := range pod.Labels {
		fields["metadata.labels['"+key+"']"] = value
	}
	var env []string
	for _, variable := range pod.Spec.Containers[0].Env {
		value, known := variable.Value, variable.ValueFrom == nil
		if !known && variable.ValueFrom.FieldRef != nil {
			value, known = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		if !known {
			return nil, fmt.Errorf("the embedded cluster cannot resolve variable %s: use a value, or the Pod's address, name, namespace or a label", variable.Name)
		}
		env = append(env, variable.Name+"="+value)
	}
	return env, nil
}

// probe is a container's readiness probe. With no URL the container is ready at once.
type probe struct {
	url string
	*corev1.Probe
}

func newProbe(container corev1.Container, ip string) (probe, error) {
	spec := container.ReadinessProbe
	if spec == nil {
		return probe{}, nil
	}
	if spec.HTTPGet == nil {
		return probe{}, errors.New("the embedded cluster runs only httpGet readiness probes")
	}
	port := spec.HTTPGet.Port.IntValue()
	if i := slices.IndexFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == spec.HTTPGet.Port.String() }); i >= 0 {
		port = int(container.Ports[i].ContainerPort)
	}
	return probe{url: "http://" + net.JoinHostPort(ip, strconv.Itoa(port)) + spec.HTTPGet.Path, Probe: spec}, nil
}

// watch reports the first state and each change, until the context ends.
func (p probe) watch(ctx context.Context, report func(ready bool)) {
	report(p.url == "")
	if p.url == "" {
		return
	}
	client := &http.Client{Timeout: time.Duration(p.TimeoutSeconds) * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	ready, interval := false, startupInterval
	var failures int32
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		if failures++; p.passes(ctx, client) {
			failures, interval = 0, time.Duration(p.PeriodSeconds)*time.Second
		}
		if now := failures == 0 || ready && failures < p.FailureThreshold; now != ready {
			ready = now
			report(ready)
		}
	}
}

func (p probe) passes(ctx context.Context, client *http.Client) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}
