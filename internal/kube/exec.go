package kube

import (
	"bytes"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/e2e-framework/klient/k8s/resources"
)

// Exec runs a command in one of a pod's containers, and returns its standard output.
func (c *Client) Exec(ctx context.Context, pod corev1.Pod, container string, command ...string) (string, error) {
	api, err := resources.New(c.Config)
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	if err := api.ExecInPod(ctx, pod.Namespace, pod.Name, container, command, &stdout, &stderr); err != nil {
		return "", fmt.Errorf("run %s in the pod %s/%s: %w: %s", command[0], pod.Namespace, pod.Name, err, &stderr)
	}
	return stdout.String(), nil
}
