// Package envoy runs Envoy Gateway and Envoy on the embedded cluster.
package envoy

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/providers/envoyproxy"
)

const (
	controller = "envoy-gateway"
	crds       = "envoy-gateway-crds"
	module     = "github.com/envoyproxy/gateway"
	// certsDir is a constant in Envoy Gateway.
	certsDir = "/certs"
)

//go:embed bootstrap.yaml
var bootstrap string

// settings are those of values.yaml that hold on the embedded cluster too.
type settings struct {
	Config struct{ EnvoyGateway json.RawMessage }
}

//go:embed values.yaml
var values string

// Processes implements providers.Processes.
type Processes struct{}

// Programs implements providers.Processes.
func (Processes) Programs(cell providers.Cell) []providers.Program {
	version := cell.Release.Programs[controller]
	return []providers.Program{
		{
			Name: controller, Version: version, VersionArgs: []string{"version"},
			Image:   providers.Image{Reference: "docker.io/envoyproxy/gateway:" + version, Executable: "/usr/local/bin/envoy-gateway"},
			Sources: []providers.Source{providers.GoBuild{Module: module, Version: version, Package: module + "/cmd/envoy-gateway"}},
		},
		{Name: crds, Version: version, Sources: []providers.Source{
			providers.ModuleFolder{Module: module, Version: version, Folder: "charts/gateway-helm/charts/crds/crds/generated"},
		}},
		envoyproxy.Program(cell),
	}
}

// Start implements providers.Processes.
func (Processes) Start(ctx context.Context, host *providers.Host) error {
	if err := host.ApplyCRDs(ctx, crds, "*.yaml"); err != nil {
		return err
	}
	shared, err := providers.Settings[settings](host, values)
	if err != nil {
		return err
	}
	config, err := yaml.JSONToYAML(shared.Config.EnvoyGateway)
	if err != nil {
		return err
	}
	env := []string{"ENVOY_GATEWAY_NAMESPACE=" + providers.GatewayNamespace}
	if err := makeCertificates(ctx, host, env); err != nil {
		return fmt.Errorf("make Envoy Gateway's certificates: %w", err)
	}
	configFile, err := host.WriteFile("config.yaml", append(config, "apiVersion: gateway.envoyproxy.io/v1alpha1\nkind: EnvoyGateway\n"...))
	if err != nil {
		return err
	}
	if err := host.Run(providers.ControllerProcess, controller, env, "server", "--config-path", configFile); err != nil {
		return err
	}
	return envoyproxy.Start(host, bootstrap)
}

// makeCertificates has Envoy Gateway write its Secrets, then puts them where a kubelet would mount them.
func makeCertificates(ctx context.Context, host *providers.Host, env []string) error {
	if _, err := host.Output(ctx, controller, env, "certgen", "--disable-topology-injector"); err != nil {
		return err
	}
	if err := host.PrivateDir(certsDir); err != nil {
		return err
	}
	for name, dir := range map[string]string{"envoy-gateway": certsDir, "envoy": host.Dir} {
		var secret corev1.Secret
		if err := host.Client.Get(ctx, client.ObjectKey{Namespace: providers.GatewayNamespace, Name: name}, &secret); err != nil {
			return err
		}
		for file, content := range secret.Data {
			if err := os.WriteFile(filepath.Join(dir, file), content, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
