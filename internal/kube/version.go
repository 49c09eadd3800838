package kube

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
)

// ServerVersion returns the API server's version, such as v1.34.3.
func (c *Client) ServerVersion(ctx context.Context) (string, error) {
	client, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return "", err
	}
	var info version.Info
	answer, err := client.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(answer, &info)
	}
	if err != nil {
		return "", fmt.Errorf("ask for the Kubernetes version: %w", err)
	}
	return info.GitVersion, nil
}
