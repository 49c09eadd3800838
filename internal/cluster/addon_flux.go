package cluster

import "github.com/trueweight/trueweight/providers"

func flux(at place) addOn {
	const namespace, gitPort, storagePort, sourcePort, kustomizePort = "flux-system", 17200, 17201, 17202, 17203
	a := addOn{namespace: namespace, port: gitPort}
	controller := func(name string, healthPort int32, args ...string) server {
		module, version := "github.com/fluxcd/"+name, at.pins[name]
		image := "ghcr.io/fluxcd/" + name + ":" + version
		a.crds = append(a.crds, bundleOf(name+"-crds", module, version, "config/crd/bases", "*.yaml"))
		return server{
			name: name, image: image, readyPort: healthPort, readyPath: "/readyz", env: []string{"RUNTIME_NAMESPACE=" + namespace},
			args: append(args, "--metrics-addr=0", "--health-addr="+at.listen(healthPort), "--log-level=error"),
			program: providers.Program{
				Name: name, Version: version, Image: providers.Image{Reference: image, Executable: "/usr/local/bin/" + name},
				Sources: []providers.Source{providers.GoBuild{Module: module, Version: version, Package: module}},
			},
		}
	}
	storage := Loopback(storagePort)
	source := controller("source-controller", sourcePort, "--storage-path="+at.dir, "--storage-addr="+storage, "--storage-adv-addr="+storage)
	kustomize := controller("kustomize-controller", kustomizePort)
	a.servers = []server{source, kustomize, at.gitServer(kustomize.image, gitPort)}
	return a
}
