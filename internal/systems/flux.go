package systems

import "github.com/trueweight/trueweight/providers"

func flux(versions pins) System {
	const namespace, gitPort, storagePort, sourcePort, kustomizePort = "flux-system", 17200, 17201, 17202, 17203
	system := System{Namespace: namespace, Port: gitPort}
	for _, name := range []string{"source-controller", "kustomize-controller"} {
		module, version := "github.com/fluxcd/"+name, versions[name]
		image := "ghcr.io/fluxcd/" + name + ":" + version
		system.CRDs = append(system.CRDs, crdsOf(name, module, version, "config/crd/bases"))
		system.Programs = append(system.Programs, Program{PodImage: image, Program: providers.Program{
			Name: name, Version: version,
			Image:   providers.Image{Reference: image, Executable: "/usr/local/bin/" + name},
			Sources: []providers.Source{providers.GoBuild{Module: module, Version: version, Package: module}},
		}})
	}
	source, kustomize := system.Programs[0], system.Programs[1]
	system.GitImage = kustomize.PodImage
	system.Plan = func(site Site) (Plan, error) {
		server := func(program Program, healthPort int, args ...string) Server {
			return Server{
				Name: program.Name, Program: program, ReadyPort: healthPort, ReadyPath: "/readyz", Env: []string{"RUNTIME_NAMESPACE=" + namespace},
				Args: append(args, "--metrics-addr=0", "--health-addr="+site.Listen(healthPort), "--log-level=error"),
			}
		}
		storage := Loopback(storagePort)
		return Plan{Servers: []Server{
			server(source, sourcePort, "--storage-path="+site.Dir, "--storage-addr="+storage, "--storage-adv-addr="+storage),
			server(kustomize, kustomizePort),
		}}, nil
	}
	return system
}
