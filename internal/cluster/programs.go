package cluster

import (
	"fmt"
	"runtime"

	"github.com/trueweight/trueweight/providers"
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

const rolloutsModule, rolloutsManifest = "github.com/argoproj/argo-rollouts", "install.yaml"

// Etcd is never taken from a distribution's package, whose 3.4 lacks the watch progress that Kubernetes relies on.
func Etcd(version string) providers.Program {
	const module = "go.etcd.io/etcd/server/v3"
	release := "https://github.com/etcd-io/etcd/releases/download/" + version
	folder := fmt.Sprintf("etcd-%s-linux-%s", version, runtime.GOARCH)
	return providers.Program{Name: EtcdName, Version: version, VersionArgs: []string{"--version"}, Sources: []providers.Source{
		providers.Download{URL: release + "/" + folder + ".tar.gz", Checksums: release + "/SHA256SUMS", Member: folder + "/etcd"},
		providers.GoBuild{Module: module, Version: version, Package: module},
	}}
}

// KubernetesProgram returns one of the Kubernetes server programs.
func KubernetesProgram(name, version string) providers.Program {
	url := fmt.Sprintf("https://dl.k8s.io/release/%s/bin/linux/%s/%s", version, runtime.GOARCH, name)
	return providers.Program{Name: name, Version: version, VersionArgs: []string{"--version"}, Sources: []providers.Source{
		providers.Conda{Package: "kubernetes-server", Version: version, Binary: name},
		providers.Download{URL: url, Checksums: url + ".sha256"},
	}}
}

// RolloutsProgram returns the Argo Rollouts controller, which upstream ships only in an image.
func RolloutsProgram(version string) providers.Program {
	return providers.Program{Name: RolloutsName, Version: version, VersionArgs: []string{"--version"},
		Image:   providers.Image{Reference: "quay.io/argoproj/argo-rollouts:" + version, Executable: "/bin/rollouts-controller"},
		Sources: []providers.Source{providers.GoBuild{Module: rolloutsModule, Version: version, Package: rolloutsModule + "/cmd/rollouts-controller"}}}
}

// RolloutsManifests returns the stock manifests of Argo Rollouts.
func RolloutsManifests(version string) Bundle {
	return bundleOf(RolloutsManifestsName, rolloutsModule, version, "manifests", rolloutsManifest)
}

// GatewayAPI returns one channel's CRDs. It leaves out the admission policy, whose only job is to forbid other bundles.
func GatewayAPI(version string, channel providers.Channel) Bundle {
	return bundleOf(GatewayAPIName, "sigs.k8s.io/gateway-api", version, "config/crd", string(channel)+"/gateway.networking.*.yaml")
}

func bundleOf(name, module, version, folder, pattern string) Bundle {
	source := providers.ModuleFolder{Module: module, Version: version, Folder: folder}
	return Bundle{providers.Program{Name: name, Version: version, Sources: []providers.Source{source}}, pattern}
}
