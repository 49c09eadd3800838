package contour

import (
	_ "embed"

	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

var (
	//go:embed values.yaml
	values string
	//go:embed idle-route.yaml
	idleRoute string
)

// Helm implements providers.Provider.
func (Provider) Helm() providers.Helm {
	const namespace = "projectcontour"
	workload := func(name string) providers.Workload {
		return providers.Workload{Name: name, Namespace: namespace, Container: name, Labels: map[string]string{"app.kubernetes.io/component": name}}
	}
	return providers.Helm{
		Namespace:  namespace,
		Releases:   map[string]providers.Release{"contour": {Name: "contour", Values: values}},
		Policies:   map[target.Protocol]string{target.HTTP: idleRoute},
		Controller: workload(controller),
		Proxy:      workload("envoy"),
	}
}
