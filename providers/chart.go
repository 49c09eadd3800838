package providers

import "github.com/trueweight/trueweight/suites/framework/target"

// Helm says how a gateway is installed on kind from upstream's charts, which matrix.yaml names.
//
// The harness creates the GatewayClass, the Gateway and a Service in front of the proxy. The values must
// therefore make the proxy's pods listen on each listener's ProxyPort, and need no LoadBalancer.
// They must request CPU for the controller and the proxy: on a busy node a pod that requests none gets none.
type Helm struct {
	Namespace string `yaml:"namespace"`
	// Releases has an entry for each chart, by the chart's name.
	Releases map[string]Release `yaml:"releases"`
	// Controller reads the routes, and Proxy carries the traffic. They may be the same.
	Controller Workload `yaml:"controller"`
	Proxy      Workload `yaml:"proxy"`
	// Manifests is YAML that is applied once the controller is ready, such as the client of a mesh.
	Manifests string `yaml:"manifests"`
	// Policies holds YAML of the gateway's own objects, by the listener that they are for.
	Policies map[target.Protocol]string `yaml:"policies"`
}

// Release is one installed chart.
type Release struct {
	Name string `yaml:"name"`
	// Values is a text/template of the chart's values, which is given a ValuesData.
	Values string `yaml:"values"`
	// SkipCRDs leaves out the chart's crds folder.
	SkipCRDs bool `yaml:"skipCRDs"`
}

// Workload is one container of one Deployment.
type Workload struct {
	// Name is the program's name in results.
	Name      string `yaml:"name"`
	Namespace string `yaml:"namespace"`
	// Labels are those of its pods.
	Labels    map[string]string `yaml:"labels"`
	Container string            `yaml:"container"`
	// VersionCommand, if set, prints the version in the container. It is for images whose tags may name only a minor version.
	VersionCommand []string `yaml:"versionCommand"`
}
