package programs

import (
	"fmt"
	"runtime"
)

// The names of the programs that every cell has.
const (
	EtcdName              = "etcd"
	APIServerName         = "kube-apiserver"
	ControllerManagerName = "kube-controller-manager"
	RolloutsName          = "rollouts-controller"
	RolloutsManifestsName = "rollouts-manifests"
	GatewayAPIName        = "gateway-api"
)

const rolloutsModule = "github.com/argoproj/argo-rollouts"

// Etcd is never taken from a distribution's package, whose 3.4 lacks the watch progress that Kubernetes relies on.
func Etcd(version string) Program {
	const module = "go.etcd.io/etcd/server/v3"
	release := "https://github.com/etcd-io/etcd/releases/download/" + version
	folder := fmt.Sprintf("etcd-%s-linux-%s", version, runtime.GOARCH)
	return Program{Name: EtcdName, Version: version, VersionArgs: []string{"--version"}, Sources: []Source{
		Download{URL: release + "/" + folder + ".tar.gz", Checksums: release + "/SHA256SUMS", Member: folder + "/etcd"},
		GoBuild{Module: module, Version: version, Package: module},
	}}
}

// Kubernetes returns one of the Kubernetes server programs.
func Kubernetes(name, version string) Program {
	url := fmt.Sprintf("https://dl.k8s.io/release/%s/bin/linux/%s/%s", version, runtime.GOARCH, name)
	return Program{Name: name, Version: version, VersionArgs: []string{"--version"}, Sources: []Source{
		Conda{Package: "kubernetes-server", Version: version, Binary: name},
		Download{URL: url, Checksums: url + ".sha256"},
	}}
}

// Rollouts returns the Argo Rollouts controller, which its makers ship only in an image.
func Rollouts(version string) Program {
	return Program{Name: RolloutsName, Version: version, VersionArgs: []string{"--version"},
		Image:   Image{Reference: "quay.io/argoproj/argo-rollouts:" + version, Executable: "/bin/rollouts-controller"},
		Sources: []Source{GoBuild{Module: rolloutsModule, Version: version, Package: rolloutsModule + "/cmd/rollouts-controller"}}}
}

// RolloutsManifests returns the folder that holds the stock install.yaml.
func RolloutsManifests(version string) Program {
	return Program{Name: RolloutsManifestsName, Version: version,
		Sources: []Source{ModuleFolder{Module: rolloutsModule, Version: version, Folder: "manifests"}}}
}

// GatewayAPI returns the CRD bundle, with a folder for each channel.
func GatewayAPI(version string) Program {
	return Program{Name: GatewayAPIName, Version: version,
		Sources: []Source{ModuleFolder{Module: "sigs.k8s.io/gateway-api", Version: version, Folder: "config/crd"}}}
}
