package systems

import (
	"context"
	"net/http"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/install"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	sourceController    = "source-controller"
	kustomizeController = "kustomize-controller"
)

func flux(versions pins) System {
	system := System{Start: startFlux}
	for _, name := range []string{sourceController, kustomizeController} {
		module, version := "github.com/fluxcd/"+name, versions[name]
		system.Programs = append(system.Programs, crdsOf(name, module, version, "config/crd/bases"), providers.Program{
			Name: name, Version: version,
			Image:   providers.Image{Reference: "ghcr.io/fluxcd/" + name + ":" + version, Executable: "/usr/local/bin/" + name},
			Sources: []providers.Source{providers.GoBuild{Module: module, Version: version, Package: module}},
		})
	}
	return system
}

func startFlux(ctx context.Context, host *providers.Host, _ providers.Provider) (target.Access, error) {
	const namespace, gitPort, storagePort, sourcePort, kustomizePort = "flux-system", 17200, 17201, 17202, 17203
	if err := host.Client.ApplyAll(ctx, install.Namespace(namespace)); err != nil {
		return target.Access{}, err
	}
	start := func(name string, healthPort int, args ...string) error {
		if err := host.ApplyCRDs(ctx, name+crdsSuffix, "*.yaml"); err != nil {
			return err
		}
		args = append(args, "--metrics-addr=0", "--health-addr="+loopback(healthPort), "--log-level=error")
		if err := host.Run(name, name, []string{"RUNTIME_NAMESPACE=" + namespace}, args...); err != nil {
			return err
		}
		return cluster.AwaitHTTP(ctx, "Flux's "+name, "http://"+loopback(healthPort)+"/readyz", http.StatusOK)
	}
	storage := loopback(storagePort)
	if err := start(sourceController, sourcePort, "--storage-path="+host.Dir, "--storage-addr="+storage, "--storage-adv-addr="+storage); err != nil {
		return target.Access{}, err
	}
	if err := start(kustomizeController, kustomizePort); err != nil {
		return target.Access{}, err
	}
	return serveGit(host.Dir, gitPort)
}
